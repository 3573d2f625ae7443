"""Dominators, loops, known bits and aliasing."""

from hypothesis import given
from hypothesis import strategies as st

import irpy

BLOCKS = 7


def reachable(edges, without=None):
    seen, waiting = set(), [0]
    while waiting:
        if (block := waiting.pop()) not in seen and block != without:
            seen.add(block)
            waiting += edges[block]
    return seen


@given(st.lists(st.tuples(*[st.integers(1, BLOCKS - 1)] * 2), min_size=BLOCKS, max_size=BLOCKS))
def test_dominators_and_loop_headers_follow_their_definitions(edges):
    body = "".join(f"b{i}: br i1 %c, label %b{x}, label %b{y}\n" for i, (x, y) in enumerate(edges))
    f = irpy.parse(f"define void @f(i1 %c) {{ {body} }}").function("f")
    tree, blocks, live = irpy.DominatorTree(f), f.blocks, reachable(edges)
    dominated = {a: live - reachable(edges, without=a) for a in live}
    for a in live:
        assert {b for b in live if tree.dominates(blocks[a], blocks[b])} == dominated[a]
    headers = {blocks[a] for a in live if any(a in edges[b] for b in dominated[a])}
    assert {loop.header for loop in irpy.LoopInfo(f).loops} == headers


def test_known_bits_and_aliasing():
    f = irpy.parse("""
        define void @f(i8 %x, ptr %p, ptr %q) {
          %high = shl i8 %x, 4
          %odd = or i8 %high, 1
          %next = getelementptr i8, ptr %p, i64 1
          store i8 0, ptr %p
          store i8 0, ptr %next
          store i8 0, ptr %q
          store i8 1, ptr %p
          ret void
        }""").function("f")
    _, odd, _, first, *others, _ = f.instructions
    assert irpy.known_bits(odd) == (0b1110, 0b0001)
    assert [irpy.alias(first, other) for other in others] == ["no", "may", "must"]


def test_an_analysis_names_its_function_and_context():
    f = irpy.parse("define void @f() { ret void }").function("f")
    for kind in (irpy.DominatorTree, irpy.LoopInfo, irpy.ScalarEvolution):
        assert (kind(f).context, repr(kind(f))) == (f.context, f"<{kind.__name__} @f>")
