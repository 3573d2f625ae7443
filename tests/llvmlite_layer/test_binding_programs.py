"""The layer's `binding`: walking beside llvmlite's, and running code."""

import ctypes
import gc
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import llvmlite.binding
import pytest

import irpy
from irpy.llvmlite import binding as llvm
from irpy.llvmlite import ir

WALKED = """
%S = type { i32, double }
@g = global i32 7
@s = internal constant %S { i32 1, double 2.0 }
declare i32 @e(ptr, ...) nounwind
define zeroext i8 @f(i32 signext %x, double %y) nounwind "a"="b" {
entry:
  %c = icmp slt i32 %x, 5
  br i1 %c, label %t, label %u
t:
  %k = call i32 (ptr, ...) @e(ptr @s, <2 x i8> <i8 1, i8 2>, ptr null)
  %w = fadd double %y, 1.5
  switch i32 %x, label %u [ i32 1, label %v ]
v:
  br label %u
u:
  %h = phi i8 [ 1, %entry ], [ poison, %t ], [ undef, %v ]
  ret i8 %h
}"""
SLOT = "define i32 @f(i32 %x) { %p = alloca i32  store i32 %x, ptr %p  %v = load i32, ptr %p  ret i32 %v }"


def machine(**options):
    return llvm.Target.from_default_triple().create_target_machine(**options)


def engine_of(*texts):
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine())
    for text in texts:
        engine.add_module(llvm.parse_assembly(text))
    return engine


def call(address, *arguments):
    return ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int32] * len(arguments))(address)(*arguments)


def giving(name, number):
    return f"define i32 @{name}() {{ ret i32 {number} }}"


def calling(name, callee):
    return f"declare i32 @{callee}() define i32 @{name}() {{ %r = call i32 @{callee}()  ret i32 %r }}"


def walk(library):
    m = library.parse_assembly(WALKED, library.create_context() if library is llvm else None)

    def facts(value):
        constant = (
            value.get_constant_value() if value.value_kind.name in ("constant_int", "constant_fp") else None
        )
        return value.name, value.value_kind.name, str(value.type), value.type.type_kind.name, constant

    yield m.name, m.source_file, m.triple, [[str(it) for it in ty.elements] for ty in m.struct_types]
    for value in (*m.global_variables, *m.functions):
        yield facts(value), value.linkage.name, bool(value.is_declaration), list(value.attributes)
    for block in m.get_function("f").blocks:
        for instruction in block.instructions:
            yield (
                str(instruction),
                instruction.opcode,
                instruction.block.name,
                list(map(facts, instruction.operands)),
            )


def test_a_walk_sees_what_llvmlites_does():
    assert list(walk(llvm)) == list(walk(llvmlite.binding))


@pytest.mark.parametrize(
    "triple",
    [
        "x86_64-unknown-linux-gnu",
        "arm64-apple-macosx14.0.0",
        "i686-pc-windows-msvc",
        "armv7a-none-linux-gnueabihf",
    ]
    + [
        "wasm32-unknown-wasi",
        "nvptx64-nvidia-cuda",
        "riscv64-unknown-elf",
        "aarch64-unknown-linux-android21",
    ],
)
def test_a_target_is_as_in_llvm(triple):
    llvmlite.binding.initialize_all_targets()
    ours, theirs = (
        (tuple(it.get_triple_parts(triple)), (target := it.Target.from_triple(triple)).name)
        + (str(target.create_target_machine().target_data),)
        for it in (llvm, llvmlite.binding)
    )
    assert ours == theirs


def test_sizes_follow_the_layout():
    pair = ir.LiteralStructType([ir.IntType(8), ir.IntType(64)])
    usual, narrow = machine().target_data, llvm.create_target_data("e-p:32:32")
    assert (pair.get_abi_size(usual), pair.get_element_offset(usual, 1)) == (16, 8)
    assert (pair.get_abi_alignment(narrow), pair.as_pointer().get_abi_size(narrow)) == (4, 4)
    assert usual.get_abi_size(llvm.parse_assembly(WALKED).get_struct_type("S")) == 16


def test_bitcode_goes_both_ways():
    theirs = llvmlite.binding.parse_bitcode(llvm.parse_assembly(giving("f", 3)).as_bitcode())
    assert "ret i32 3" in str(llvm.parse_bitcode(theirs.as_bitcode()))


