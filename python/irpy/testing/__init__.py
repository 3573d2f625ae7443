"""Finding miscompiles and shrinking them."""

from irpy.testing._checking import check_pass
from irpy.testing._failures import Miscompile, PassFailure
from irpy.testing._reducer import reduce
from irpy.testing._refinement import Counterexample, find_counterexample

__all__ = ["Counterexample", "Miscompile", "PassFailure", "check_pass", "find_counterexample", "reduce"]
