"""Every public method and property, on an erased handle and with a handle of another context."""

import random

import everything
import pytest
import surface

import irpy

HANDLES = (irpy.Value, irpy.Type, irpy.Module)
ALWAYS_ANSWERED = {"context", "is_erased"}
ORDINARY = (irpy.Error, TypeError, ValueError, KeyError, IndexError, OverflowError)


def populate(ctx):
    """A handle of every class. All but the plain ones are undone by a revert."""
    m = everything.load(ctx)
    extra = irpy.parse('@t = global target("spirv.Event") zeroinitializer\ndefine void @f() {\n call void @g(metadata !{})\n ret void\n}\ndeclare void @g(metadata)', context=ctx)  # fmt: skip
    found = everything.reachable([m, extra])
    named = ctx.named_struct("Named")
    derived = [
        ctx.array_type(named, 1),
        ctx.function_type(named, []),
        ctx.target_ext_type("t", types=[named]),
    ]
    add = everything.find(m, "add")
    b = irpy.Builder(add)
    metadata = [ctx.md_string("text"), ctx.md_value(add), ctx.md_tuple([None], distinct=True)]
    return [named, *derived, *metadata, *found, add.uses[0], b, b.variable(ctx.i32, 1), m.data_layout, ctx]


def picker(rng, handles):
    return lambda kind: rng.choice([each for each in handles if isinstance(each, kind)] or [None])


def holds_handle(value):
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(holds_handle, value)) if isinstance(value, (list, tuple)) else isinstance(value, HANDLES)


@pytest.fixture(scope="module")
def erased():
    """Erased handles of one context, whose slots have been taken again, and live handles of the same."""
    ctx = irpy.Context()
    with ctx.transaction() as tx:
        stale = populate(ctx)
        tx.revert()
    ctx.collect_constants()
    return stale, populate(ctx)


def is_stale(handle):
    return isinstance(handle, (irpy.Use, irpy.Builder, irpy.Variable)) or getattr(handle, "is_erased", False)


@pytest.mark.parametrize("owner", surface.family(irpy.Value, irpy.Module, irpy.Use, irpy.Type))
def test_an_erased_handle_raises(erased, owner):
    stale, live = erased
    targets = [each for each in stale if isinstance(each, owner) and is_stale(each)]
    if not targets:
        assert owner in (irpy.IntegerType, irpy.FloatingPointType, irpy.PointerType, irpy.VectorType)
        return
    rng, target = random.Random(0), targets[0]
    assert target == target and target not in live and {target: 1}[target] and "\n" not in repr(target)
    for member in surface.all_members(target):
        if member.name in ALWAYS_ANSWERED:
            assert member.run(target)
            continue
        raised = set()
        for _ in range(200):
            with pytest.raises(ORDINARY) as caught:
                member.run(target, *surface.Arguments(rng, target, picker(rng, live)).for_member(member))
            raised.add(caught.type)
            if irpy.StaleHandleError in raised:
                break
        # Some of the arguments are wrong too, and may be the first thing noticed.
        assert irpy.StaleHandleError in raised and irpy.InternalError not in raised, member


def test_no_slot_revives_a_handle(erased):
    stale, live = erased
    owned = (irpy.Value, irpy.Module)
    assert all(each.is_erased for each in stale if isinstance(each, owned))
    assert not {each for each in stale if isinstance(each, owned)} & set(live)


def test_a_builder_at_an_erased_place_raises(erased):
    stale, live = erased
    b, rng = next(each for each in stale if isinstance(each, irpy.Builder)), random.Random(0)
    stats = b.context.stats()["instructions"]
    for member in surface.members(irpy.Builder):
        if member.name not in {"context", "position_at_end", "position_before", "inline_asm", "location"}:
            with pytest.raises(ORDINARY) as caught:
                result = member.run(b, *surface.Arguments(rng, b, picker(rng, live)).for_member(member))
                result.__enter__()
            assert caught.type is not irpy.InternalError, member
    assert b.context.stats()["instructions"] == stats


OWNERS = surface.family(*HANDLES, irpy.Context, irpy.Builder, irpy.Variable, irpy.DataLayout)
# These are meant for another context, or only compare.
CROSSING = {"link", "clone"}


@pytest.mark.parametrize("source", ["foreign", "erased"])
def test_a_foreign_or_erased_argument_raises(erased, source):
    stale, live = erased
    pool = populate(irpy.Context()) if source == "foreign" else [each for each in stale if is_stale(each)]
    wanted = irpy.ContextMismatchError if source == "foreign" else irpy.StaleHandleError
    rng, tried, missed = random.Random(0), 0, []
    modules = [each for each in live if isinstance(each, irpy.Module)]
    texts = list(map(str, modules))
    for owner in OWNERS:
        target = next((each for each in live if isinstance(each, owner)), None)
        for member in surface.members(owner):
            if member.name in CROSSING or owner is irpy.DataLayout and source == "foreign":
                continue
            raised = set()
            for _ in range(400 if member.parameters else 0):
                args, keywords = surface.Arguments(rng, target, picker(rng, pool)).for_member(member)
                if holds_handle([args, keywords]) and wanted not in raised:
                    with pytest.raises(ORDINARY) as caught:
                        member.run(target, args, keywords).__enter__()
                    raised.add(caught.type)
            tried += bool(raised)
            if raised and (wanted not in raised or irpy.InternalError in raised):
                missed.append((member, raised))
    assert not missed and tried > 150 and list(map(str, modules)) == texts
