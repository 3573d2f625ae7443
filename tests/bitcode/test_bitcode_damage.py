"""Bitcode that is cut, damaged, or of another age is refused by name, and leaves the context as it was.

`IRPY_MUTATIONS=100000` makes the seeded mutations a long check.
"""

import os
import random
from pathlib import Path

import pytest
from bitstream import (
    CONSTANTS,
    FUNCTION,
    GROUPS,
    IDENTIFICATION,
    METADATA,
    MODULE,
    TYPES,
    Block,
    Record,
    put_together,
    take_apart,
)

import irpy

HERE = Path(__file__).parent
MUTATIONS = int(os.environ.get("IRPY_MUTATIONS", 600))
SMALL = """@g = global i64 add (i64 ptrtoint (ptr @f to i64), i64 1)
define i32 @f(i32 %x) nounwind {
  %y = add i32 %x, 1
  ret i32 %y
}
!named = !{!0}
!0 = !{!"text"}
"""


def seeds():
    texts = [
        HERE / "rare_forms.ll",
        HERE.parent / "editing/everything.ll",
        *sorted(HERE.parent.glob("text/*.ll")),
    ]
    samples = [path.read_bytes() for path in sorted(HERE.glob("samples/*.bc"))]
    return samples + [irpy.load(path).bitcode() for path in texts]


def changed(change):
    file = take_apart(irpy.parse(SMALL).bitcode())
    change(file)
    return put_together(file)


def set_operand(kind, code, index, number):
    return lambda file: file.block(kind).record(code).operands.__setitem__(index, number)


def set_producer(name):
    return set_operand(IDENTIFICATION, 1, slice(None), list(name))


def test_the_helper_keeps_a_module():
    for data in seeds():
        assert str(irpy.parse(put_together(take_apart(data)))) == str(irpy.parse(data))


@pytest.mark.parametrize("name", ["llvm7", "clang14-cpp-wrapped"])
def test_a_file_that_is_cut_anywhere_says_so(name):
    data = (HERE / f"samples/{name}.bc").read_bytes()
    # LLVM 7 puts nothing after the table of names, and the wrapper pads to 16 bytes.
    for length in range(4, len(data) - 16, 3):
        with pytest.raises(irpy.ParseError, match=r"^cut\.bc: error: this bitcode is cut short"):
            irpy.parse(data[:length], name="cut.bc")


def test_an_error_names_the_producer_and_has_no_line():
    with pytest.raises(irpy.ParseError, match=r"cut short.*\(written by LLVM8\.0\.") as caught:
        irpy.parse((HERE / "samples/clang8-c.bc").read_bytes()[:1000])
    assert (caught.value.line, caught.value.column) == (0, 0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: setattr(file, "entries", [file.block(MODULE)]), "too old.* LLVM 7 to 22"),
        (set_producer(b"LLVM23.0.0git"), r"too new.* LLVM 7 to 22.*\(written by LLVM23\.0\.0git\)"),
        (set_operand(IDENTIFICATION, 2, 0, 1), "too new"),
        (set_operand(MODULE, 1, 0, 1), "too old"),
        (lambda file: file.entries.insert(1, file.block(MODULE)), "holds 2 modules"),
        (lambda file: file.block(FUNCTION).entries.append(Record(99, [])), "in @f: .* no block"),
        (lambda file: file.block(FUNCTION).entries.insert(1, Record(99, [])), "in @f: .* the code 99"),
        (lambda file: file.block(MODULE).record(8).operands.append(1), "longer than any of its kind"),
        (set_operand(GROUPS, 3, 3, 200), "no attribute has the number 200"),
        (set_operand(FUNCTION, 2, 1, 4), "in @f: add: expected operands of one type"),
        (set_operand(CONSTANTS, 10, 1, 2), "none may hold itself"),
        # Counts that would ask for terabytes.
        (set_operand(FUNCTION, 1, 0, 1 << 40), "cannot have 1099511627776 blocks"),
        (set_operand(METADATA, 35, 0, 1 << 40), "strings has too few lengths"),
        (set_operand(METADATA, 3, 0, 1 << 40), "no metadata has the number"),
        (set_operand(MODULE, 8, 1, 1 << 40), "outside the table of names"),
        (set_operand(GROUPS, 3, 1, 1 << 40), "at most 64 MiB"),
    ],
)
def test_an_error_names_its_cause_and_leaves_the_context(ctx, change, cause):
    before = ctx.stats()
    with pytest.raises(irpy.ParseError, match=cause):
        irpy.parse(changed(change), context=ctx)
    assert ctx.stats() == before


