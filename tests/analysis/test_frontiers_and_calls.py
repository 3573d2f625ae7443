"""Post-dominators, frontiers and the call graph, against their definitions."""

from hypothesis import given
from hypothesis import strategies as st

import irpy

NODES = range(7)


def graphs(first_target):
    targets = st.lists(st.integers(first_target, len(NODES) - 1), max_size=2)
    return st.lists(targets, min_size=len(NODES), max_size=len(NODES))


def reached(edges, starts, without=None):
    seen, waiting = set(), list(starts)
    while waiting:
        if (node := waiting.pop()) not in seen and node != without:
            seen.add(node)
            waiting += edges[node]
    return seen


def function_of(edges):
    ends = ["ret void", "br label %b{}", "br i1 %c, label %b{}, label %b{}"]
    body = "".join(f"b{i}: {ends[len(targets)].format(*targets)}\n" for i, targets in enumerate(edges))
    return irpy.parse(f"define void @f(i1 %c) {{ {body} }}").function("f")


def numbers(values):
    return [int(value.name[1:]) for value in values]


@given(graphs(1))
def test_frontiers(edges):
    f, live = function_of(edges), reached(edges, [0])
    tree, frontiers = irpy.DominatorTree(f), {}
    for a in NODES:
        dominated = live - reached(edges, [0], without=a)
        frontiers[a] = sorted({to for b in dominated for to in edges[b] if to == a or to not in dominated})
        assert numbers(tree.frontier(f.blocks[a])) == frontiers[a]
    assert set(numbers(tree.iterated_frontier(f.blocks[2:4]))) == reached(
        frontiers, frontiers[2] + frontiers[3]
    )


@given(graphs(1))
def test_post_dominators(edges):
    f, after = function_of(edges), [reached(edges, [a]) for a in NODES]
    tree, blocks = irpy.PostDominatorTree(f), f.blocks
    ends = {max(after[a]) for a in NODES if all(a in after[b] for b in after[a])}
    covered = [{b for b in NODES if not ends & reached(edges, [b], without=a)} for a in NODES]
    for a in NODES:
        assert {b for b in NODES if tree.post_dominates(blocks[a], blocks[b])} == covered[a]
        above = [b for b in NODES if b != a and a in covered[b]]
        nearest = blocks[min(above, key=lambda b: len(covered[b]))] if above else None
        assert tree.immediate_post_dominator(blocks[a]) == nearest
        assert nearest is None or blocks[a] in tree.children(nearest)
        deciding = [b for b in NODES if covered[a] & set(edges[b]) and (b == a or b not in covered[a])]
        assert numbers(tree.frontier(blocks[a])) == deciding


def test_post_dominators_follow_edits():
    f = function_of([[1, 2], [], []])
    tree, (entry, left, right) = irpy.PostDominatorTree(f), f.blocks
    assert tree.immediate_post_dominator(entry) is None
    entry.remove_edge(left)
    assert tree.immediate_post_dominator(entry) == right


@given(graphs(0))
def test_the_call_graph_s_order_and_cycles(edges):
    bodies = ["".join(f"call void @f{to}()\n" for to in targets) for targets in edges]
    m = irpy.parse("".join(f"define void @f{i}() {{ {body} ret void }}" for i, body in enumerate(bodies)))
    graph, called = irpy.CallGraph(m), [reached(edges, edges[a]) for a in NODES]
    done = set()
    for group in map(numbers, graph.bottom_up):
        assert set(group) == {group[0]} | {b for b in called[group[0]] if group[0] in called[b]}
        assert not done & set(group)
        done |= set(group)
        assert called[group[0]] <= done
    assert done == set(NODES)
    assert graph.cycles == tuple(it for it in graph.bottom_up if (a := numbers(it)[0]) in called[a])
    for a, f in enumerate(m.functions):
        assert numbers(graph.callees(f)) == list(dict.fromkeys(edges[a]))
        assert sorted(numbers(graph.callers(f))) == [b for b in NODES if a in edges[b]]


def test_calls_through_aliases_and_pointers():
    m = irpy.parse("""
        @again = alias void (ptr), ptr @f
        define void @f(ptr %p) { call void @again(ptr @g)  call void asm "", ""()  ret void }
        define void @g(ptr %p) { call void %p()  ret void }""")
    graph, (f, g) = irpy.CallGraph(m), m.functions
    assert graph.cycles == ((f,),) and graph.callers(f) == graph.callees(f) == (f,) and not graph.callers(g)
    assert (graph.has_indirect_calls(f), graph.has_indirect_calls(g)) == (False, True)
