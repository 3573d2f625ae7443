"""Takes bitcode apart into blocks and records, and puts it together again, so that tests can change single numbers."""

from dataclasses import dataclass, field

CHAR6 = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
LITERAL, FIXED, VARIABLE, ARRAY, CHARACTER, BLOB = range(6)
INFO, MODULE, GROUPS, CONSTANTS, FUNCTION, IDENTIFICATION, METADATA, TYPES = 0, 8, 10, 11, 12, 13, 15, 17


@dataclass
class Record:
    code: int
    operands: list
    blob: bytes | None = None


@dataclass
class Block:
    kind: int
    entries: list = field(default_factory=list)

    def blocks(self):
        """It and all that it holds."""
        yield self
        for entry in self.entries:
            if isinstance(entry, Block):
                yield from entry.blocks()

    def block(self, kind):
        return next(block for block in self.blocks() if block.kind == kind)

    def record(self, code):
        return next(entry for entry in self.entries if isinstance(entry, Record) and entry.code == code)


class _Reader:
    def __init__(self, data):
        self.data, self.at, self.shared = data, 32, {}

    def fixed(self, width):
        word = int.from_bytes(self.data[self.at // 8 : self.at // 8 + 8], "little") >> self.at % 8
        self.at += width
        return word % (1 << width)

    def variable(self, width):
        more, low = divmod(self.fixed(width), 1 << width - 1)
        return low | (self.variable(width) << width - 1 if more else 0)

    def align(self):
        self.at += -self.at % 32

    def packing(self):
        if self.fixed(1):
            return LITERAL, self.variable(8)
        kind = self.fixed(3)
        return kind, self.variable(5) if kind in (FIXED, VARIABLE) else None

    def scalar(self, kind, number):
        if kind == CHARACTER:
            return CHAR6[self.fixed(6)]
        return number if kind == LITERAL else self.fixed(number) if kind == FIXED else self.variable(number)

    def record(self, abbreviation):
        numbers, blob, packings = [], None, iter(abbreviation)
        for kind, number in packings:
            if kind == ARRAY:
                element = next(packings)
                numbers += [self.scalar(*element) for _ in range(self.variable(6))]
            elif kind == BLOB:
                length = self.variable(6)
                self.align()
                blob = self.data[self.at // 8 :][:length]
                self.at += 8 * length
                self.align()
            else:
                numbers.append(self.scalar(kind, number))
        return Record(numbers[0], numbers[1:], blob)

    def block(self):
        block, width = Block(self.variable(8)), self.variable(4)
        self.align()
        self.fixed(32)
        abbreviations = [[(VARIABLE, 6), (ARRAY, None), (VARIABLE, 6)], *self.shared.get(block.kind, [])]
        while entry := self.fixed(width):
            if entry == 1:
                block.entries.append(self.block())
            elif entry == 2:
                described = block.entries[-1].operands[0] if block.kind == INFO else None
                owner = abbreviations if described is None else self.shared.setdefault(described, [])
                owner.append([self.packing() for _ in range(self.variable(5))])
            else:
                block.entries.append(self.record(abbreviations[entry - 3]))
        self.align()
        return block


def take_apart(data):
    """A block of no kind that holds the file's own."""
    if not data.startswith(b"BC"):
        data = data[20:][: int.from_bytes(data[12:16], "little")]
    reader, file = _Reader(data), Block(-1)
    while reader.fixed(2) == 1:
        file.entries.append(reader.block())
    return file


def _fixed(number, width):
    return f"{number:0{width}b}"[::-1]


def _variable(number, width):
    rest, low = divmod(number, 1 << width - 1)
    return _fixed(low, width - 1) + ("1" + _variable(rest, width) if rest else "0")


_SMALL = [_variable(number, 6) for number in range(1024)]


# The bits that define an abbreviation, to stand among a block's entries.
EMPTY_ARRAY = (
    _fixed(2, 8)
    + _variable(3, 5)
    + "1"
    + _variable(1, 8)
    + _fixed(ARRAY << 1, 4)
    + _fixed(FIXED << 1, 4)
    + _variable(0, 5)
)


def _numbers(numbers):
    return "".join([_SMALL[number] if number < 1024 else _variable(number, 6) for number in numbers])


def _padded(bits):
    return bits + "0" * (-len(bits) % 32)


def _block_bits(before, block, outer_width):
    """Bits are a string of digits, and `before` starts at a multiple of 32 of them."""
    bits, blobs = "", 0
    for entry in block.entries:
        if isinstance(entry, str):
            bits += entry
        elif isinstance(entry, Block):
            bits = _block_bits(bits, entry, 8)
        elif entry.blob is None:
            bits += _fixed(3, 8) + _numbers([entry.code, len(entry.operands), *entry.operands])
        else:
            count = len(entry.operands) + 1
            bits += _fixed(2, 8) + _variable(count + 1, 5) + "1" + _variable(entry.code, 8)
            bits += (_fixed(VARIABLE << 1, 4) + _variable(6, 5)) * (count - 1) + _fixed(BLOB << 1, 4)
            bits = _padded(bits + _fixed(4 + blobs, 8) + _numbers([*entry.operands, len(entry.blob)]))
            bits += _padded(
                entry.blob and _fixed(int.from_bytes(entry.blob, "little"), 8 * len(entry.blob)) or ""
            )
            blobs += 1
    bits = _padded(bits + _fixed(0, 8))
    header = _padded(before + _fixed(1, outer_width) + _variable(block.kind, 8) + _variable(8, 4))
    return header + _fixed(len(bits) // 32, 32) + bits


def put_together(file):
    """With no abbreviations, but for blobs."""
    bits = "".join(_block_bits("", block, 2) for block in file.entries)
    return b"BC\xc0\xde" + int(bits[::-1], 2).to_bytes(len(bits) // 8, "little")
