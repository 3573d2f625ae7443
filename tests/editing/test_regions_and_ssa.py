"""Cloning, outlining, SSA repair, stack slots, edges and extraction."""

import pytest

import irpy
from oracle import llvm_module, raises_unchanged

SEARCH = """
define i32 @search(i32 %n, i32 %wanted) {
entry:
  %small = icmp ult i32 %n, 5
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %square = mul i32 %i, %i
  %hit = icmp eq i32 %square, %wanted
  br i1 %hit, label %found, label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %missed
found:
  ret i32 %i
missed:
  %r = sub i32 0, %square
  ret i32 %r
}"""
CALLS = [(3, 4), (3, 9), (9, 49), (9, 50)]
ANSWERS = [2, -4, 7, -64]


def named(f):
    return {value.name: value for value in (*f.args, *f.blocks, *f.instructions)}


def answers(f):
    llvm_module(f.module)
    compiled = irpy.compile(f.module, backend="interpreter")[f.name]
    return [compiled(*arguments) for arguments in CALLS]


@pytest.fixture
def f(ctx):
    f = irpy.parse(SEARCH, context=ctx).function("search")
    before = str(f.module)
    with ctx.transaction() as transaction:
        yield f
        ctx._check_invariants()
        transaction.revert()
    assert str(f.module) == before


def test_a_loop_s_copy_runs_where_the_condition_holds(f):
    v = named(f)
    copies = irpy.LoopInfo(f).loops[0].clone(v["small"])
    assert list(copies) == [x for block in (v["loop"], v["latch"]) for x in (block, *block.instructions)]
    assert answers(f) == ANSWERS
    copies[v["hit"]].replace_all_uses_with(False)
    assert answers(f) == [-4, -4, 7, -64]


def test_copies_can_be_wired_up_later(f):
    v = named(f)
    copies = f.clone_blocks([v["loop"], v["latch"]])
    assert answers(f) == ANSWERS
    # The first turn is peeled.
    v["entry"].terminator.set_successor(0, copies[v["loop"]])
    copies[v["latch"]].terminator.set_successor(0, v["loop"])
    copies[v["i"]].add_incoming(0, v["entry"])
    copies[v["i"]].remove_incoming(copies[v["latch"]])
    v["i"].remove_incoming(v["entry"])
    with raises_unchanged(f.module, irpy.IRValueError, "no entry for the predecessor"):
        f.repair_ssa(copies.items())
    v["i"].add_incoming(copies[v["next"]], copies[v["latch"]])
    with pytest.raises(irpy.VerificationError, match="does not dominate"):
        f.verify()
    f.repair_ssa(copies.items())
    assert answers(f) == ANSWERS and len(v["found"].phis) == 1


@pytest.mark.parametrize(
    ("blocks", "signature"),
    [
        ("loop latch", "i32 (i32, i32, ptr, ptr)"),
        ("missed", "i32 (i32)"),
        ("found", "void ()"),
        ("missed found latch loop entry", "i32 (i32, i32, ptr, ptr)"),
    ],
)
def test_outlining(f, blocks, signature):
    v = named(f)
    outlined = f.outline([v[name] for name in blocks.split()], name="part")
    assert str(outlined.function_type) == signature and outlined.linkage == "internal"
    assert all(v[name].function == outlined for name in blocks.split())
    assert answers(f) == ANSWERS


def test_demoting_and_promoting(f):
    v = named(f)
    slots = f.demote_values([v["n"], v["i"], v["next"], v["square"]])
    assert [slot.name for slot in slots] == ["n.slot", "i.slot", "next.slot", "square.slot"]
    assert not v["loop"].phis and v["i"].is_erased and [it.opcode for it in v["square"].users] == ["store"]
    assert answers(f) == ANSWERS
    f.promote_slots(slots)
    assert answers(f) == ANSWERS and len(f.instructions) == 12


def test_wrong_requests_change_nothing(f):
    v = named(f)
    (loop,) = irpy.LoopInfo(f).loops
    for message, edit in [
        ("both %found and %missed are entered", lambda: f.outline([v["found"], v["missed"]])),
        ("expected some blocks", lambda: f.outline([])),
        ("already has a global", lambda: f.outline([v["found"]], name="search")),
        ("no edge leads from %entry", lambda: f.clone_blocks([v["found"]], entered_from=[v["entry"]])),
        ("known before the loop", lambda: loop.clone(v["hit"])),
        ("given twice", lambda: f.repair_ssa([[v["i"], v["next"]], [v["i"]]])),
        ("of one type", lambda: f.repair_ssa([[v["i"], v["hit"]]])),
        ("no stack slot can hold", lambda: f.demote_values([v["found"].terminator])),
        ("no edge from %entry to %found", lambda: v["entry"].remove_edge(v["found"])),
    ]:
        with raises_unchanged(f.module, (irpy.IRValueError, irpy.IRTypeError), message):
            edit()
    late = irpy.Builder(v["r"]).icmp("eq", v["n"], 0, name="late")
    with raises_unchanged(f.module, irpy.IRValueError, "would not be valid.*%late, defined in %missed"):
        loop.clone(late)


