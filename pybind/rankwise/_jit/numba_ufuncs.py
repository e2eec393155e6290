"""The ufuncs that Numba's own decorators make."""

import functools
import gc

import numpy as np
from numba.core.compiler import CompileResult
from numba.np.numpy_support import as_dtype
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc

from rankwise._jit.draws import with_draws
from rankwise._jit.effects import effects_of
from rankwise._jit.kernel import numba_type
from rankwise._runtime.replay import replicate
from rankwise._types import DType
from rankwise._ufunc.compiled import Compiled, Outputs
from rankwise._ufunc.loops import Loop


def _loop(dufunc: DUFunc, compiled: CompileResult) -> Loop:
    address = next(entry[0] for entry in dufunc._keepalive if entry[1] is compiled.library)
    dtypes = tuple(map(as_dtype, (*compiled.signature.args, compiled.signature.return_type)))
    can_fail, serial, _, generators = effects_of(compiled.library)
    loop = Loop(dtypes, address, 0, dufunc, can_fail, serial, contiguous=True)
    return with_draws(loop, generators)


def _compile(dufunc: DUFunc, inputs: tuple[DType, ...], outputs: Outputs) -> Loop:
    arguments = tuple(numba_type(dufunc.__name__, dtype) for dtype in inputs)
    known = [each for key, each in dufunc._dispatcher.overloads.items() if key.args == arguments]
    loop = _loop(dufunc, known[0] if known else dufunc.add(arguments))
    if outputs[0] is not None and outputs[0] != loop.dtypes[-1]:
        raise TypeError(f"{dufunc.__name__} gives {loop.dtypes[-1]} here, and not {outputs[0]}")
    return loop


@functools.lru_cache(256)
def _wrapper(dufunc: DUFunc, frozen: bool) -> Compiled:
    compile = functools.partial(_compile, dufunc)
    wrapper = Compiled(dufunc.__name__, dufunc.nin, 1, None, None, None, compile)
    if frozen:
        wrapper.freeze_to(lambda: [_loop(dufunc, x) for x in dufunc._dispatcher.overloads.values()])
    return wrapper


def wrapper_of(dufunc: DUFunc) -> Compiled | None:
    """A Ufunc for calls to a DUFunc, unless that has loops in object mode."""
    if any(each.objectmode for each in dufunc._dispatcher.overloads.values()):
        return None
    return _wrapper(dufunc, bool(dufunc._frozen))


def _may_draw(owner: DUFunc | GUFunc) -> bool:
    kernel = owner._dispatcher if isinstance(owner, DUFunc) else owner.gufunc_builder.nb_func
    compiled = kernel.overloads.values()
    return any(each.objectmode or effects_of(each.library).generators for each in compiled)


@functools.lru_cache(256)
def replica_of(ufunc: np.ufunc, loops: int) -> object:
    """Each rank's copy of the object that holds `ufunc`, while that has so many loops.

    One that draws random numbers is not copied, since only rank 0 has the seed.
    """
    owners = (each for each in gc.get_objects() if type(each) in (DUFunc, GUFunc))
    owner = next((each for each in owners if each.ufunc is ufunc), None)
    return ufunc if owner is None or _may_draw(owner) else replicate(owner)
