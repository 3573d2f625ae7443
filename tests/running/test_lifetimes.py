"""How long a program holds Python's buffers, and what the pointers that it returns keep alive.

PYTEST_DONT_REWRITE, as a rewritten assertion holds on to its operands.
"""

import ctypes
import gc
import threading
import weakref
from array import array

import pytest

import irpy

STORES = """
@slot = global ptr null
@other = global ptr null
declare ptr @malloc(i64)
declare void @free(ptr)
define i64 @read(ptr %p) { %v = load i64, ptr %p  ret i64 %v }
define void @keep(ptr %p) { store ptr %p, ptr @slot  ret void }
define void @keep_second({ptr, ptr} %pair) { %p = extractvalue {ptr, ptr} %pair, 1  store ptr %p, ptr @slot  ret void }
define void @keep_end(ptr %p) { %e = getelementptr i64, ptr %p, i64 1  store ptr %e, ptr @slot  ret void }
define void @keep_and_trap(ptr %p) { store ptr %p, ptr @slot  call void @llvm.trap()  unreachable }
define void @keep_inside_kept(ptr %p) { %k = load ptr, ptr @slot  store ptr %p, ptr %k  ret void }
define void @keep_in_heap(ptr %p) {
  %b = call ptr @malloc(i64 8)  store ptr %p, ptr %b  store ptr %b, ptr @other  ret void }
define void @free_heap() { %b = load ptr, ptr @other  call void @free(ptr %b)  ret void }
define void @move() { %p = load ptr, ptr @slot  store ptr %p, ptr @other  store ptr null, ptr @slot  ret void }
define i64 @use(i64 %i) {
  %p = load ptr, ptr @slot  %q = getelementptr i64, ptr %p, i64 %i  %v = load i64, ptr %q  ret i64 %v }
define i1 @is_kept(ptr %p) { %k = load ptr, ptr @slot  %same = icmp eq ptr %p, %k  ret i1 %same }
define ptr @kept() { %p = load ptr, ptr @slot  ret ptr %p }
define ptr @next(ptr %p) { %q = getelementptr i64, ptr %p, i64 1  ret ptr %q }
define {i8, ptr} @in_pair(ptr %p) { %r = insertvalue {i8, ptr} zeroinitializer, ptr %p, 1  ret {i8, ptr} %r }
"""

ASKS = """
@slot = global ptr null
declare ptr @give()
declare void @pause(ptr)
define i64 @use() { %p = call ptr @give()  call void @pause(ptr null)  %v = load i64, ptr %p  ret i64 %v }
define void @keep() { %p = call ptr @give()  store ptr %p, ptr @slot  ret void }
define ptr @pass() { %p = call ptr @give()  ret ptr %p }
define void @hand_out(ptr %out) { %p = call ptr @give()  store ptr %p, ptr %out  ret void }
define void @show(ptr %p) { call void @pause(ptr %p)  ret void }
define void @clear() { store ptr null, ptr @slot  ret void }
define i64 @take() {
  %p = load ptr, ptr @slot  store ptr null, ptr @slot  call void @pause(ptr null)  %v = load i64, ptr %p  ret i64 %v }
"""


class Buffers:
    """Makes buffers, and knows which of them still live."""

    def __init__(self):
        self.made = []

    def __call__(self, *values):
        buffer = array("q", values or [7])
        self.made.append(weakref.ref(buffer))
        return buffer

    @property
    def alive(self):
        return [index for index, made in enumerate(self.made) if made() is not None]


@pytest.fixture
def new():
    return Buffers()


def word_at(pointer):
    return ctypes.c_int64.from_address(pointer.value).value


def test_an_argument_that_is_not_stored_is_released(build, new):
    program = build(STORES)
    program["keep"](new(1))
    data = bytearray(8)
    assert program["read"](new(5)) == 5 and program["read"](data) == 0 and new.alive == [0]
    data.append(1)


def test_a_stored_argument_stays_until_it_is_overwritten(build, new):
    program = build(STORES)
    for value in range(5):
        program["keep"](new(value))
        assert new.alive == [value] and program["use"](0) == value
    program["keep"](None)
    assert new.alive == []


def test_a_kept_buffer_is_still_the_callers(build):
    program, data = build(STORES), array("q", [1])
    program["keep"](data)
    data[0] = 2
    assert program["use"](0) == 2 and program["is_kept"](data)
    with pytest.raises(BufferError):
        data.append(3)


def test_the_ways_to_be_stored(build, new):
    program = build(STORES)
    program["keep_second"]((new(1), new(2)))
    assert new.alive == [1] and program["use"](0) == 2
    program["keep_end"](new(3))
    assert new.alive == [2] and program["use"](-1) == 3
    with pytest.raises(irpy.Trap):
        program["keep_and_trap"](new(4))
    assert new.alive == [3] and program["use"](0) == 4
    program["keep_inside_kept"](new())
    program["keep_in_heap"](new())
    assert new.alive == [3, 4, 5]
    program["free_heap"]()
    assert new.alive == [3, 4]
    program["keep"](None)
    assert new.alive == []


def test_a_buffer_passed_again_and_again_is_kept_once(build, new):
    program, data = build(STORES), new()
    for _ in range(100):
        program["keep"](memoryview(data))
    assert sum(isinstance(it, memoryview) and it.obj is data for it in gc.get_objects() if _is_open(it)) == 1


