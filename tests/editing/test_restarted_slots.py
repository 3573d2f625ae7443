"""A slot is `undef` at each call and each `llvm.lifetime.start`, even if the last turn left poison in it."""

import pytest

import irpy

LOOP = """
define i32 @f(i32 %n) {{
entry:
  {slot}
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %body]
  br label %body
body:
  {body}
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %r
}}"""
# Any bits of `undef` can be masked away, but not poison.
READ = "%v = load i32, ptr %p  store i32 poison, ptr %p  %r = and i32 %v, 0"
CALLEES = {
    "scalar": f"%p = alloca i32  {READ}",
    "member": f"%s = alloca [2 x i32]  %p = getelementptr i32, ptr %s, i32 1  {READ}",
    "partly overwritten": f"%s = alloca i64  store i32 0, ptr %s  %p = getelementptr i32, ptr %s, i32 1  {READ}",
    "first used in a later block": f"%p = alloca i32  br label %late  late: {READ}",
    "ended": f"%p = alloca i32  {READ}  call void @llvm.lifetime.end(ptr %p)",
}


def calling(callee):
    loop = LOOP.format(slot="", body="%r = call i32 @g()")
    return irpy.parse(f"define internal i32 @g() {{ {callee}  ret i32 %r }}\n{loop}")


def run(m):
    m.verify()
    return irpy.compile(m, backend="interpreter")["f"](3)


def by_the_builder(m):
    (call,) = m.function("g").calls
    b = irpy.Builder(call.block)
    b.position_before(call)
    call.replace_all_uses_with(b.inline(m.function("g"), []))
    call.erase()


@pytest.mark.parametrize("name", CALLEES)
@pytest.mark.parametrize(
    "inline",
    [
        by_the_builder,
        lambda m: m.function("g").calls[0].inline(),
        lambda m: irpy.optimize(m, passes=["inline"]),
    ],
    ids=["builder", "call", "pass"],
)
def test_a_callee_in_a_loop_has_new_slots(inline, name):
    m = calling(CALLEES[name])
    assert run(m) == 0
    inline(m)
    assert not m.function("g").calls and run(m) == 0
    irpy.optimize(m, passes=["sroa"])
    assert "alloca" not in str(m.function("f")) and run(m) == 0


def test_a_slot_that_is_first_overwritten_needs_no_marker():
    m = calling("%p = alloca i32  store i32 0, ptr %p  %r = load i32, ptr %p")
    m.function("g").calls[0].inline()
    assert "lifetime" not in str(m) and run(m) == 0


@pytest.mark.parametrize("layout", ["", 'target datalayout = "e"'])
@pytest.mark.parametrize(
    "edit",
    [lambda f: f.promote_slots([f.instructions[0]]), lambda f: f.outline([f.blocks[2]])],
    ids=["promote", "outline"],
)
def test_an_edit_that_drops_a_marker_keeps_its_effect(edit, layout):
    m = irpy.parse(
        layout + LOOP.format(slot="%p = alloca i32", body=f"call void @llvm.lifetime.start(ptr %p)  {READ}")
    )
    edit(m.function("f"))
    assert "call void @llvm.lifetime" not in str(m) and run(m) == 0


def test_a_loop_is_vectorised_through_a_callee_with_slots():
    m = irpy.parse("""
        define internal i32 @twice(i32 %x) {
          %s = alloca [2 x i32]
          %p = getelementptr i32, ptr %s, i32 1
          store i32 %x, ptr %p
          %v = load i32, ptr %p
          %r = add i32 %v, %v
          ret i32 %r
        }
        define void @f(ptr %a, i64 %n) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %p = getelementptr inbounds i32, ptr %a, i64 %i
          %x = load i32, ptr %p
          %y = call i32 @twice(i32 %x)
          store i32 %y, ptr %p
          %next = add nuw i64 %i, 1
          %more = icmp ult i64 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret void
        }""")
    m.function("twice").calls[0].inline()
    assert "lifetime" in str(m.function("f"))
    irpy.optimize(m)
    assert "add <4 x i32>" in str(m) or "shl <4 x i32>" in str(m)
