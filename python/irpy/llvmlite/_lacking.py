"""The error that `ir` and `binding` share."""

import irpy


class Lacking(irpy.UnsupportedError, NotImplementedError):
    """Something that llvmlite has and irpy lacks."""
