# Every target sets up what it needs. `run` and `test` need only Python 3.11+ and Rust; others use apt-get
# or micromamba.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find rust -type f) $(wildcard python/irpy/_llvm/*.py)

# One interpreter for every cargo run, so that none of them rebuilds PyO3 for another.
export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(abspath $(BIN))/python
export PIP_DISABLE_PIP_VERSION_CHECK := 1

# These builds reuse the dependencies of the release build. Only irpy is compiled again, with its checks on:
# overflow, assertions, Cranelift's verifier, and verifying after each stage.
checked = --locked --release \
	--config 'profile.release.package.irpy.opt-level=$(1)' \
	--config 'profile.release.package.irpy.codegen-units=16' \
	--config 'profile.release.package.irpy.debug-assertions=true' \
	--config 'profile.release.package.irpy.overflow-checks=true'

.PHONY: build run test test-checked conformance fuzz lint docs benchmarks install-check clean

build: $(VENV)/.built

run: $(VENV)/.runnable
	$(BIN)/python examples/forest.py

# Installs the Debian packages among these that are missing.
debian = dpkg -s $(1) >/dev/null 2>&1 || (apt-get update -qq && apt-get install -qq --no-install-recommends $(1))

test: build
	$(BIN)/python -m pytest -q
	cargo test --lib $(call checked,0)

test-checked: export PYTHONPATH := $(abspath build/checked)
test-checked: build
	PYO3_BUILD_EXTENSION_MODULE=1 cargo rustc --lib --crate-type cdylib --features python $(call checked,1)
	rm -rf build/checked && mkdir -p build && cp -r python build/checked
	cp target/release/libirpy.so build/checked/irpy/_core.*.so
	$(BIN)/python -c 'import irpy; assert irpy._core._HAS_DEBUG_CHECKS'
	$(BIN)/python -m pytest -q

# PUBLIC is a folder of other projects' .ll files; without it, only the generated set is compared.
PUBLIC ?= ../shared/corpus
LLVM_PACKAGES := llvm-22 clang-22 csmith libcsmith-dev libstdc++-12-dev zlib1g-dev libpng-dev liblzma-dev

conformance: build build/corpus/.made
	$(BIN)/python tools/corpus/conformance.py --generated build/corpus --public $(PUBLIC)

build/corpus/.made: tools/corpus/make_corpus.py
	$(call debian,$(LLVM_PACKAGES))
	rm -rf $(@D)
	$(PYTHON) tools/corpus/make_corpus.py $(@D)
	touch $@

FUZZ_SECONDS ?= 1800

fuzz: build
	cargo fuzz --version >/dev/null 2>&1 || cargo install --locked cargo-fuzz
	mkdir -p fuzz/corpus/round_trip fuzz/corpus/bitcode
	cargo fuzz run --sanitizer none round_trip fuzz/corpus/round_trip tests/text -- \
		-max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=10 -rss_limit_mb=1024
	for text in tests/text/*.ll tests/editing/everything.ll tests/bitcode/rare_forms.ll; do \
		$(BIN)/python -m irpy fmt $$text -o fuzz/corpus/bitcode/$$(basename $$text .ll).bc || exit; done
	cargo fuzz run --sanitizer none bitcode fuzz/corpus/bitcode tests/bitcode/samples -- \
		-max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=10 -rss_limit_mb=1024

lint: build build/tools/bin/actionlint
	cargo fmt --check
	cargo clippy --locked --release --features python --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@# PyO3 shows `...` for a default that is no Rust literal; the stub has the real one.
	! $(BIN)/python -m mypy.stubtest irpy._core --concise --mypy-config-file pyproject.toml 2>&1 \
		| grep -v 'has a default value of Ellipsis'
	build/tools/bin/actionlint

build/tools/bin/actionlint:
	micromamba create --quiet --yes --prefix $(abspath build/tools) --channel conda-forge actionlint

docs: build
	$(BIN)/mkdocs build --strict

REDUCED := c/zlib1g-gun.O2 c/libpng-pngtest.O2g c/zlib1g-gzlog.O0 cxx/map.O0 cxx/threads.O2g

benchmarks: build build/corpus/.made
	$(call debian,llvm-22-dev g++)
	$(BIN)/python -m pip install --quiet matplotlib pyqir xdsl
	$(BIN)/python benchmarks/building.py --chart docs/building-speed.svg
	for name in scaling growth threads interpreter drawing backend checking programs stopping interrupts \
		vectors arrays transforms llvmlite_layer; do $(BIN)/python benchmarks/$$name.py || exit; done
	for name in text bitcode editing optimizer; do $(BIN)/python benchmarks/$$name.py build/corpus || exit; done
	$(BIN)/python benchmarks/reducer.py $(REDUCED:%=build/corpus/%.ll)

install-check: $(BIN)/maturin
	PYTHON=$(PYTHON) MATURIN=$(abspath $(BIN))/maturin scripts/check_installs.sh

clean:
	rm -rf $(VENV) target build dist python/irpy/*.so

$(BIN)/maturin:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'maturin>=1.9.4,<2'

$(VENV)/.runnable: $(BIN)/maturin $(SOURCES)
	$(BIN)/maturin develop --release --locked --extras examples
	touch $@

$(VENV)/.built: $(BIN)/maturin $(SOURCES)
	$(BIN)/maturin develop --release --locked --extras test,lint,docs
	touch $@ $(VENV)/.runnable
