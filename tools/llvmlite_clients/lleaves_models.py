"""Trains three LightGBM models, with categorical features and missing values, and keeps what they predict."""

import sys

import lightgbm
import numpy as np

folder, trees = sys.argv[1], int(sys.argv[2])
random = np.random.default_rng(0)
rows = random.normal(size=(20_000, 20))
rows[:, :3] = random.integers(0, 40, (len(rows), 3))
signal = np.sin(rows).sum(1) + rows[:, 4] * rows[:, 5] + random.normal(size=len(rows))
rows[random.random(rows.shape) < 0.05] = np.nan
np.save(f"{folder}/rows.npy", rows)
for name, labels, classes in (
    ("regression", signal, 1),
    ("binary", signal > 0, 1),
    ("multiclass", np.digitize(signal, [-2, 0, 2]), 4),
):
    options = {"objective": name, "num_class": classes, "verbose": -1, "num_threads": 1}
    model = lightgbm.train(
        options, lightgbm.Dataset(rows, labels, categorical_feature=[0, 1, 2]), trees // classes
    )
    model.save_model(f"{folder}/{name}.txt")
    np.save(f"{folder}/{name}.npy", model.predict(rows))
