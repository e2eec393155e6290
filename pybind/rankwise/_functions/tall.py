"""Factorisations of tall and wide matrices, by a tree of QRs (TSQR).

QRs of fixed runs of rows shrink an m by n matrix to `Q @ small`, where `small` is 2n by n. NumPy
factorises that, and `Q` is applied to the long factor. The runs follow from the shape, so the bits
do not depend on the ranks or threads.

The first n rows stay out of the tree. Householder's reflections, which pivot on those rows, then do
to `small` what they would do to the whole matrix, so the factors have NumPy's signs.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from rankwise import _core
from rankwise._array.creation import from_local
from rankwise._array.dispatch import ABSENT, unsupported
from rankwise._array.small import wrap_result
from rankwise._core import Array
from rankwise._functions.blockwise import of_one_matrix
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.collective import agreeing, sharing_errors
from rankwise._runtime.replay import replayed
from rankwise._types import DType, NumpyArray

Result = TypeVar("Result")

_RUN_ELEMENTS = 2**16  # so that a run stays in the L2 cache
# Every rank gets `small`. Past so many columns, that must be a small part of the matrix.
_FEW_COLUMNS, _ROWS_PER_COLUMN = 1024, 16


def fits_tree(rows: int, columns: int) -> bool:
    return columns <= _FEW_COLUMNS or rows >= _ROWS_PER_COLUMN * columns


def _run_edges(rows: int, columns: int, run: int) -> list[int]:
    """The first run is the rows that are kept. The last takes the remainder."""
    return [0, *range(columns, max(rows - run, columns) + 1, run), rows]


def _own_runs(level: Array, length: int) -> list[tuple[NumpyArray, bool]]:
    """This rank's runs, and whether each is the one that is kept."""
    block, first = level.local, level.offsets[level.ctx.rank]
    shifted = (edge - first for edge in _run_edges(len(level), level.shape[1], length))
    edges = [edge for edge in shifted if 0 <= edge <= len(block)]
    return [(block[start:end], start + first == 0) for start, end in pairwise(edges)]


def _on_threads(level: Array, function: Callable[..., Result], *lists: Any) -> list[Result]:
    threads = min(level.ctx.threads, len(lists[0]))
    if threads < 2:
        return list(map(function, *lists))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, *lists))


@replayed
def _shrink(level: Array, length: int, keeps_q: bool) -> Array:
    """Each run's R, one above the other. With `keeps_q`, its Q takes the place of the run."""

    def factorise(own: tuple[NumpyArray, bool]) -> NumpyArray:
        run, is_kept = own
        if is_kept:
            return run
        if not keeps_q:
            return np.asarray(np.linalg.qr(run, "r"))
        run[...], r = np.linalg.qr(run)
        return r

    with sharing_errors(level.ctx), blas_threads(1):
        factors = _on_threads(level, factorise, _own_runs(level, length))
        block = np.concatenate([level.local[:0], *factors])
    return from_local(block, ctx=level.ctx)


@replayed
def _apply(level: Array, length: int, above: Array) -> None:
    """Multiplies each run's Q by its rows of `above`, which lie on the same rank."""

    def multiply(own: tuple[NumpyArray, bool], factor: NumpyArray) -> None:
        run, is_kept = own
        run[...] = factor if is_kept else run @ factor

    with agreeing(level.ctx, "qr"), blas_threads(1):
        factors = above.local.reshape(-1, level.shape[1], level.shape[1])
        _on_threads(level, multiply, _own_runs(level, length), factors)


