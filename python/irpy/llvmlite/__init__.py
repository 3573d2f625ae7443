"""llvmlite's API on irpy, so that its programs run unchanged."""

import importlib
import sys

__version__ = "0.50.0"
ir_layer_typed_pointers_enabled = True
opaque_pointers_enabled = False


def install() -> None:
    """From now on `import llvmlite` gives this package. It raises if the real one is already imported."""
    this = sys.modules[__name__]
    if sys.modules.get("llvmlite") not in (this, None):
        raise RuntimeError(
            "llvmlite is already imported; call irpy.llvmlite.install() before whatever imports it"
        )
    for part in ("ir", "binding"):
        importlib.import_module(f"{__name__}.{part}")
    for name, module in list(sys.modules.items()):
        if name == __name__ or name.startswith(f"{__name__}."):
            sys.modules[name.removeprefix("irpy.")] = module
