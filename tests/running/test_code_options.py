"""What a C compiler's options ask of the code is honoured, or refused by name."""

import re
import shutil
import subprocess

import pytest

import irpy

pytestmark = pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")

SOURCE = "int call(int (*f)(int *)) { int a[9]; return f(a); }"
GUARD = "-fstack-protector-all -mstack-protector-guard"
DROPPED = [
    ("x86_64", "-fcf-protection=branch", "cf-protection-branch"),
    ("x86_64", "-fcf-protection=return", "cf-protection-return"),
    ("x86_64", "-mretpoline", "+retpoline"),
    ("x86_64", "-mharden-sls=all", "+harden-sls"),
    ("x86_64", "-mlvi-hardening", "+lvi"),
    ("x86_64", "-mno-sse", "-sse"),
    ("x86_64", "-mcmodel=large", "Code Model"),
    ("x86_64", "-mstack-alignment=64", "override-stack-alignment"),
    ("x86_64", f"{GUARD}=global", "stack-protector-guard"),
    ("x86_64", f"{GUARD}-reg=gs", "stack-protector-guard-reg"),
    ("x86_64", f"{GUARD}-offset=8", "stack-protector-guard-offset"),
    ("aarch64", "-ffixed-x20", "+reserve-x20"),
    ("aarch64", "-mstrict-align", "+strict-align"),
]
HONOURED = [
    ("x86_64", f"-mcmodel=small {GUARD}=tls -mstack-protector-guard-reg=fs"),
    ("x86_64", "-fno-stack-protector -mstack-protector-guard=global"),
    ("aarch64", f"-ffixed-x18 {GUARD}=global"),
]


def output(*command, stdin=None):
    return subprocess.run(command, input=stdin, text=True, stdout=subprocess.PIPE, check=True).stdout


def translate(source, *flags):
    return output(
        "clang-22",
        *flags,
        "-S",
        "-emit-llvm",
        "-xc++" if "template" in source else "-xc",
        "-",
        "-o-",
        stdin=source,
    )


@pytest.mark.parametrize(("target", "flags", "name"), DROPPED)
def test_cranelift_refuses_what_it_would_drop(target, flags, name, tmp_path):
    module = irpy.parse(translate(SOURCE, f"--target={target}-linux-gnu", *flags.split()))
    with pytest.raises(irpy.UnsupportedError, match=f'{re.escape(name)}.*backend="llvm"'):
        irpy.emit_object(module, tmp_path / "own.o")


@pytest.mark.parametrize(("target", "flags"), HONOURED)
def test_cranelift_takes_what_it_does_anyway(target, flags, tmp_path):
    module = irpy.parse(translate(SOURCE, f"--target={target}-linux-gnu", *flags.split()))
    irpy.emit_object(module, tmp_path / "own.o")
    assert "T call" in output("llvm-nm-22", tmp_path / "own.o")


@pytest.mark.parametrize(("key", "value"), [("cf-protection-branch", 1), ("Code Model", 4)])
def test_a_program_does_without_what_only_a_linker_needs(key, value):
    flag = f'!llvm.module.flags = !{{!0}}  !0 = !{{i32 1, !"{key}", i32 {value}}}'
    assert irpy.compile(irpy.parse("define i32 @f() { ret i32 7 }" + flag))["f"]() == 7


STARTUP = """
extern "C" int puts(const char *);
template <int> struct Once { static inline int value = puts("once"); };
int *use = &Once<0>::value;
#define SAY(when, name) __attribute__((when)) static void name() { puts(#name); }
SAY(constructor, a) SAY(constructor, b) SAY(constructor(300), c) SAY(constructor(200), d)
SAY(destructor, e) SAY(destructor, f) SAY(destructor(300), g) SAY(destructor(200), h)
int main() { puts("main"); }
"""


@pytest.mark.parametrize("target", ["x86_64", "aarch64", "riscv64", "i686", "armv7", "mips", "powerpc64le"])
def test_llvm_puts_constructors_where_llc_does(target, tmp_path):
    def sections(path):
        rows = re.findall(
            r"\] (\.(?:init|fini|ctors|dtors)\S*) +(\w+) +\w+ \w+ (\w+) \w+ +(\w+)",
            output("llvm-readelf-22", "-SW", path),
        )
        return sorted(rows)

    text = translate(STARTUP, f"--target={target}-linux-gnu", "-fPIC")
    output("llc-22", "-relocation-model=pic", "-filetype=obj", "-o", tmp_path / "llc.o", stdin=text)
    irpy.emit_object(irpy.parse(text), tmp_path / "own.o", backend="llvm")
    assert sections(tmp_path / "own.o") == sections(tmp_path / "llc.o") != []


@pytest.mark.skipif(not shutil.which("ld.lld-22"), reason="needs lld-22")
def test_lld_runs_llvms_constructors_in_order(tmp_path):
    text = translate(STARTUP, "-fPIC")
    output("llc-22", "-relocation-model=pic", "-filetype=obj", "-o", tmp_path / "llc.o", stdin=text)
    irpy.emit_object(irpy.parse(text), tmp_path / "own.o", backend="llvm")
    for name in ("llc", "own"):
        output("clang++-22", "-fuse-ld=lld", tmp_path / f"{name}.o", "-o", tmp_path / name)
    assert output(tmp_path / "own") == output(tmp_path / "llc")


@pytest.mark.parametrize("model", ["small", "medium", "large"])
def test_llvm_follows_the_code_model(model, tmp_path):
    source = "static int far[1 << 20]; int *get(void) { return far; }"
    text = translate(source, "--target=x86_64-linux-gnu", "-fPIC", "-O1", f"-mcmodel={model}")
    output("llc-22", "-relocation-model=pic", "-filetype=obj", "-o", tmp_path / "llc.o", stdin=text)
    irpy.emit_object(irpy.parse(text), tmp_path / "own.o", backend="llvm")
    own, llc = (
        re.findall(r"R_X86\w+", output("llvm-readelf-22", "-r", tmp_path / it)) for it in ("own.o", "llc.o")
    )
    assert own == llc
