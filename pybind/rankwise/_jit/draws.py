"""Kernels that draw from Numba's generators, of which each rank has its own."""

import functools
from collections.abc import Collection

from numba import _helperlib

from rankwise._ufunc.loops import DrawingLoop, Loop

# By the symbol through which compiled code reaches each. Numba has no public way to read a state.
_STATES = {
    "numba_get_np_random_state": _helperlib.rnd_get_np_state_ptr,
    "numba_get_py_random_state": _helperlib.rnd_get_py_state_ptr,
}


def generators_in(symbols: Collection[str]) -> frozenset[str]:
    """Those whose state a kernel takes as it finds it. One that seeds itself decides its draws."""
    return frozenset() if "numba_rnd_init" in symbols else frozenset(_STATES.keys() & symbols)


def fingerprints(generators: frozenset[str]) -> list[int]:
    states = {name: _helperlib.rnd_get_state(_STATES[name]()) for name in generators}
    return [hash(tuple(states[name][1])) if name in states else 0 for name in _STATES]


def with_draws(loop: Loop, generators: frozenset[str]) -> Loop:
    if not generators:
        return loop
    return DrawingLoop(**vars(loop), fingerprints=functools.partial(fingerprints, generators))
