"""Compiles one model with lleaves, checks it against LightGBM, and prints the processor time that it took."""

import importlib.util
import json
import sys
import tempfile
import time

import numpy as np

folder, name, way = sys.argv[1:]
if way == "irpy":
    assert importlib.util.find_spec("llvmlite") is None
    import irpy.llvmlite

    irpy.llvmlite.install()

import lleaves  # noqa: E402


def seconds(action):
    start = time.process_time()
    action()
    return time.process_time() - start


def check(model, tolerance=1e-9):
    np.testing.assert_allclose(model.predict(rows, n_jobs=2), expected, rtol=tolerance, atol=tolerance)


rows, expected, path = np.load(f"{folder}/rows.npy"), np.load(f"{folder}/{name}.npy"), f"{folder}/{name}.txt"
model = lleaves.Model(path)
compiling = seconds(model.compile)
check(model)
predicting = min(seconds(lambda: model.predict(rows, n_jobs=1)) for _ in range(7))
if way == "irpy":
    with tempfile.TemporaryDirectory() as scratch:
        for _ in ("written", "read"):
            cached = lleaves.Model(path)
            cached.compile(cache=f"{scratch}/model.o")
            check(cached)
print(json.dumps({"compile": compiling, "predict": predicting}))
