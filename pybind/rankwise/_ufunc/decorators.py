"""Decorators that compile a Python function to a Ufunc. Only their use imports Numba."""

import functools
import importlib.util
import inspect
from collections.abc import Callable, Sequence
from typing import Any, overload

from rankwise._core import Ufunc
from rankwise._ufunc.compiled import Compiled

Function = Callable[..., object]


def _make(
    function: Function,
    signatures: object,
    core: str | None,
    identity: object,
    algebra: str | None,
    options: dict[str, object],
) -> Ufunc:
    if not importlib.util.find_spec("numba"):
        raise ImportError("rankwise.vectorize and guvectorize need Numba: pip install numba")
    from rankwise._jit.kernel import Kernel

    kernel = Kernel(function, core, options)
    name = kernel.function.__name__
    ufunc = Compiled(name, kernel.nin, kernel.nout, identity, algebra, core, kernel.compile)
    functools.update_wrapper(ufunc, kernel.function, ("__doc__", "__module__", "__qualname__"), ())
    if signatures:
        listed = signatures if isinstance(signatures, list | tuple) else [signatures]
        ufunc.freeze_to(lambda: [kernel.compile_signature(signature) for signature in listed])
    return ufunc


def _is_function(value: object) -> bool:
    return inspect.isfunction(getattr(value, "py_func", value))


@overload
def vectorize(
    signatures: Function,
    /,
    *,
    identity: object = None,
    algebra: str | None = None,
    **options: object,
) -> Ufunc: ...
@overload
def vectorize(
    signatures: str | Sequence[object] | None = None,
    /,
    *,
    identity: object = None,
    algebra: str | None = None,
    **options: object,
) -> Callable[[Function], Ufunc]: ...
def vectorize(
    signatures: Any = None,
    /,
    *,
    identity: object = None,
    algebra: str | None = None,
    **options: object,
) -> Ufunc | Callable[[Function], Ufunc]:
    """Makes a Ufunc of a scalar function, like `numba.vectorize`.

    With `signatures`, such as ["f8(f8, f8)"], the table is compiled now and frozen. Without, a loop
    is compiled at the first call with new dtypes. `identity` and `algebra` are as for `Ufunc`. The
    `options` are Numba's `cache`, `fastmath`, `boundscheck` and `locals`.
    """
    if _is_function(signatures):
        return _make(signatures, None, None, identity, algebra, options)
    return lambda function: _make(function, signatures, None, identity, algebra, options)


def guvectorize(
    signatures: str | Sequence[object],
    signature: str | None = None,
    /,
    *,
    identity: object = None,
    algebra: str | None = None,
    **options: object,
) -> Callable[[Function], Ufunc]:
    """Makes a generalised Ufunc of a function that fills its last arguments.

    Like `numba.guvectorize`, it takes signatures such as ["void(f8[:], f8[:])"] and a core
    signature such as "(n)->()". With the core signature alone, a loop is compiled at the first call
    with new dtypes, and calls give `out=` or `dtype=`. Otherwise as `vectorize`.
    """
    listed, core = (None, signatures) if signature is None else (signatures, signature)
    if not isinstance(core, str) or "->" not in core:
        raise TypeError(f"guvectorize needs a core signature such as '(n)->()', not {core!r}")
    return lambda function: _make(function, listed, core, identity, algebra, options)