def _is_open(view):
    return type(view) is memoryview and "released" not in repr(view)


def test_what_python_stores_follows_the_program(build, new):
    program = build(STORES)
    program.globals["slot"] = new(1)
    program["move"]()
    program.globals["slot"] = new(2)
    assert new.alive == [0, 1] and word_at(program.globals["other"]) == 1
    program.globals["other"] = None
    assert new.alive == [1]


def test_kept_buffers_go_with_the_program(build, new):
    program = build(STORES)
    program["keep"](new())
    del program
    assert new.alive == []


@pytest.mark.parametrize("wrap", [lambda data: data, memoryview])
def test_a_cycle_through_a_kept_buffer_is_collected(build, wrap):
    class Data(bytearray):
        pass

    data = Data(8)
    data.program = build(STORES)
    data.program["keep"](wrap(data))
    data = weakref.ref(data)
    gc.collect()
    assert data() is None


def test_a_callbacks_buffer_lasts_for_the_outermost_call(build, new):
    def pause(_):
        program["clear"]()
        assert len(new.alive) == 1

    program = build(ASKS, symbols={"give": new, "pause": pause})
    assert [program["use"]() for _ in range(3)] == [7] * 3 and new.alive == []
    program["keep"]()
    assert new.alive == [3] and program["take"]() == 7 and new.alive == []


def test_a_callbacks_buffer_stays_without_checks(native, new):
    program = native(ASKS, symbols={"give": new, "pause": lambda _: None}, checked=False)
    assert program["use"]() == program["use"]() == 7 and new.alive == [0, 1]
    del program
    assert new.alive == []


def test_another_threads_call_may_hold_the_only_pointer(build, new):
    loaded, cleared, results = threading.Event(), threading.Event(), []
    program = build(ASKS, symbols={"give": new, "pause": lambda _: (loaded.set(), cleared.wait())})
    program["keep"]()
    thread = threading.Thread(target=lambda: results.append(program["take"]()))
    thread.start()
    loaded.wait()
    program["clear"]()
    alive = new.alive
    cleared.set()
    thread.join()
    assert (alive, results, new.alive) == ([0], [7], [])


def test_a_call_through_pointer_may_hold_the_only_pointer(build, new):
    alive = []
    program = build(
        ASKS, symbols={"give": new, "pause": lambda _: (program["clear"](), alive.extend(new.alive))}
    )
    program["keep"]()
    assert program["take"].pointer() == 7 and alive == [0]


def test_callbacks_buffers_do_not_pile_up_under_pointer(build, new):
    program = build(ASKS, symbols={"give": new, "pause": lambda _: None})
    program["keep"].pointer()
    assert [program["use"].pointer() for _ in range(5)] == [7] * 5 and new.alive == [0, 5]
    handed_out = program["pass"].pointer()
    assert program["take"]() == 7 and new.alive == [6] and handed_out


def test_a_pointer_that_is_handed_out_through_an_argument_stays_valid(native, new):
    program, out = native(ASKS, symbols={"give": new, "pause": lambda _: None}), ctypes.c_void_p()
    program["hand_out"](ctypes.byref(out))
    assert new.alive == [0] and word_at(out) == 7


def test_a_returned_pointer_may_come_back_to_be_stored(native, new):
    program = native(STORES)
    program["keep"](program["next"](new(1, 2)))
    assert new.alive == [0] and program["use"](0) == 2
    program["keep"](None)
    program["keep_in_heap"](program["next"](new(1, 2)))
    assert new.alive == [1]


def test_a_returned_pointer_keeps_its_buffer_alone(build, new):
    program = build(STORES)
    inside, (_, paired) = program["next"](new(1, 2)), program["in_pair"](new(3))
    program["keep"](new(4))
    kept, read = program["kept"](), program.globals["slot"]
    program = weakref.ref(program)
    assert program() is None and list(map(word_at, [inside, paired, kept, read])) == [2, 3, 4, 4]
    assert new.alive == [0, 1, 2]
    del inside, paired, kept
    assert new.alive == [2]
    del read
    assert new.alive == []


def test_pointers_to_and_from_callbacks_keep_their_buffers(build, new):
    shown = []
    program = build(ASKS, symbols={"give": new, "pause": shown.append})
    program["show"](new(1))
    shown.append(program["pass"]())
    assert new.alive == [0, 1] and list(map(word_at, shown)) == [1, 7]
    shown.clear()
    assert new.alive == []


def test_a_returned_pointer_keeps_its_program(build):
    program = build("@s = constant i64 42  define ptr @f() { ret ptr @s }")
    pointer, program = program["f"](), weakref.ref(program)
    assert program() is not None and word_at(pointer) == 42
    del pointer
    assert program() is None


def test_a_pointer_derived_from_a_returned_one_keeps_the_buffer(native, new):
    step = native(STORES)["next"]
    pointer = step(new(*range(100)))
    for _ in range(50):
        pointer = step(pointer)
    assert new.alive == [0] and word_at(pointer) == 51
    del pointer
    assert new.alive == []


def test_a_callbacks_ctypes_pointer_keeps_what_it_owns(native, new):
    def give():
        return ctypes.pointer(ctypes.c_int64.from_buffer(new()))

    program = native(ASKS, symbols={"give": give, "pause": lambda _: None})
    assert program["use"]() == 7 and new.alive == [0]
