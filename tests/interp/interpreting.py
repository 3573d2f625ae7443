"""Short ways to run LLVM text in the interpreter."""

import irpy


def load(text, **options):
    return irpy.compile(irpy.parse(text), backend="interpreter", **options)


def function(signature, body, extra="", **options):
    """`signature` is like `i32 (ptr %p)`; in `body`, semicolons end instructions."""
    result, _, parameters = signature.partition(" (")
    return load(f"{extra}\ndefine {result} @f({parameters} {{\n{body.replace(';', chr(10))}\n}}", **options)[
        "f"
    ]