class Tree:
    """`tall` as `Q @ small`, in double precision, in which NumPy computes whatever it returns."""

    def __init__(self, tall: Array, *, keeps_q: bool) -> None:
        self.ctx, self.levels, columns = tall.ctx, [], tall.shape[1]
        self.run = max(_RUN_ELEMENTS // max(columns, 1), 8 * columns)
        level = tall.astype(np.result_type(tall.dtype, float), copy=False)
        while len(level) > 2 * columns > 0:
            edges, ranks = np.array(_run_edges(len(level), columns, self.run)), self.ctx.size
            cuts = np.searchsorted(edges, np.linspace(0, len(level), ranks + 1))
            level = level.redistribute(0, np.diff(edges[cuts]).tolist())
            above = _shrink(level, self.run, keeps_q)
            if keeps_q:
                self.levels.append((level, above.counts))
            level = above
        self.small: NumpyArray = level.gather()

    def times(self, factor: NumpyArray) -> Array:
        """`Q @ factor`, for a factor of the shape of `small`. It uses up the tree."""
        product: Array = _core.redistribute(self.ctx, factor.astype(self.small.dtype), 0)
        while self.levels:
            level, counts = self.levels.pop()
            _apply(level, self.run, product.redistribute(0, counts))
            product = level
        return product


class Shrunk:
    """A tall or wide matrix, and a `small` one that is the same but for a factor `Q` of `Tree`."""

    def __init__(self, name: str, a: Array, *, keeps_q: bool = False) -> None:
        self.dtype = _result_dtype(a)
        self.real, self.is_wide = np.finfo(self.dtype).dtype, a.shape[0] < a.shape[1]
        _check_shape(name, a)
        self.tree = Tree(a.T if self.is_wide else a, keeps_q=keeps_q)
        self.small = self.tree.small.T if self.is_wide else self.tree.small

    def call(self, function: Callable[..., Result], *args: object, **keywords: object) -> Result:
        with blas_threads(1):
            return function(self.small, *args, **keywords)

    def lengthened(self, factor: NumpyArray) -> Any:
        """A factor of `small` that has its shape, as the same factor of the whole matrix."""
        long = self.tree.times(factor.T).T if self.is_wide else self.tree.times(factor)
        return long.astype(self.dtype, copy=False)

    def short(self, result: Any, *, real: bool = False) -> Any:
        return _for_caller(self.tree.ctx, result.astype(self.real if real else self.dtype))


def _result_dtype(a: Array) -> DType:
    """Or NumPy's error for a dtype that it does not take."""
    return np.linalg.qr(np.ones((1, 1), a.dtype)).R.dtype


def _for_caller(ctx: _core.Context, result: Any) -> Any:
    return wrap_result(result, split=False) if ctx is _core.world else result


def _check_shape(name: str, a: Array) -> None:
    short, long = sorted(a.shape)
    if not (0 < 2 * short <= long and fits_tree(long, short)):
        raise unsupported(f"numpy.linalg.{name} of a matrix that is not tall or wide")


def _qr_of_wide(a: Array, mode: str) -> Any:
    """The reflections come from the leading square."""
    _check_shape("qr", a)
    rows, work = len(a), np.result_type(a.dtype, float)
    dtype = _result_dtype(a)
    with blas_threads(1):
        q, square = factors = np.linalg.qr(a[:, :rows].gather().astype(work))
    r: Any = q.conj().T @ (a if a.split else a.redistribute(1))
    r[:, :rows] = square
    r = r.astype(dtype, copy=False)
    return r if mode == "r" else type(factors)(_for_caller(a.ctx, q.astype(dtype)), r)


def qr(a: Array, mode: str = "reduced") -> Any:
    if a.shape[0] < a.shape[1] and mode in ("reduced", "r", "complete"):
        return _qr_of_wide(a, mode)
    if mode not in ("reduced", "r"):
        raise unsupported(f"numpy.linalg.qr of one matrix in the mode {mode!r}")
    shrunk = Shrunk("qr", a, keeps_q=mode != "r")
    factors: Any = shrunk.call(np.linalg.qr, mode)
    if mode == "r":
        return shrunk.short(factors)
    return type(factors)(shrunk.lengthened(factors.Q), shrunk.short(factors.R))


def svdvals(x: Array, /) -> Any:
    shrunk = Shrunk("svdvals", x)
    return shrunk.short(shrunk.call(np.linalg.svdvals), real=True)


def svd(
    a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    if hermitian or (compute_uv and full_matrices):
        raise unsupported("numpy.linalg.svd of one matrix, unless full_matrices is False,")
    if not compute_uv:
        return svdvals(a)
    shrunk = Shrunk("svd", a, keeps_q=True)
    u, s, vh = factors = shrunk.call(np.linalg.svd, full_matrices=False)
    if shrunk.is_wide:
        return type(factors)(shrunk.short(u), shrunk.short(s, real=True), shrunk.lengthened(vh))
    return type(factors)(shrunk.lengthened(u), shrunk.short(s, real=True), shrunk.short(vh))


def pinv(a: Array, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ABSENT) -> Any:
    if hermitian:
        raise unsupported("numpy.linalg.pinv of one Hermitian matrix")
    if rcond is None and rtol is None:
        rtol = max(a.shape) * np.finfo(a.dtype).eps
    shrunk = Shrunk("pinv", a, keeps_q=True)
    inverse = shrunk.call(np.linalg.pinv, rcond, rtol=rtol)
    adjoint = shrunk.lengthened(inverse.conj().T)
    return (adjoint.conj() if adjoint.dtype.kind == "c" else adjoint).T


def matrix_rank(A: Array, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    if hermitian:
        raise unsupported("numpy.linalg.matrix_rank of one Hermitian matrix")
    shrunk = Shrunk("matrix_rank", A)
    if tol is None and rtol is None:
        rtol = max(A.shape) * np.finfo(shrunk.dtype).eps
    return shrunk.call(np.linalg.matrix_rank, tol, rtol=rtol)


def cond(x: Array, p: Any = None) -> Any:
    if p not in (None, 2, -2):
        raise unsupported(f"numpy.linalg.cond of one matrix in the norm {p!r}")
    shrunk = Shrunk("cond", x)
    return shrunk.short(shrunk.call(np.linalg.cond, p), real=True)


of_one_matrix.update({each.__name__: each for each in (cond, matrix_rank, pinv, qr, svd, svdvals)})
