"""Reading and setting attributes, metadata and source locations from Python."""

from pathlib import Path

import pytest

import irpy
from oracle import assert_round_trip, llvm_text, raises_unchanged

TEXT = """
@g = global i32 0
declare i32 @callee(ptr, i32)
define i32 @f(ptr %p) {
  %x = load i32, ptr %p
  %r = call i32 @callee(ptr %p, i32 %x)
  ret i32 %r
}
"""
AWKWARD = 'a"b\\c\n\0\udcff, line: 9)'


@pytest.fixture
def m():
    return irpy.parse(TEXT)


def test_attributes_are_set_and_read_in_llvms_words(m):
    f = m.function("f")
    call = f.instructions[1]
    f.attributes |= {"nounwind", "memory(argmem: read)", '"key"="a\\22b"'}
    f.return_attributes = ["noundef", "range(i32 0, 10)"]
    f.args[0].attributes = {"align 8", "byval({ i32, ptr })"}
    call.attributes = {"cold"}
    call.return_attributes = {"zeroext"}
    call.arg_attributes = [{"nonnull"}, set()]
    m.global_variable("g").attributes = {'"section"="x"'}
    assert_round_trip(m)
    again = irpy.parse(llvm_text(m)).function("f")
    assert again.attributes == {"nounwind", "memory(argmem: read)", '"key"="a\\22b"'}
    assert again.return_attributes == {"noundef", "range(i32 0, 10)"}
    assert again.args[0].attributes == {"align 8", "byval({ i32, ptr })"}
    call = again.instructions[1]
    assert (call.attributes, call.return_attributes) == ({"cold"}, {"zeroext"})
    assert call.arg_attributes == ({"nonnull"}, frozenset())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nonul"], "unknown attribute.*nonnull"),
        (["nounwind"], "does not belong"),
        (["zeroext"], "does not apply"),
        (["align 3"], "power of two"),
        (["align 4", "align 8"], "twice"),
        (["readonly", "writeonly"], "conflicts"),
        (["nonnull noalias"], "expected"),
    ],
)
def test_a_wrong_attribute_raises_and_changes_nothing(m, words, message):
    with raises_unchanged(m, irpy.IRValueError, message):
        m.function("f").args[0].attributes = words


def test_attachments(m):
    ctx, load = m.context, m.function("f").instructions[0]
    bounds = ctx.md_tuple([ctx.i32.const(0), ctx.i32.const(5)])
    load.set_metadata("range", bounds)
    m.global_variable("g").set_metadata("note", ctx.md_tuple([AWKWARD, None, bounds]))
    m.set_named_metadata("all", [bounds])
    assert_round_trip(m)
    assert (load.metadata, m.named_metadata) == ({"range": bounds}, {"all": (bounds,)})
    assert [it.value.signed for it in bounds.operands] == [0, 5]
    assert irpy.parse(llvm_text(m)).globals[0].metadata["note"].operands[0].string == AWKWARD
    for wrong in (ctx.md_tuple(["text"]), ctx.md_string("text")):
        with raises_unchanged(m, irpy.Error):
            load.set_metadata("range", wrong)
    with raises_unchanged(m, irpy.IRValueError, "local"):
        ctx.md_tuple([load])
    load.set_metadata("range", None)
    m.set_named_metadata("all", None)
    assert (load.metadata, m.named_metadata) == ({}, {})


def test_a_distinct_node_can_hold_itself_and_a_revert_undoes_that(m):
    ctx = m.context
    node = ctx.md_tuple([None], distinct=True)
    m.set_named_metadata("cycle", [node])
    with ctx.transaction() as tx:
        node.set_operand(0, node)
        assert "!0 = distinct !{!0}" in llvm_text(m)
        tx.revert()
    assert node.operands == (None,)
    with pytest.raises(irpy.IRValueError, match="distinct"):
        ctx.md_tuple([None]).set_operand(0, node)


def test_every_node_is_made_again_from_its_fields():
    m = irpy.load(Path(__file__).with_name("debug_info.ll"))
    pending = [node for nodes in m.named_metadata.values() for node in nodes]
    pending += [inst.location for f in m.functions for inst in f.instructions if inst.location]
    seen = set()
    while pending:
        node = pending.pop()
        if isinstance(node, irpy.MDNode) and node not in seen:
            seen.add(node)
            pending += node.operands
            if node.fields:
                assert (
                    m.context.md_node(node.kind, distinct=node.is_distinct, **node.fields).fields
                    == node.fields
                )
    assert len({node.kind for node in seen}) > 5


def test_text_in_a_field_stays_text(ctx):
    assert ctx.md_node("DIFile", filename=AWKWARD, directory="").fields["filename"] == AWKWARD
    assert str(ctx.md_node("DIExpression", "DW_OP_plus_uconst", 4)) == "!DIExpression(DW_OP_plus_uconst, 4)"
    for fields in ({"encoding": "DW_ATE_float, size: 8"}, {"colour": 1}, {"align": -1}, {"tag": "DW_TAG_no"}):
        with pytest.raises(irpy.IRValueError):
            ctx.md_node("DIBasicType", **fields)


def test_a_builder_gives_its_location_to_what_it_builds(m):
    f = m.function("f")
    b = irpy.Builder(f.instructions[2])
    f.instructions[1].location = irpy.source_location(f, "kernel.py", 3)
    b.location = irpy.source_location(f, "other.py", 7, 2)
    added = b.add(f.instructions[0], 1)
    m.verify(debug_info=True)
    assert_round_trip(m)
    assert added.location == b.location
    assert (added.location.fields["line"], added.location.fields["column"]) == (7, 2)
    assert added.location.fields["scope"].fields["file"].fields["filename"] == "other.py"
    with raises_unchanged(m, irpy.IRTypeError, "DILocation"):
        added.location = m.context.md_tuple([])


def test_a_verification_error_names_the_line_that_built_the_instruction():
    ctx = irpy.Context(origins=True)
    f = irpy.Module(context=ctx).add_function("f", ctx.function_type(ctx.i32, []))
    b = irpy.Builder(f.add_block())
    phi = b.phi(ctx.i32)
    phi.add_incoming(1, f.entry)
    b.ret(phi)
    with pytest.raises(irpy.VerificationError, match=f"built at .*metadata.py:{phi.origin[1]}"):
        f.verify()
    assert "b.phi" in Path(phi.origin[0]).read_text().splitlines()[phi.origin[1] - 1]


def test_none_is_null_for_a_required_field_and_the_default_for_another(ctx):
    node = ctx.md_node("DIDerivedType", tag="DW_TAG_pointer_type", baseType=None, name=None, size=None)
    assert "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null)" in str(node)
    with pytest.raises(irpy.IRValueError, match="no field"):
        ctx.md_node("DIFile", filename="a.c", directory="", misspelt=None)
