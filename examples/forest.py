"""Compiles a scikit-learn random forest to machine code, and checks and times its predictions."""

import argparse
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, get_args

import irpy

try:
    import numpy as np
    from numpy.typing import NDArray
    from sklearn.datasets import load_digits
    from sklearn.ensemble import RandomForestClassifier
except ModuleNotFoundError as error:
    raise SystemExit(f"{error}: run `pip install scikit-learn`, or install irpy with [examples]") from None

# A leaf's classes, with their shares of the vote.
Votes = list[tuple[int, float]]
# By node: left child, right child, feature, threshold and votes.
Tree = tuple[list[int], list[int], list[int], list[float], list[Votes]]


def float32_thresholds(tree: Any) -> list[float]:
    """scikit-learn compares a float32 with a float64, so round each threshold down, never to nearest."""
    nearest = tree.threshold.astype(np.float32)
    below = np.nextafter(nearest, np.float32(-np.inf))
    return list(map(float, np.where(nearest > tree.threshold, below, nearest)))


def leaf_votes(tree: Any) -> list[Votes]:
    shares = tree.value[:, 0, :] * (tree.children_left < 0)[:, None]
    votes: list[Votes] = [[] for _ in range(tree.node_count)]
    nodes, labels = shares.nonzero()
    for node, label, share in zip(
        nodes.tolist(), labels.tolist(), shares[nodes, labels].tolist(), strict=True
    ):
        votes[node].append((label, share))
    return votes


def plain_trees(forest: RandomForestClassifier) -> list[Tree]:
    if forest.n_outputs_ != 1:
        raise ValueError("expected a forest with one output")
    trees = [estimator.tree_ for estimator in forest.estimators_]
    return [
        (
            t.children_left.tolist(),
            t.children_right.tolist(),
            t.feature.tolist(),
            float32_thresholds(t),
            leaf_votes(t),
        )
        for t in trees
    ]


def build_tree(m: irpy.Module, name: str, tree: Tree) -> irpy.Function:
    """`void name(ptr row, ptr votes)` walks one tree and adds its leaf's votes."""
    ctx = m.context
    single, double = ctx.float, ctx.double
    left, right, feature, threshold, leaves = tree
    f = m.add_function(name, ctx.function_type(ctx.void, [ctx.ptr, ctx.ptr]), linkage="internal")
    row, votes = f.args
    blocks = [f.add_block() for _ in left]
    b = irpy.Builder(blocks[0])
    for node, block in enumerate(blocks):
        b.position_at_end(block)
        if left[node] >= 0:
            x = b.load(single, b.gep(single, row, [feature[node]]))
            b.cond_br(b.fcmp("ole", x, threshold[node]), blocks[left[node]], blocks[right[node]])
        else:
            for label, share in leaves[node]:
                slot = b.gep(double, votes, [label])
                b.store(b.fadd(b.load(double, slot), share), slot)
            b.ret()
    return f


def build_forest(trees: list[Tree], features: int, classes: int) -> irpy.Module:
    """`void vote(ptr rows, i64 count, ptr votes)` adds every tree's votes for every row."""
    m = irpy.Module("forest")
    ctx = m.context
    row_type, votes_type = ctx.array_type(ctx.float, features), ctx.array_type(ctx.double, classes)
    f = m.add_function("vote", ctx.function_type(ctx.void, [ctx.ptr, ctx.i64, ctx.ptr]))
    rows, count, votes = f.args
    rows.buffer_type, votes.buffer_type = row_type, votes_type
    b = irpy.Builder(f.add_block("entry"))
    for index, tree in enumerate(trees):
        walk = build_tree(m, f"tree{index}", tree)
        # One tree at a time keeps its code in the cache and its branches in the predictor.
        with b.for_range(0, count) as i:
            b.call(walk, [b.gep(row_type, rows, [i]), b.gep(votes_type, votes, [i])])
    b.ret()
    return m


def predict(vote: irpy.CompiledFunction, forest: RandomForestClassifier, rows: NDArray[Any]) -> Any:
    # scikit-learn has its own rule for NaN.
    if rows.shape[1:] != (forest.n_features_in_,) or np.isnan(rows).any():
        raise ValueError(
            f"expected rows of {forest.n_features_in_} numbers and no NaN, got shape {rows.shape}"
        )
    votes = np.zeros((len(rows), forest.n_classes_))
    vote(np.ascontiguousarray(rows, dtype=np.float32), len(rows), votes)
    return forest.classes_[(votes / len(forest.estimators_)).argmax(axis=1)]


def train(trees: int) -> tuple[RandomForestClassifier, NDArray[Any]]:
    rows, labels = load_digits(return_X_y=True)
    return RandomForestClassifier(n_estimators=trees, random_state=0).fit(rows, labels), rows


@contextmanager
def stage(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{name:<10}{(time.perf_counter() - start) * 1e3:9.1f} ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=300)
    parser.add_argument("--backend", default="cranelift", choices=get_args(irpy.Backend))
    args = parser.parse_args()

    with stage("train"):
        forest, rows = train(args.trees)
        trees = plain_trees(forest)
    with stage("build"):
        m = build_forest(trees, forest.n_features_in_, forest.n_classes_)
    with stage("verify"):
        m.verify()
    with stage("print"):
        text = str(m)
    with stage("compile"):
        # A tree leaves an optimiser nothing to do.
        vote = irpy.compile(m, backend=args.backend, opt_level=0)["vote"]
    print(f"{m.context.stats()['instructions']:,} instructions, {len(text) / 1e6:.1f} MB of text\n")

    agreed = int((predict(vote, forest, rows) == forest.predict(rows)).sum())
    print(f"{agreed:,} of {len(rows):,} predictions equal scikit-learn's")
    for title, batch in (("all rows", rows), ("one row", rows[:1])):
        ours = min(timeit.repeat(partial(predict, vote, forest, batch), number=1))
        theirs = min(timeit.repeat(partial(forest.predict, batch), number=1))
        print(
            f"{title:<10}irpy {ours * 1e3:7.3f} ms  scikit-learn {theirs * 1e3:7.3f} ms  {theirs / ours:.1f}x"
        )
    return 0 if agreed == len(rows) else 1


if __name__ == "__main__":
    raise SystemExit(main())
