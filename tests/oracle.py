"""LLVM 22, through llvmlite, as the judge of the text that irpy prints."""

import contextlib
import re
import weakref

import llvmlite.binding as llvm
import pytest


def llvm_parse(text, context=None):
    """LLVM's reading of the text, not verified."""
    context = context or llvm.create_context()
    module = llvm.parse_assembly(text, context=context)
    # Collected together in a cycle, the context may be freed before its module, which crashes.
    weakref.finalize(module, id, context).atexit = False
    return module


def llvm_module(source):
    """LLVM's verified reading of a module or its text, in a context of its own so that names never clash."""
    text = str(source)
    try:
        module = llvm_parse(text)
        module.verify()
    except RuntimeError as error:
        raise AssertionError(f"LLVM rejects the module: {error}\n{text}") from None
    return module


def llvm_text(source):
    """What LLVM prints after it has read and verified the module."""
    return str(llvm_module(source))


def llvm_accepts(source):
    try:
        llvm_module(source)
    except AssertionError:
        return False
    return True


def sort_preds(text):
    """Sorts each `; preds =` comment, whose order follows a use list and so is not part of the module."""
    return re.sub(r"(?<=; preds = ).*", lambda found: ", ".join(sorted(found[0].split(", "))), text)


def normalize(text):
    """Drops what may differ between two printings of one module."""
    return sort_preds(re.sub(r'\A; ModuleID = .*\n(source_filename = "<string>"\n)?', "", str(text)))


def assert_round_trip(module):
    """LLVM verifies the module and prints it back unchanged."""
    assert normalize(module) == normalize(llvm_text(module))


@contextlib.contextmanager
def raises_unchanged(module, error, match=None):
    """The block raises `error` and leaves the module's text as it was."""
    before = str(module)
    with pytest.raises(error, match=match) as caught:
        yield caught
    assert str(module) == before
