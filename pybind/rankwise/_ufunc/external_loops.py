"""Taking the loops of other libraries' ufuncs, so that they run as the library's own do."""

import contextlib
import functools
import importlib
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from rankwise import _core
from rankwise._array.dtypes import is_opaque
from rankwise._core import Array, Ufunc
from rankwise._types import DType, NumpyArray
from rankwise._ufunc import override
from rankwise._ufunc.loops import Loop, make_ufunc
from rankwise._ufunc.trials import is_numpys, loop_can_fail

_SCIPY_EVENTS = (
    "singular",
    "underflow",
    "overflow",
    "slow",
    "loss",
    "no_result",
    "domain",
    "arg",
    "other",
)


def special_modes(ufunc: np.ufunc) -> dict[str, str] | None:
    """SciPy's errstate, if it may ask anything of this ufunc."""
    special: Any = sys.modules.get("scipy.special")
    if not hasattr(special, "geterr") or is_numpys(ufunc):
        return None
    modes: dict[str, str] = special.geterr()
    return modes if any(modes.get(kind, "ignore") != "ignore" for kind in _SCIPY_EVENTS) else None


def special_errstate(modes: dict[str, str] | None) -> contextlib.AbstractContextManager[object]:
    """Puts rank 0's in force on a worker."""
    if modes is None:
        return contextlib.nullcontext()
    return importlib.import_module("scipy.special").errstate(**modes)  # type: ignore[no-any-return]


def _same_type(code: str, dtype: DType) -> bool:
    """`long` and `long long` are one type here, and a table has no units of time."""
    listed = np.dtype(code)
    return listed.kind == dtype.kind and listed.itemsize == dtype.itemsize


def algebra(ufunc: np.ufunc, dtype: DType) -> tuple[NumpyArray | None, str]:
    """The identity and the algebra with which NumPy folds in `dtype`."""
    if dtype.kind in "SU":
        return None, "sequential"
    rows, reorderable, _ = _core.numpy_table(ufunc)
    # Only NumPy and Numba mean it: most of SciPy's ufuncs have the identity 0 by default.
    meant = is_numpys(ufunc) or not any(in_library for _, _, in_library in rows)
    identity = None if ufunc.identity is None else np.asarray(ufunc.identity).astype(dtype)
    return identity, "commutative" if reorderable and meant else "sequential"


@functools.lru_cache(1024)
def _wrap_external_loop(ufunc: np.ufunc, dtypes: tuple[DType, ...], serial: bool) -> Ufunc | None:
    rows, _, writes_inputs = _core.numpy_table(ufunc)
    if writes_inputs or any(dtype.kind not in "biufcmM" for dtype in dtypes):
        return None
    for text, (address, data, in_library) in zip(ufunc.types, rows):
        if address and all(map(_same_type, text.replace("->", ""), dtypes)):
            serial = serial or not in_library  # Numba's code may draw, or have its own threads
            # Numba's kernels may raise, and so do some of NumPy's loops for times.
            has_times = any(dtype.kind in "mM" for dtype in dtypes)
            can_fail = serial or ufunc.signature is not None
            can_fail = can_fail or (has_times and loop_can_fail(ufunc, dtypes))
            loop = Loop(dtypes, address, data, ufunc, can_fail, serial, contiguous=True)
            folds = ufunc.nin == 2 and ufunc.nout == 1
            identity, kind = algebra(ufunc, dtypes[0]) if folds else (None, "sequential")
            # The default, unlike a claim, gives way to a left fold if the values disprove it.
            is_default = identity is not None and kind == "commutative"
            return make_ufunc(ufunc, [loop], identity, None if is_default else kind)
    return None


def wrap_external_loop(ufunc: np.ufunc, dtypes: tuple[DType, ...]) -> Ufunc | None:
    """A Ufunc with the loop for exactly these dtypes, or None if only NumPy can run it."""
    # SciPy's errstate belongs to the thread that set it, and to the moment of the call.
    if special_modes(ufunc):
        return _wrap_external_loop(ufunc, dtypes, True) if ufunc.signature else None
    return _wrap_external_loop(ufunc, dtypes, False)


def is_numbas(ufunc: np.ufunc) -> bool:
    if "numba" not in sys.modules or is_numpys(ufunc):
        return False
    return not all(in_library for _, _, in_library in _core.numpy_table(ufunc)[0])


def checking_draws(ufunc: np.ufunc, call: Callable[..., object]) -> Callable[..., object]:
    """`call`, raising if Numba made the ufunc and the ranks' blocks got the same random numbers."""
    if not is_numbas(ufunc):
        return call
    from rankwise._jit.draws import run_checking_draws

    def checked(*args: object, **keywords: Any) -> object:
        operands = override.flatten((*args, *keywords.values()))
        ctx = next((x.ctx for x in operands if isinstance(x, Array)), None)
        run = functools.partial(call, *args, **keywords)
        return run_checking_draws(ufunc.__name__, ctx, run) if ctx and ctx.size > 1 else run()

    return checked


def check_core_sizes(
    ufunc: np.ufunc, operands: Sequence[Any], dtypes: Sequence[DType], keywords: Mapping[str, Any]
) -> None:
    """A gufunc may have rules for its core sizes, which its loop relies on.

    NumPy applies them to a stack of no cores. Shapes that do not fit the signature are left to the
    library. An output that is not given is None.
    """
    cores = [re.findall(r"\w+\??", part) for part in re.findall(r"\(.*?\)", ufunc.signature or "")]
    given = [(k, x) for k, x in enumerate(operands) if hasattr(x, "shape")]
    missing = {name for k, x in given if x.ndim < len(cores[k]) for name in cores[k] if "?" in name}
    trials: list[NumpyArray | None] = [None] * len(cores)
    for k, array in given:
        names = [name for name in cores[k] if name not in missing]
        try:
            if k < len(keywords.get("axes", ())):
                axes = keywords["axes"][k]
            else:
                axes = keywords.get("axis", range(-len(names), 0)) if names else ()
            sizes = [array.shape[axis] for axis in normalize_axis_tuple(axes, array.ndim)]
        except (LookupError, TypeError, ValueError):
            return
        if names and len(sizes) != len(names):
            return
        remaining = iter(sizes)
        shape = [1 if name in missing else next(remaining) for name in cores[k]]
        trials[k] = np.empty((0, *shape), dtypes[k])
    ufunc(*trials[: ufunc.nin], out=tuple(trials[ufunc.nin :]))


def casts_natively(given: DType, wanted: DType) -> bool:
    return given == wanted or not (is_opaque(given) or is_opaque(wanted))
