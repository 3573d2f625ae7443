"""Small programs share pages, and never notice each other."""

import pickle
import random
import threading
from pathlib import Path

import pytest
from program_tools import adder, build, on_linux, run_python

COUNTER = """
    @n = global i64 0
    define i64 @f(i64 %x) { %old = atomicrmw add ptr @n, i64 %x monotonic  ret i64 %old }"""
SPINNER = """
    @turns = global i64 0
    define i64 @spin(ptr %stop) {
    entry:
      br label %turn
    turn:
      %own = phi i64 [ 0, %entry ], [ %next, %turn ]
      %next = add i64 %own, 1
      %shared = atomicrmw add ptr @turns, i64 1 monotonic
      %flag = load atomic i8, ptr %stop seq_cst, align 1
      %done = icmp ne i8 %flag, 0
      br i1 %done, label %end, label %turn
    end:
      ret i64 %next
    }"""


def test_neighbours_come_and_go_while_threads_run(generator):
    neighbour, spinner = (
        pickle.dumps(build(COUNTER, generator)),
        pickle.dumps(build(SPINNER, generator, release_gil=True)),
    )
    programs = [pickle.loads(it) for it in [neighbour, spinner] * 2 + [neighbour]]
    stop, counted = bytearray(1), {}

    def spin(program):
        counted[program] = program["spin"](stop)

    threads = [threading.Thread(target=spin, args=(it,)) for it in programs[1::2]]
    for thread in threads:
        thread.start()
    try:
        while not all(it.globals["turns"] for it in programs[1::2]):
            threads[0].join(0.001)
        for turn in range(60):
            place = turn % 3 * 2
            programs[place] = None
            programs[place] = pickle.loads(neighbour)
            assert (programs[place]["f"](turn), programs[place]["f"](1)) == (0, turn)
    finally:
        stop[0] = 1
        for thread in threads:
            thread.join()
    assert counted == {it: it.globals["turns"] for it in programs[1::2]}


def test_reused_memory_starts_as_zeros_and_live_memory_is_kept(generator):
    def scribbler(size):
        text = f"""
            @data = global [{size} x i8] zeroinitializer
            define void @fill(i8 %x) {{ call void @llvm.memset(ptr @data, i8 %x, i64 {size}, i1 false)  ret void }}
            define void @read(ptr %out) {{ call void @llvm.memcpy(ptr %out, ptr @data, i64 {size}, i1 false)  ret void }}"""
        return size, pickle.dumps(build(text, generator))

    def content(size, program):
        program["read"](out := bytearray(size))
        return out

    kinds, draw, live = [scribbler(size) for size in (1, 100, 4000, 4097, 20_000)], random.Random(0), {}
    for _ in range(400):
        mark = draw.randrange(1, 20)
        if mark in live:
            assert content(*live[mark]) == bytes([mark]) * live.pop(mark)[0]
        else:
            size, data = draw.choice(kinds)
            live[mark] = size, pickle.loads(data)
            assert content(*live[mark]) == bytes(size)
            live[mark][1]["fill"](mark)


@pytest.mark.parametrize("align", [2, 128, 4096, 65536])
def test_functions_and_variables_lie_at_their_alignment(generator, align):
    text = f"""
        @before = global i8 1
        @data = global i8 1, align {align}
        @zeros = global i8 0, align {align}
        @fixed = constant i8 1, align {align}
        define void @code() align {align} {{ ret void }}
        @places = global [4 x ptr] [ptr @data, ptr @zeros, ptr @fixed, ptr @code]"""
    data = pickle.dumps(build(text, generator))
    programs = [pickle.loads(data) for _ in range(3)]
    assert [place.value % align for it in programs for place in it.globals["places"]] == [0] * 12


@on_linux
def test_mappings_do_not_grow_with_programs(generator):
    def mappings():
        return len(Path("/proc/self/maps").read_text().splitlines())

    data, before = pickle.dumps(build(COUNTER, generator)), mappings()
    programs = [pickle.loads(data) for _ in range(2000)]
    del programs[::2]
    assert mappings() - before < 100
    assert [it["f"](n) for n, it in enumerate(programs)] == [0] * 1000


@on_linux
def test_no_page_stays_writable_and_executable(generator):
    program = build(adder(1) + "@place = global ptr @f", generator)
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, end = (int(it, 16) for it in line.split()[0].split("-"))
        if start <= program.globals["place"].value < end:
            mode = line.split()[1]
    assert mode == "r-xp"


@on_linux
def test_parent_and_child_never_touch_each_others_programs(generator):
    script = """
        from program_tools import adder, build
        def make(n):
            return build(adder(n) + f"@n = global i64 {n}", sys.argv[1])
        kept, dropped_by = make(1), {"parent": make(2), "child": make(3)}
        pipes = {"parent": os.pipe(), "child": os.pipe()}
        me, other, mark = ("parent", "child", 100) if os.fork() else ("child", "parent", 200)
        del dropped_by[me]
        new = [make(mark + n) for n in range(3)]
        kept.globals["n"] = mark
        os.write(pipes[other][1], b".")
        os.close(pipes[me][1])
        assert os.read(pipes[me][0], 1)
        if me == "parent":
            os.wait()
        print(me, *[(it["f"](0), it.globals["n"]) for it in [kept, dropped_by[other], *new]])"""
    assert run_python(script, generator).splitlines() == [
        "child (1, 200) (2, 2) (200, 200) (201, 201) (202, 202)",
        "parent (1, 100) (3, 3) (100, 100) (101, 101) (102, 102)",
    ]


@on_linux
def test_forking_while_other_threads_load(generator):
    script = """
        import pickle, signal, threading
        text = sys.argv[2] + "define i64 @deep() { %r = call i64 @deep()  %q = sdiv i64 1, %r  ret i64 %q }"
        data, stop = pickle.dumps(irpy.compile(irpy.parse(text), backend=sys.argv[1])), threading.Event()
        def churn():
            while not stop.is_set():
                assert pickle.loads(data)["f"](1) == 0
        threads = [threading.Thread(target=churn) for _ in range(2)]
        for thread in threads:
            thread.start()
        statuses = set()
        while len(statuses) < 60 and not any(status for _, status in statuses):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(pickle.loads(data)["f"](1))
            statuses.add(os.wait())
        stop.set()
        print({status for _, status in statuses})"""
    assert run_python(script, generator, COUNTER, flags=["-Wignore::DeprecationWarning"]) == "{0}"