def test_debug_information_from_before_llvm_7_is_too_old():
    file = take_apart((HERE / "samples/llvm7.bc").read_bytes())
    set_producer(b"LLVM6.0.1")(file)
    with pytest.raises(irpy.ParseError, match=r"too old.* LLVM 7 to 22.*\(written by LLVM6\.0\.1\)"):
        irpy.parse(put_together(file))


def test_a_vendors_own_version_and_a_wrong_count_of_types_do_no_harm():
    for change in (set_producer(b"APPLE_1_1500.3.9.4_0"), set_operand(TYPES, 1, 0, 1 << 40)):
        assert str(irpy.parse(changed(change))) == str(irpy.parse(SMALL))


def test_files_that_are_joined_are_not_taken_for_the_first():
    with pytest.raises(irpy.ParseError, match="several files"):
        irpy.parse(2 * irpy.parse(SMALL).bitcode())


def test_a_few_bits_cannot_ask_for_a_megabyte_again_and_again():
    file = take_apart(irpy.parse("@g = global i8388608 1").bitcode())
    file.block(CONSTANTS).entries += [Record(4, [2 * number + 1]) for number in range(1, 5000)]
    with pytest.raises(irpy.ParseError, match="at most 64 MiB"):
        irpy.parse(put_together(file))


def check_any(data):
    """Returns whether it was read."""
    ctx = irpy.Context()
    before = ctx.stats()
    try:
        m = irpy.parse(data, context=ctx)
    except irpy.ParseError:
        assert ctx.stats() == before
        return False
    ctx._check_invariants()
    text = str(m)
    try:
        m.verify(debug_info=True)
    except irpy.VerificationError:
        return True
    # A program keeps its module as text.
    irpy.parse(text).verify()
    irpy.parse(m.bitcode()).verify()
    return True


def mutate(rng, file):
    """Changes a record, and returns the block's entries as they were."""
    kinds = {}
    for block in file.blocks():
        for index, entry in enumerate(block.entries):
            if isinstance(entry, Record):
                kinds.setdefault((block.kind, entry.code), []).append((block, index))
    block, index = rng.choice(rng.choice(list(kinds.values())))
    old, record = list(block.entries), block.entries[index]
    code, operands = record.code, list(record.operands)
    at, step = rng.randrange(len(operands) or 1), rng.random()
    if step < 0.75 and operands:
        near = [
            max(0, operands[at] + rng.randint(-3, 3)),
            operands[at] ^ 1 << rng.randrange(8),
            rng.randrange(40),
        ]
        operands[at] = rng.choice([*near, *near, 0, 2**32 - rng.randint(1, 4), 2**64 - 1]) % 2**64
    elif step < 0.85:
        operands[at:] = [rng.randrange(9)] * rng.randrange(3)
    elif step < 0.93:
        code = rng.randrange(67)
    else:
        block.entries.insert(rng.randrange(len(old)), rng.choice([record, Block(rng.randrange(27))]))
        return block, old
    block.entries[index] = Record(code, operands, record.blob)
    return block, old


def test_changed_records_are_read_or_refused():
    rng, files, read = random.Random(1), [take_apart(data) for data in seeds()], 0
    for _ in range(MUTATIONS):
        file = rng.choice(files)
        block, old = mutate(rng, file)
        read += check_any(put_together(file))
        block.entries = old
    assert 0.2 < read / MUTATIONS < 0.8


def test_changed_bits_are_read_or_refused():
    rng, files, read = random.Random(2), seeds(), 0
    for _ in range(MUTATIONS):
        data = bytearray(rng.choice(files))
        for _ in range(rng.randint(1, 2)):
            data[rng.randrange(4, len(data))] ^= 1 << rng.randrange(8)
        read += check_any(bytes(data))
    assert 0.05 < read / MUTATIONS < 0.8