def test_linking_takes_the_other_module_unless_it_is_preserved():
    m, kept, taken = (llvm.parse_assembly(giving(it, 1)) for it in "abc")
    m.link_in(kept, preserve=True)
    m.link_in(taken)
    assert ([it.name for it in m.functions], kept.closed, taken.closed) == (["a", "b", "c"], False, True)
    with pytest.raises(RuntimeError, match="symbol multiply defined"):
        m.link_in(kept)


def old_pipeline(m):
    manager = llvm.create_module_pass_manager()
    llvm.create_pass_manager_builder().populate(manager)
    assert manager.run(m) is True


def new_pipeline(m):
    builder = llvm.create_pass_builder(machine(), llvm.create_pipeline_tuning_options(3))
    builder.getModulePassManager().run(m, builder)


def function_pipeline(m):
    builder = llvm.create_pass_builder(machine(), llvm.PipelineTuningOptions(speed_level=1))
    for function in m.functions:
        builder.getFunctionPassManager().run(function, builder)


def two_pipelines(m):
    old_pipeline(m)
    new_pipeline(m)


def single_pass(m):
    manager = llvm.create_function_pass_manager(m)
    manager.add_sroa_pass()
    assert [manager.run(m.get_function("f")) for _ in range(2)] == [True, False]


@pytest.mark.parametrize("optimize", [old_pipeline, new_pipeline, function_pipeline, single_pass])
def test_passes_show_in_what_was_looked_at_before(optimize):
    m = llvm.parse_assembly(SLOT)
    function = m.get_function("f")
    optimize(m)
    assert "alloca" not in str(function)


@pytest.mark.parametrize("optimize", [old_pipeline, new_pipeline, function_pipeline, two_pipelines])
def test_the_engine_is_the_only_one_to_optimise(optimize, monkeypatch):
    m = llvm.parse_assembly(SLOT)
    monkeypatch.setattr(irpy, "optimize", lambda *_, **__: pytest.fail("it was optimised twice"))
    optimize(m)
    with llvm.create_mcjit_compiler(m, machine()) as engine:
        assert call(engine.get_function_address("f"), 5) == 5


def test_a_loop_on_run_ends():
    m, manager = llvm.parse_assembly(SLOT), llvm.ModulePassManager()
    llvm.PassManagerBuilder().populate(manager)
    assert [manager.run(m) for _ in range(2)] == [True, False]


def test_what_is_lacking_is_named():
    for lacking, words in [
        (llvm.ModulePassManager().add_lower_switch_pass, "add_lower_switch_pass"),
        (lambda: llvm.set_option("", "--enable-unsafe-fp-math"), "enable-unsafe-fp-math"),
        (lambda: llvm.parse_assembly(WALKED).get_global_variable("g").type.element_type, "element_type"),
        (lambda: llvm.ModulePassManager().run(llvm.parse_assembly(""), "remarks.yaml"), "remarks"),
        (
            lambda: ir.Module().add_global(ir.GlobalVariable(ir.Module(), ir.IntType(8), "g")),
            "another module",
        ),
    ]:
        with pytest.raises(NotImplementedError, match=words) as raised:
            lacking()
        assert isinstance(raised.value, irpy.UnsupportedError)


def test_modules_find_each_other_in_any_order_and_in_circles():
    even = """declare i32 @odd(i32) define i32 @even(i32 %n) { %z = icmp eq i32 %n, 0  br i1 %z, label %a, label %b
      a: ret i32 1  b: %m = sub i32 %n, 1  %r = call i32 @odd(i32 %m)  ret i32 %r }"""
    odd = (
        even.replace("@odd", "@other")
        .replace("@even", "@odd")
        .replace("@other", "@even")
        .replace("ret i32 1", "ret i32 0")
    )
    engine = engine_of(calling("first", "second"), even, giving("second", 2), odd)
    assert [call(engine.get_function_address("first")), call(engine.get_function_address("even"), 7)] == [
        2,
        0,
    ]
    assert engine.get_function_address("absent") == 0


def test_a_later_definition_hides_an_earlier_one():
    engine = engine_of(giving("f", 1), calling("old", "f"))
    engine.finalize_object()
    engine.add_module(second := llvm.parse_assembly(giving("f", 2)))
    engine.finalize_object()
    engine.remove_module(second)
    engine.add_module(
        llvm.parse_assembly("declare i32 @f(i8) define i32 @new() { %r = call i32 @f(i8 0) ret i32 %r }")
    )
    assert [call(engine.get_function_address(it)) for it in ("f", "old", "new")] == [2, 1, 2]


