"""Runs llvmlite's clients on `irpy.llvmlite`, with `install()` as the only change and no llvmlite at hand.

They are installed in FOLDER on first use, and llvmlite 0.44 beside them for lleaves to be timed on.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import irpy

SCRIPTS = Path(__file__).with_name("llvmlite_clients")
# Each client would bring llvmlite along, so what it needs is listed apart.
CLIENTS = "lleaves==1.3.0 sympy==1.14.0 psyneulink==0.21.0.0"
NEEDS = """numpy<2.3.6 scipy pandas<3.0.7 lightgbm mpmath==1.3.0 pytest hypothesis beartype<0.23 cmaes dill
    fastkde graph-scheduler graphviz grpcio leabra-psyneulink matplotlib networkx optuna pint protobuf psutil
    rich toposort"""


def install(folder, requirements, *options):
    if not (folder / "installed").exists():
        command = ["-m", "pip", "install", "-q", "--no-compile", "--upgrade", "--target", folder, *options]
        subprocess.run([sys.executable, *command, *requirements.split()], check=True)
        (folder / "installed").touch()
    return folder


def run(script, paths, *arguments):
    """`-S` hides this Python's own packages, llvmlite among them."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    command = [sys.executable, "-S", SCRIPTS / script, *map(str, arguments)]
    return subprocess.run(
        command, env=environment, cwd=paths[0].parent, check=True, stdout=subprocess.PIPE
    ).stdout


def check_lleaves(folder, layer, real, trees):
    run("lleaves_models.py", layer, folder, trees)
    for name in ("regression", "binary", "multiclass"):
        # They take turns, so that a slow minute of the machine slows both.
        rounds = [
            [
                json.loads(run("lleaves_run.py", paths, folder, name, way))
                for paths, way in ((layer, "irpy"), (real, "real"))
            ]
            for _ in range(2)
        ]
        ours, theirs = (
            {key: min(it[side][key] for it in rounds) for key in ("compile", "predict")} for side in (0, 1)
        )
        print(
            f"lleaves, {name}: compiles in {ours['compile']:.2f} s,"
            f" {theirs['compile'] / ours['compile']:.1f} times as fast as on llvmlite 0.44,"
            f" and predicts in {ours['predict'] / theirs['predict']:.2f} times the time",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", choices=("lleaves", "sympy", "psyneulink"))
    parser.add_argument("--trees", type=int, default=100)
    args = parser.parse_args()
    folder = args.folder.resolve()
    shared = [install(folder / "clients", CLIENTS, "--no-deps"), install(folder / "needs", NEEDS)]
    (folder / "layer").mkdir(exist_ok=True)
    (folder / "layer/irpy").unlink(missing_ok=True)
    (folder / "layer/irpy").symlink_to(Path(irpy.__file__).parent)
    layer = [*shared, folder / "layer"]
    if args.only in (None, "lleaves"):
        check_lleaves(folder, layer, [*shared, install(folder / "real", "llvmlite==0.44.0")], args.trees)
    for client in ("sympy", "psyneulink"):
        if args.only in (None, client):
            print(run(f"{client}_run.py", layer).decode().strip(), flush=True)


if __name__ == "__main__":
    main()