def test_what_belongs_to_a_frame_stays_in_it():
    m = irpy.parse("""
        declare void @use(ptr)
        define void @f() {
          %slot = alloca i32
          br label %body
        body:
          call void @llvm.lifetime.start(ptr %slot)
          call void @use(ptr %slot)
          ret void
        }""")
    f = m.function("f")
    slot = f.instructions[0]
    with raises_unchanged(m, irpy.IRValueError, "frame of @f.*alloca"):
        f.outline(f.blocks)
    assert not slot.is_promotable
    with raises_unchanged(m, irpy.InUseError, "call void @use"):
        f.promote_slots([slot])
    assert f.outline(f.blocks[1:]).name == "f.outlined"
    llvm_module(m)


@pytest.mark.parametrize(
    ("terminator", "entries", "left"),
    [
        ("br i1 %c, label %a, label %b", 1, "br label %b"),
        ("br i1 %c, label %a, label %a", 2, "unreachable"),
        ("switch i8 %x, label %b [ i8 1, label %a  i8 2, label %b  i8 3, label %a ]", 2, "switch i8 %x, label %b [ i8 2, label %b ]"),
        ("switch i8 %x, label %a [ i8 1, label %b ]", 1, "switch i8 %x, label %0 [ i8 1, label %b ]"),
        ("indirectbr ptr null, [label %a, label %b]", 1, "indirectbr ptr null, [label %b]"),
    ],
)  # fmt: skip
def test_removing_an_edge(terminator, entries, left):
    m = irpy.parse(f"""
        define i8 @f(i1 %c, i8 %x) {{
        entry: {terminator}
        a: %p = phi i8 {"[ 1, %entry ], " * entries} [ 2, %b ]  ret i8 %p
        b: br label %a
        }}""")
    v = named(m.function("f"))
    v["entry"].remove_edge(v["a"])
    assert " ".join(str(v["entry"].terminator).split()) == left
    assert [block for _, block in v["p"].incoming] == [v["b"]]
    llvm_module(m)


def test_an_invoke_without_its_pad_is_a_call():
    m = irpy.parse("""
        declare i8 @g(i8)
        define i8 @f() personality ptr null {
        entry: %r = invoke i8 @g(i8 noundef 1) [ "tag"(i8 2) ] to label %done unwind label %pad
        done: ret i8 %r
        pad: %e = landingpad i8 cleanup  ret i8 %e
        }""")
    v = named(m.function("f"))
    v["entry"].remove_edge(v["pad"])
    assert '%r = call i8 @g(i8 noundef 1) [ "tag"(i8 2) ]\n  br label %done' in str(llvm_module(m))


def test_extraction_takes_what_is_needed_and_no_more():
    m = irpy.parse("""
        @scale = internal global i32 0
        @other = global i32 0
        @table = private constant [1 x ptr] [ptr @helper]
        @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
          { i32, ptr, ptr } { i32 1, ptr @set_other, ptr null }, { i32, ptr, ptr } { i32 1, ptr @set_up, ptr null }]
        @llvm.used = appending global [2 x ptr] [ptr @other, ptr @table], section "llvm.metadata"
        define internal void @set_other() { store i32 1, ptr @other  ret void }
        define internal void @set_scale() { store i32 6, ptr @scale  ret void }
        define internal void @set_up() { call void @set_scale()  ret void }
        define internal i32 @helper(i32 %x) { %s = load i32, ptr @scale  %r = mul i32 %x, %s  ret i32 %r }
        define internal i32 @wanted(i32 %x) { %p = load ptr, ptr @table  %r = call i32 %p(i32 %x)  ret i32 %r }
        define i32 @unwanted() { %r = call i32 @wanted(i32 1)  ret i32 %r }
        !kernels = !{!0, !1}
        !0 = !{ptr @unwanted}
        !1 = !{ptr @wanted}""")
    before = str(m)
    part = m.extract([m.function("wanted")])
    llvm_module(part)
    assert [f.name for f in part.functions] == ["set_scale", "set_up", "helper", "wanted"]
    assert [it.name for it in part.globals] == ["scale", "table", "llvm.global_ctors", "llvm.used"]
    assert len(part.named_metadata["kernels"]) == 1
    assert irpy.compile(part)["wanted"](7) == 42
    assert str(m) == before and part.context != m.context
    assert str(m.extract([m.function("wanted")], context=m.context)) == str(part)
    with pytest.raises(irpy.IRValueError, match="a function of this module"):
        m.extract(m.clone(context=m.context).functions)