def test_variables_are_shared_with_python_and_other_modules():
    reader = "define i32 @read_{0}() {{ %v = load i32, ptr @{0}  ret i32 %v }}"
    engine = engine_of(
        "@a = global i32 1 @b = weak global i32 2 @c = internal global i32 3" + reader.format("c"),
        "@a = external global i32" + reader.format("a"),
    )
    engine.finalize_object()
    engine.add_module(llvm.parse_assembly("@b = weak global i32 0" + reader.format("b")))
    for name in "abc":
        ctypes.c_int32.from_address(engine.get_global_value_address(name)).value += 10
    assert [call(engine.get_function_address(f"read_{it}")) for it in "abc"] == [11, 12, 13]


def test_symbols_come_from_mappings_added_ones_and_the_process():
    callbacks = [ctypes.CFUNCTYPE(ctypes.c_int32)(lambda number=number: number) for number in (5, 6)]
    llvm.add_symbol("layer_added", ctypes.cast(callbacks[0], ctypes.c_void_p).value)
    engine = engine_of(calling("a", "layer_added"), calling("c", "Py_IsInitialized"))
    engine.add_module(m := llvm.parse_assembly(calling("b", "mapped")))
    engine.add_global_mapping(m.get_function("mapped"), ctypes.cast(callbacks[1], ctypes.c_void_p).value)
    assert [call(engine.get_function_address(it)) for it in "abc"] == [5, 6, 1]
    assert llvm.address_of_symbol("cos") and llvm.address_of_symbol("no such thing") is None
    with pytest.raises(RuntimeError, match="@nowhere"):
        engine_of(calling("a", "nowhere")).finalize_object()


def test_constructors_wait_to_be_asked_for():
    engine = engine_of("""@n = global i32 0
    @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @up, ptr null}]
    @llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @down, ptr null}]
    define internal void @up() { store i32 1, ptr @n  ret void }
    define internal void @down() { store i32 2, ptr @n  ret void }""")
    n, seen = ctypes.c_int32.from_address(engine.get_global_value_address("n")), []
    for step in (engine.finalize_object, engine.run_static_constructors, engine.run_static_destructors):
        step()
        seen.append(n.value)
    assert seen == [0, 1, 2]


def test_structs_go_by_llvms_rule():
    """Each field is an argument of its own, where C would pack these in one register."""
    callback = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int32, ctypes.c_int32)(lambda a, b: a - b)
    llvm.add_symbol("layer_subtract", ctypes.cast(callback, ctypes.c_void_p))
    engine = engine_of("""declare i32 @layer_subtract({i32, i32})
    define i32 @f({i32, i32} %pair) { %r = call i32 @layer_subtract({i32, i32} %pair)  ret i32 %r }""")
    assert call(engine.get_function_address("f"), 9, 2) == 7


def test_a_trap_is_raised_and_the_engine_goes_on():
    m = llvm.parse_assembly("define i32 @f(i32 %x) { %r = sdiv i32 6, %x  ret i32 %r }")
    new_pipeline(m)
    engine = llvm.create_mcjit_compiler(m, machine())
    with pytest.raises(irpy.Trap, match="division by zero"):
        call(engine.get_function_address("f"), 0)
    assert call(engine.get_function_address("f"), 2) == 3


@pytest.mark.skipif(not llvm.get_process_triple().startswith("x86_64"), reason="has x86 assembly")
def test_llvm_takes_what_cranelift_refuses():
    engine = engine_of('define i32 @f() { %r = call i32 asm "movl $$4, $0", "=r"()  ret i32 %r }')
    assert call(engine.get_function_address("f")) == 4
    library = (
        llvm.JITLibraryBuilder().add_native_assembly(".globl g\ng: movl $5, %eax\nret").export_symbol("g")
    )
    tracker = library.link(llvm.create_lljit_compiler(), "assembly")
    assert call(tracker["g"]) == 5
    assert "movl\t$3, %eax" in machine().emit_assembly(llvm.parse_assembly(giving("f", 3)))


