"""The bytes of an object cache: a saved program, after the names that it defines and needs."""

import json
import zlib
from typing import NamedTuple

from ..ffi import Invalid

START = b"\x89irpy.llvmlite 1\n"


class Entry(NamedTuple):
    exports: list[str]
    imports: list[str]
    # Whether it stands for several modules, each of which has it in the cache.
    is_joint: bool
    program: bytes


def write(entry: Entry) -> bytes:
    content = b"%s\n%s" % (json.dumps(entry[:-1]).encode(), entry.program)
    return START + zlib.crc32(content).to_bytes(4) + content


def read(data: bytes) -> Entry:
    rest = bytes(data).removeprefix(START)
    if len(rest) == len(data) or zlib.crc32(rest[4:]).to_bytes(4) != rest[:4]:
        raise Invalid(
            "the object cache has bytes that irpy did not write for it, such as llvmlite's, or is damaged;"
            " delete the cache, and it will be made again. (What emit_object gives is for add_object_file.)"
        )
    names, _, program = rest[4:].partition(b"\n")
    exports, imports, is_joint = json.loads(names)
    return Entry(exports, imports, is_joint, program)
