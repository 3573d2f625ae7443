#!/usr/bin/env bash
# Installs the committed tree from a wheel, an sdist and a git URL, each into a new environment outside
# the checkout, and runs the quickstart there. Name some of `wheel sdist git` to check only those.
set -euo pipefail

root=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
python=${PYTHON:-python3}
maturin=${MATURIN:-maturin}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The builds share compiled dependencies; irpy itself is compiled from each source.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
unset PYTHONPATH VIRTUAL_ENV PYO3_PYTHON

git clone --quiet "$root" "$work/checkout"
cp "$work/checkout/examples/quickstart.py" "$work"

requirement() {
  case $1 in
    wheel) (cd "$work/checkout" && "$maturin" build --release --locked -i "$python" -o "$work/wheel") >&2 &&
      echo "$work"/wheel/*.whl ;;
    sdist) (cd "$work/checkout" && "$maturin" sdist -o "$work/sdist") >&2 && echo "$work"/sdist/*.tar.gz ;;
    git) echo "git+file://$work/checkout" ;;
    *) echo "unknown source '$1': expected wheel, sdist or git" >&2 && return 2 ;;
  esac
}

[ $# -gt 0 ] || set -- wheel sdist git
cd "$work"
for source in "$@"; do
  package=$(requirement "$source")
  "$python" -m venv "env-$source"
  "env-$source/bin/python" -m pip install --quiet --no-cache-dir --disable-pip-version-check "$package"
  "env-$source/bin/python" -I quickstart.py
  ls "env-$source"/lib/*/site-packages/irpy/{py.typed,_core.pyi} >/dev/null
  echo "ok: $source"
done