def test_the_object_cache_alone_gives_every_symbol():
    saved, first = [], engine_of("@n = global i32 8" + calling("f", "Py_IsInitialized"), calling("g", "f"))
    first.set_object_cache(notify_func=lambda _, data: saved.append(data))
    first.finalize_object()
    second = engine_of("", "")
    second.set_object_cache(getbuffer_func=lambda _: saved.pop())
    assert call(second.get_function_address("g")) == 1
    assert ctypes.c_int32.from_address(second.get_global_value_address("n")).value == 8


def test_an_object_cache_of_format_1_opens():
    engine = engine_of()
    engine.set_object_cache(getbuffer_func=lambda _: Path(__file__).with_name("format1.cache").read_bytes())
    assert call(engine.get_function_address("f")) == 1
    assert ctypes.c_int32.from_address(engine.get_global_value_address("n")).value == 8


@pytest.mark.parametrize(
    "spoil", [lambda _: b"\x7fELF", lambda _: b"", lambda it: it[:-1], lambda it: it + b"\0"]
)
def test_other_bytes_in_the_cache_say_to_delete_it(spoil):
    saved, first, second = [], engine_of(), engine_of()
    first.set_object_cache(lambda _, data: saved.append(data))
    first.finalize_object()
    second.set_object_cache(None, lambda _: spoil(saved[0]))
    with pytest.raises(RuntimeError, match="delete the cache"):
        second.finalize_object()


