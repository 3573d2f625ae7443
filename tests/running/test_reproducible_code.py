"""Machine code depends on what a module says, and not on how it or its context came to be."""

import pytest

import irpy

SOURCE = """
define float @pun(i1 %c, i32 %i, float %x) {
entry:
  %slot = alloca i64
  br i1 %c, label %as.int, label %as.float
as.int:
  store i32 %i, ptr %slot
  br label %done
as.float:
  store float %x, ptr %slot
  br label %done
done:
  %r = load float, ptr %slot
  ret float %r
}

define <2 x half> @update(ptr %p, <2 x half> %x) {
  %old = atomicrmw fadd ptr %p, <2 x half> %x seq_cst
  ret <2 x half> %old
}

define i32 @jump(ptr %p) {
entry:
  store volatile ptr blockaddress(@jump, %one), ptr %p
  store volatile ptr blockaddress(@jump, %two), ptr %p
  %target = load volatile ptr, ptr %p
  indirectbr ptr %target, [label %one, label %two]
one:
  ret i32 1
two:
  ret i32 2
}
"""


@pytest.fixture(params=[0, 2])
def object_bytes(request, tmp_path):
    def emit(module):
        irpy.emit_object(module, tmp_path / "code.o", opt_level=request.param)
        return (tmp_path / "code.o").read_bytes()

    return emit


def test_what_the_context_held_before_does_not_matter(object_bytes):
    earlier = irpy.parse("define <3 x i7> @f() {  br label %next  next:  ret <3 x i7> poison }")
    earlier.functions[0].erase()
    module = irpy.parse(SOURCE, context=earlier.context)
    assert object_bytes(module) == object_bytes(irpy.parse(SOURCE))


def test_the_order_of_edits_does_not_matter(object_bytes):
    module = irpy.parse(SOURCE)
    store = next(it for it in module.functions[0].instructions if it.opcode == "store")
    slot = store.operands[1]
    store.set_operand(1, slot.type.poison)
    store.set_operand(1, slot)
    assert object_bytes(module) == object_bytes(irpy.parse(SOURCE))
