"""Delta debugging over the edits of `_reductions` and `_tables`."""

import contextlib
import math
import re
import time
from collections.abc import Callable, Sequence
from functools import partial

import irpy
from irpy.testing._reductions import REDUCTIONS, SOLITARY, Edit
from irpy.testing._tables import RangeEdit, entry_edits


class _OutOfTime(Exception):
    pass


def reduce(
    module: irpy.Module,
    is_interesting: Callable[[irpy.Module], object],
    *,
    timeout: float | None = None,
    progress: Callable[[irpy.Module], object] | None = None,
) -> irpy.Module:
    """A new module, as small as can be found, for which `is_interesting` still holds.

    `is_interesting` is given only valid modules, and what it changes is undone. `progress` gets each
    smaller one. After `timeout` seconds, or on Ctrl-C, the best so far is returned.
    """
    if not isinstance(module, irpy.Module) or not callable(is_interesting):
        raise irpy.IRTypeError("reduce: expected a module and a callable")
    module.verify()
    reducer = _Reducer(module.clone(), is_interesting, timeout, progress)
    if not reducer.holds(reducer.module):
        raise irpy.IRValueError("reduce: the module is not interesting to begin with")
    with contextlib.suppress(KeyboardInterrupt, _OutOfTime):
        reducer.run()
    return reducer.module.clone()


class _Reducer:
    def __init__(
        self,
        module: irpy.Module,
        is_interesting: Callable[[irpy.Module], object],
        timeout: float | None,
        progress: Callable[[irpy.Module], object] | None,
    ) -> None:
        self.module = module
        self._is_interesting = is_interesting
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._progress = progress or (lambda _: None)
        self._dull: set[int] = set()

    def holds(self, module: irpy.Module) -> bool:
        with module.context.transaction() as tx:
            answer = bool(self._is_interesting(module))
            tx.revert()
        return answer

    def run(self) -> None:
        self._bisect(REDUCTIONS[0](self.module))
        self._drop_debug_records()
        shrank = True
        while shrank:
            shrank = any([self._bisect(reduction(self.module)) for reduction in REDUCTIONS])
            # These cost a try each, so they wait until little is left.
            shrank = shrank or any(any([self._try([edit]) for edit in it(self.module)]) for it in SOLITARY)
            shrank = shrank or any([self._bisect_range(*it) for it in entry_edits(self.module)])

    def _drop_debug_records(self) -> None:
        text, count = re.subn(r"(?m)^    #dbg_.*\n", "", str(self.module))
        if count and self.holds(stripped := irpy.parse(text, name=self.module.name)):
            for old, new in zip(self.module.functions, stripped.functions, strict=True):
                for given, parameter in zip(old.args, new.args, strict=True):
                    if given.buffer_type is not None:
                        parameter.buffer_type = stripped.context.parse_type(str(given.buffer_type))
            self.module = stripped

    def _bisect(self, edits: Sequence[Edit]) -> bool:
        return self._halve(range(len(edits)), lambda span: edits[span.start : span.stop])

    def _bisect_range(self, whole: range, edit: RangeEdit) -> bool:
        return self._halve(whole, lambda span: [partial(edit, span)])

    def _halve(self, whole: range, edits_for: Callable[[range], Sequence[Edit]]) -> bool:
        """Makes as many of the edits as it can: all at once, or else each half in the same way.

        The later half is first, so that a removal leaves the positions that are still to come as they are.
        """
        shrank, pending = False, [whole] if whole else []
        while pending:
            chunk = pending.pop()
            made = self._try(edits_for(chunk))
            shrank |= bool(made)
            if made is False and len(chunk) > 1:
                pending += [chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]]
        return shrank

    def _try(self, edits: Sequence[Edit]) -> bool | None:
        """Whether the edits were kept, or `None` if none of them applies any more."""
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        context = self.module.context
        with context.transaction() as tx:
            made = False
            for edit in reversed(edits):
                with contextlib.suppress(irpy.Error), context.transaction():
                    made |= edit() is not False
            if not (made and self._is_acceptable()):
                tx.revert()
                return False if made else None
        self._progress(self.module)
        return True

    def _is_acceptable(self) -> bool:
        try:
            self.module.verify()
        except irpy.VerificationError:
            return False
        # Late rounds mostly try again what failed before; only small modules are worth printing to see that.
        is_small = self.module.context.stats()["instructions"] < 500
        key = hash(str(self.module)) if is_small else None
        if key in self._dull:
            return False
        if self.holds(self.module):
            return True
        self._dull.update([] if key is None else [key])
        return False