def test_an_object_is_written_and_loaded(tmp_path):
    content = machine(opt=3).emit_object(llvm.parse_assembly(calling("f", "g")))
    assert any(
        it.is_text() and len(it.data()) == it.size() > 0
        for it in llvm.ObjectFileRef.from_data(content).sections()
    )
    (tmp_path / "f.o").write_bytes(content)
    engine = engine_of(calling("h", "f"), giving("g", 4))
    engine.add_object_file(str(tmp_path / "f.o"))
    assert call(engine.get_function_address("h")) == 4
    with pytest.raises(RuntimeError, match="ELF"):
        llvm.ObjectFileRef.from_data(b"text")


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_c_compiler_links_an_object(tmp_path):
    m = ir.Module()
    main = ir.Function(m, ir.FunctionType(ir.IntType(32), []), "main")
    ir.IRBuilder(main.append_basic_block()).ret(ir.IntType(32)(42))
    (tmp_path / "main.o").write_bytes(machine().emit_object(llvm.parse_assembly(str(m))))
    subprocess.run(["cc", "main.o", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 42


def test_lljit_libraries_live_as_long_as_their_trackers():
    jit, library = llvm.create_lljit_compiler(), llvm.JITLibraryBuilder
    base = library().add_ir(giving("g", 3)).link(jit, "base")
    user = library().add_ir(calling("f", "g")).add_jit_library("base").export_symbol("f").link(jit, "user")
    del base
    assert call(user["f"]) == call(jit.lookup("base", "g")["g"]) == 3
    with pytest.raises(RuntimeError, match="already in use"):
        library().link(jit, "user")
    with pytest.raises(RuntimeError, match="Duplicate definition"):
        library().add_ir(giving("g", 1)).add_ir(giving("g", 2)).link(jit, "twice")
    del user
    gc.collect()
    with pytest.raises(RuntimeError, match="Symbols not found"):
        jit.lookup("base", "g")


def python(script):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_install_takes_the_name_and_leaves_the_llvm_tier():
    script = """
        import sys, irpy
        assert "irpy.llvmlite" not in sys.modules
        import irpy.llvmlite
        irpy.llvmlite.install()
        irpy.llvmlite.install()
        import llvmlite.binding as llvm
        from llvmlite.ir.values import Function
        from llvmlite.binding.targets import get_host_cpu_name
        assert (llvm, Function) == (irpy.llvmlite.binding, irpy.llvmlite.ir.Function)
        print(irpy.compile(irpy.parse("define i8 @f() { ret i8 3 }"), backend="llvm")["f"]())"""
    assert python(script) == "3\n"


def test_install_raises_after_the_real_one():
    assert "already imported" in python("import llvmlite, irpy.llvmlite; irpy.llvmlite.install()")


def test_without_llvm_a_refusal_names_the_extra_and_assembly_is_a_listing(monkeypatch):
    monkeypatch.setattr("irpy._llvm.version", lambda: b"")
    with pytest.raises(RuntimeError, match=r"inline asm.*\[llvm\]"):
        engine_of('define void @f() { call void asm "cpuid", ""()  ret void }').finalize_object()
    listing = machine().emit_assembly(llvm.parse_assembly(calling("f", "g")))
    assert listing.startswith("\t.error") and "\nf:\n" in listing


def test_a_lookup_needs_only_the_modules_of_its_name():
    engine = engine_of(calling("early", "late"), calling("b", "c"), giving("c", 2), giving("c", 3))
    assert call(engine.get_function_address("b")) == 2
    with pytest.raises(RuntimeError, match=r"@late: .*add_symbol") as raised:
        engine.get_function_address("early")
    assert "symbols=" not in str(raised.value)
    engine.add_module(llvm.parse_assembly(giving("late", 7)))
    assert call(engine.get_function_address("early")) == 7


WEAK = "define weak i32 @f() { ret i32 2 } define i32 @g() { %r = call i32 @f()  ret i32 %r }"


def test_a_weak_function_gives_way_to_an_earlier_one():
    engine = engine_of(giving("f", 1))
    engine.finalize_object()
    engine.add_module(llvm.parse_assembly(WEAK))
    assert [call(engine.get_function_address(it)) for it in "gf"] == [1, 1]
    builder = llvm.JITLibraryBuilder().add_ir(giving("f", 1)).add_ir(WEAK).export_symbol("g")
    tracker = builder.link(llvm.create_lljit_compiler(), "both")
    assert call(tracker["g"]) == 1


def test_a_maths_intrinsic_calls_the_programs_own_function():
    engine = engine_of(
        "define double @exp(double %x) { ret double 42.0 }",
        """define i32 @f(i32 %n) { %x = sitofp i32 %n to double  %y = call double @llvm.exp.f64(double %x)
          %r = fptosi double %y to i32  ret i32 %r }""",
    )
    engine.finalize_object()
    assert call(engine.get_function_address("f"), 1) == 42


def test_a_library_exports_from_the_process_once_it_has_added_it():
    jit, builder = llvm.create_lljit_compiler(), llvm.JITLibraryBuilder().export_symbol("abs")
    with pytest.raises(RuntimeError, match="Symbols not found"):
        builder.link(jit, "without")
    assert call(builder.add_current_process().link(jit, "with")["abs"], -3) == 3


def test_a_caches_bytes_load_as_an_object_file():
    saved, first, second = [], engine_of(giving("f", 3)), engine_of()
    first.set_object_cache(lambda _, data: saved.append(data))
    first.finalize_object()
    second.add_object_file(llvm.ObjectFileRef.from_data(saved[1]))
    builder = llvm.JITLibraryBuilder().add_object_img(saved[1]).export_symbol("f")
    tracker = builder.link(llvm.create_lljit_compiler(), "cached")
    assert call(second.get_function_address("f")) == call(tracker["f"]) == 3
    for spoilt in (b"text", saved[1][:-1]):
        with pytest.raises(RuntimeError, match="delete the cache"):
            second.add_object_file(llvm.ObjectFileRef.from_data(spoilt))


def after(library, text, step=None, level=0):
    library.initialize_native_target()
    m = library.parse_assembly(text)
    builder = library.create_pass_builder(
        library.Target.from_default_triple().create_target_machine(),
        library.create_pipeline_tuning_options(level),
    )
    manager = library.create_new_module_pass_manager() if step else builder.getModulePassManager()
    if step:
        getattr(manager, step)()
    manager.run(m, builder)
    return m


INLINED = """
define internal i32 @outer() alwaysinline { %r = call i32 @inner()  ret i32 %r }
define i32 @inner() alwaysinline { ret i32 1 }
define i32 @plain() { ret i32 2 }
define weak i32 @weak() alwaysinline { ret i32 3 }
define i32 @again() alwaysinline { %r = call i32 @again()  ret i32 %r }
define i32 @varying(...) alwaysinline { %p = alloca ptr  call void @llvm.va_start.p0(ptr %p)  ret i32 4 }
define i32 @f() {
  call i32 @outer()  call i32 @plain()  call i32 @plain() alwaysinline  call i32 @inner() noinline
  call i32 @again()  call i32 (...) @varying()
  ret i32 0
}
define i32 @tail(i32 %n) { %z = icmp eq i32 %n, 0  br i1 %z, label %a, label %b
  a: ret i32 1  b: %m = sub i32 %n, 1  %r = call i32 @tail(i32 %m)  ret i32 %r }"""


@pytest.mark.parametrize("step", ["add_always_inliner_pass", "add_tail_call_elimination_pass", None])
def test_a_pass_leaves_the_calls_that_llvms_does(step):
    def calls(library):
        start = INLINED.index("define i32 @tail") if step == "add_tail_call_elimination_pass" else 0
        m = after(library, INLINED[start:], step)
        code = {f.name: [it for block in f.blocks for it in block.instructions] for f in m.functions}
        return {
            name: [[*it.operands][-1].name for it in body if it.opcode == "call"]
            for name, body in code.items()
        }

    assert calls(llvm) == calls(llvmlite.binding)


@pytest.mark.parametrize("level", range(4))
def test_each_pipeline_heeds_alwaysinline(level):
    text = "define internal i32 @g() alwaysinline { ret i32 1 } define i32 @f() { %r = call i32 @g()  ret i32 %r }"
    for library in (llvm, llvmlite.binding):
        assert [it.name for it in after(library, text, level=level).functions] == ["f"]


SYMBOLS = """
@llvm.used = appending global [3 x ptr] [ptr @used, ptr @named, ptr addrspacecast (ptr addrspace(1) @far to ptr)]
@llvm.compiler.used = appending global [2 x ptr] [ptr @half_used, ptr @half_named]
@used = global i8 1  @half_used = global i8 1  @plain = hidden global i8 1  @far = addrspace(1) global i8 1
@named = internal global i8 1  @half_named = internal global i8 1  @nameless = internal global i8 1
@exported = dllexport global i8 1  @copy = available_externally global i8 1
@filled = externally_initialized global i8 1  @absent = external global i8
define weak i32 @main() { ret i32 0 }"""


@pytest.mark.parametrize(
    "step", ["add_internalize_pass", "add_strip_symbols_pass", "add_strip_non_debug_symbols_pass"]
)
def test_a_pass_leaves_the_symbols_that_llvms_does(step):
    ours, theirs = (
        [(it.name, it.linkage.name) for it in (*m.global_variables, *m.functions)]
        for m in (after(library, SYMBOLS, step) for library in (llvm, llvmlite.binding))
    )
    assert ours == theirs


def test_debug_info_is_not_left_in_by_a_pass_that_should_strip_it():
    text = (Path(__file__).parents[1] / "text/debug_info.ll").read_text()
    with pytest.raises(irpy.UnsupportedError, match="strip debug info"):
        after(llvm, text, "add_strip_symbols_pass")


@pytest.mark.parametrize("options", [{"features": "+avx2,-sse4.1"}, {"cpu": "x86-64"}, {"cpu": "core2"}])
def test_an_object_keeps_to_the_processor_that_was_asked_for(options):
    target = llvm.Target.from_triple("x86_64-unknown-linux-gnu")
    m = llvm.parse_assembly(
        "define double @f(double %x) { %r = call double @llvm.floor.f64(double %x)  ret double %r }"
    )
    roundsd = bytes.fromhex("660f3a0b")
    assert roundsd in target.create_target_machine(cpu="x86-64-v2").emit_object(m)
    assert roundsd not in target.create_target_machine(**options).emit_object(m)


def test_assembly_has_the_syntax_that_was_asked_for():
    x86 = llvm.Target.from_triple("x86_64-unknown-linux-gnu").create_target_machine()
    for syntax, line in (("intel", "mov\teax, 3"), ("att", "movl\t$3, %eax")):
        llvm.set_option("", f"--x86-asm-syntax={syntax}")
        assert line in x86.emit_assembly(llvm.parse_assembly(giving("f", 3)))


def test_a_waiting_pipeline_does_not_see_a_later_linkage():
    m = llvm.parse_assembly(giving("f", 1))
    function = m.get_function("f")
    new_pipeline(m)
    function.linkage = "internal"
    assert [it.name for it in m.functions] == ["f"]


@pytest.mark.parametrize("word", ["readnone", "readonly", "writeonly", "argmemonly"])
def test_an_old_attribute_is_added_as_llvm_reads_it(word):
    ours = llvm.parse_assembly("declare void @f() nounwind")
    ours.get_function("f").add_function_attribute(word)
    theirs = llvmlite.binding.parse_assembly(f"declare void @f() nounwind {word}")
    assert {*b" ".join(ours.get_function("f").attributes).split()} == {
        *b" ".join(theirs.get_function("f").attributes).split()
    }
