"""LLVM works in a process of its own, which comes and goes as it is needed."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from program_tools import PATIENCE, adder, build, on_linux, python_command, run_python, wait_until

import irpy
from irpy._llvm import client

pytestmark = on_linux

ABORTS = "define i200 @f(double %x) { %r = call i200 @llvm.fptosi.sat.i200.f64(double %x)  ret i200 %r }"


def assert_llvm_works():
    assert build(adder(1), "llvm")["f"](1) == 2


def worker_id():
    assert_llvm_works()
    (worker,) = client._workers
    return worker._process.pid


def has_ended(process_id):
    try:
        return "State:\tZ" in Path(f"/proc/{process_id}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


class Stall:
    """A module that keeps LLVM busy, as its assembly includes a pipe into which nothing is written."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path, self.text, self.writer = path, f'module asm ".include \\22{path}\\22"', None

    def wait_for_llvm(self):
        def has_a_reader():
            try:
                self.writer = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
            except OSError:
                return False
            return True

        wait_until(has_a_reader)


@pytest.fixture
def stall(tmp_path):
    stall = Stall(tmp_path / "pipe")
    yield stall
    if stall.writer is not None:
        os.close(stall.writer)


def test_an_abort_raises_with_llvms_message(tmp_path):
    with pytest.raises(irpy.UnsupportedError, match="(?s)Abort.*fp-to-xint"):
        build(ABORTS, "llvm")
    with pytest.raises(irpy.UnsupportedError, match="fp-to-xint"):
        irpy.emit_object(irpy.parse(ABORTS), tmp_path / "f.o", backend="llvm")
    assert not list(tmp_path.iterdir())
    assert_llvm_works()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('define void @f() { call void asm sideeffect "frobnicate", ""()  ret void }', "frobnicate"),
        ('module asm ".frobnicate"', "frobnicate"),
        ('define i32 @f() { %r = call i32 asm "", "={nowhere}"()  ret i32 %r }', "nowhere"),
    ],
)
def test_bad_assembly_raises(text, words, capfd):
    with pytest.raises(irpy.UnsupportedError, match=words):
        build(text, "llvm")
    assert capfd.readouterr() == ("", "")


def test_one_worker_serves_many_threads_and_outlives_its_starter():
    client._stop_idle()
    with ThreadPoolExecutor(1) as starter:
        first = starter.submit(worker_id).result(PATIENCE)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: build(adder(n), "llvm")["f"](0), range(12))) == list(range(12))
    assert worker_id() == first


def test_a_worker_that_was_killed_while_idle_is_replaced():
    first = worker_id()
    os.kill(first, signal.SIGKILL)
    assert worker_id() != first


def test_a_worker_that_is_killed_while_busy_raises(stall):
    first = worker_id()
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(build, stall.text, "llvm")
        stall.wait_for_llvm()
        os.kill(first, signal.SIGKILL)
        with pytest.raises(irpy.UnsupportedError, match="Killed"):
            outcome.result(PATIENCE)
    assert_llvm_works()


def test_a_worker_is_replaced_after_many_tasks(monkeypatch):
    first = worker_id()
    with monkeypatch.context() as patch:
        patch.setattr(client, "_TASKS_PER_WORKER", 1)
        assert_llvm_works()
    assert has_ended(first) and not client._workers


def test_ctrl_c_stops_llvm(stall):
    def interrupt():
        stall.wait_for_llvm()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    first, usual = worker_id(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
            pool.submit(interrupt)
            build(stall.text, "llvm")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert has_ended(first)
    assert_llvm_works()


@pytest.mark.parametrize("is_busy", [False, True])
def test_the_worker_ends_with_a_parent_that_is_killed(stall, is_busy):
    script = """
        irpy.compile(irpy.parse(""), backend="llvm")
        print(irpy._llvm.client._idle[0]._process.pid, flush=True)
        irpy.compile(irpy.parse(sys.argv[1]), backend="llvm")
        sys.stdin.read()"""
    command = python_command(script, stall.text if is_busy else "")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        if is_busy:
            stall.wait_for_llvm()
        assert not has_ended(worker)
        parent.kill()
    wait_until(lambda: has_ended(worker))


def test_a_child_forked_while_llvm_is_busy_starts_its_own_worker(stall):
    script = """
        import threading
        from program_tools import adder, build
        thread = threading.Thread(target=lambda: print("parent", build(sys.argv[1] + adder(1), "llvm")["f"](0)))
        thread.start()
        with open(sys.argv[2], "w"):
            if os.fork() == 0:
                print("child", build(adder(2), "llvm")["f"](0))
                sys.exit()
            os.wait()
        thread.join()"""
    printed = run_python(script, stall.text, stall.path, flags=["-Wignore::DeprecationWarning"])
    assert printed == "child 2\nparent 1"


def test_a_pools_daemonic_workers_start_their_own():
    script = """
        import multiprocessing
        from program_tools import adder, build
        build("", "llvm")
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(pool.apply(build, (adder(1), "llvm"))["f"](1))
        print(build(adder(2), "llvm")["f"](1))"""
    assert run_python(script) == "2\n2\n3"


def test_a_script_without_a_guard_runs_once_quietly_and_without_llvmlite(tmp_path):
    (tmp_path / "script.py").write_text(f"""
import sys, irpy
print("started")
try:
    irpy.compile(irpy.parse({ABORTS!r}), backend="llvm")
except irpy.UnsupportedError:
    module = irpy.parse("declare void @g()  define void @f() {{ call void @g()  ret void }}")
f = irpy.compile(module, backend="llvm", symbols={{"g": lambda: None}}, cache=sys.argv[1])["f"]
irpy.emit_object(module, sys.argv[1] + "/f.o", backend="llvm")
print(f(), "ret" in f.assembly, [name for name in sys.modules if "llvmlite" in name])""")
    command = [sys.executable, "-Werror", "-Xdev", tmp_path / "script.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\nNone True []\n", "")


def test_a_parent_with_closed_streams_or_that_ignores_its_children():
    script = f"""
        import signal
        from program_tools import adder, build
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        out = os.dup(1)
        os.closerange(0, 3)
        try:
            build({ABORTS!r}, "llvm")
        except irpy.UnsupportedError as error:
            os.write(out, b"%d %d" % ("fp-to-xint" in str(error), build(adder(1), "llvm")["f"](1)))"""
    assert run_python(script) == "1 2"


def test_an_llvmlite_that_cannot_be_imported_names_the_extra(tmp_path, monkeypatch):
    (tmp_path / "llvmlite").mkdir()
    (tmp_path / "llvmlite" / "__init__.py").write_text("raise OSError('no shared library')")
    client._stop_idle()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(irpy.MissingExtraError, match=r"\[llvm\]") as caught:
        build(adder(1), "llvm")
    assert "no shared library" in str(caught.value)


def test_what_python_prints_at_start_up_does_not_disturb_the_worker(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome to this machine', flush=True)")
    script = """
        import signal
        from program_tools import adder, build
        signal.alarm(30)
        os.environ["PYTHONPATH"] = sys.argv[1]
        print(build(adder(1), "llvm")["f"](1))"""
    assert run_python(script, tmp_path) == "2"
