"""Dynamic `alloca`s where frames do not simply return: in signal handlers, and on a coroutine's stack."""

import platform
import shutil
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.skipif(platform.system() != "Linux" or not shutil.which("clang-22"), reason="needs clang-22"),
    pytest.mark.parametrize("backend", ["cranelift", "llvm"]),
]

COMMON = """
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>
volatile int hits, wrong;
sigjmp_buf landing;
__attribute__((noinline)) void work(int size, char mark, int depth, int jumps) {
  volatile char array[size];
  array[0] = array[size - 1] = mark;
  if (depth) work(size + 9000, mark + 1, depth - 1, jumps);
  else if (jumps) siglongjmp(landing, 1);
  wrong |= array[0] != mark || array[size - 1] != mark;
}
void set_timer(int interval) { setitimer(ITIMER_REAL, &(struct itimerval){{0, interval}, {0, 100}}, 0); }
long mapped_pages(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  fscanf(file, "%ld", &pages);
  fclose(file);
  return pages;
}
void jump_often(void) {
  long before = mapped_pages();
  sigsetjmp(landing, 0);
  if (hits++ < 200) work(10 << 20, 1, 3, 1);
  wrong |= mapped_pages() - before > (200 << 20) / 4096;
}
"""

PROGRAMS = {
    "in a handler": """
      void handle(int number) { work(40, 50, 2, 0); hits++; }
      int main(void) {
        signal(SIGALRM, handle);
        for (set_timer(100); hits < 1000;) { work(40, 1, hits % 3, 0); free(malloc(5000)); }
        signal(SIGALRM, SIG_IGN);
        return wrong;
      }""",
    "on a stack for signals": """
      void handle(int number) { work(40, 50, 2, 0); hits++; }
      int main(void) {
        char stack[30000];
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
        for (set_timer(100); hits < 1000;) work(40, 1, hits % 3, 0);
        signal(SIGALRM, SIG_IGN);
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, 0);
        return wrong;
      }""",
    "a jump out of a handler": """
      void handle(int number) { work(40, 50, 1, 1); }
      int main(void) {
        signal(SIGALRM, handle);
        sigsetjmp(landing, 1);
        if (hits++ < 1000) for (set_timer(0);;) work(40, 1, hits % 3, 0);
        return wrong;
      }""",
    "jumps leak nothing": "int main(void) { jump_often(); return wrong; }",
    "jumps in a coroutine leak nothing": """
      int main(void) {
        static ucontext_t outer, inner;
        getcontext(&inner);
        inner.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
        inner.uc_link = &outer;
        makecontext(&inner, jump_often, 0);
        swapcontext(&outer, &inner);
        return wrong;
      }""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_frame_keeps_its_own(name, backend, tmp_path):
    module = tmp_path / "program.ll"
    translate = ["clang-22", "-w", "-O1", "-S", "-emit-llvm", "-xc", "-", "-o", module]
    subprocess.run(translate, input=COMMON + PROGRAMS[name], text=True, check=True)
    command = [sys.executable, "-m", "irpy", "run", module, "--backend", backend]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
