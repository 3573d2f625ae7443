"""Finding miscompiles and shrinking them."""

from irpy.testing._checking import check_pass
from irpy.testing._failures import Miscompile, PassFailure
from irpy.testing._reducer import reduce
from irpy.testing._refinement import Counterexample, Verdict, check_refinement, find_counterexample

__all__ = [
    "Counterexample",
    "Miscompile",
    "PassFailure",
    "Verdict",
    "check_pass",
    "check_refinement",
    "find_counterexample",
    "reduce",
]
