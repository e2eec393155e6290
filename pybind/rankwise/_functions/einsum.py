"""`numpy.einsum`: operands are contracted two at a time, in the order of `einsum_path`."""

import math
import string
from collections.abc import Container, Sequence
from types import EllipsisType
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.dispatch import implements
from rankwise._core import Array
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar, Casting
from rankwise._ufunc.numpy_fallback import operand

# An array, and a label for each of its axes. Those under an ellipsis count back from -1.
Term = tuple[AnyArray, list[int]]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _as_text(operands: tuple[Any, ...]) -> tuple[str, list[ArrayLike]]:
    """The subscripts and the arrays, from either form of the arguments."""
    if isinstance(operands[0], str):
        return operands[0].replace(" ", ""), list(operands[1:])

    def spell(labels: Sequence[int | EllipsisType]) -> str:
        if any(label is not ... and not 0 <= label < len(_LETTERS) for label in labels):
            raise ValueError(f"einsum: subscripts must be below {len(_LETTERS)}, not {labels}")
        return "".join("..." if label is ... else _LETTERS[label] for label in labels)

    output = "->" + spell(operands[-1]) if len(operands) % 2 else ""
    return ",".join(map(spell, operands[1::2])) + output, list(operands[:-1:2])


def _labels(text: str, ndim: int) -> list[int]:
    head, _, tail = text.partition("...")
    return [*map(ord, head), *range(len(head + tail) - ndim, 0), *map(ord, tail)]


def _without_repeats(array: AnyArray, labels: list[int]) -> Term:
    for label in set(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            if array.shape[first] != array.shape[second]:
                raise ValueError(
                    f"einsum: the axes that are labelled {chr(label)} differ in length"
                )
            array = np.diagonal(array, 0, first, second)
            labels = [x for k, x in enumerate(labels) if k not in (first, second)] + [label]
    return array, labels


def _arranged(term: Term, order: list[int]) -> AnyArray:
    """A view with one axis for each label in `order`, of length 1 if the term lacks it."""
    array, labels = term
    array = array.transpose([labels.index(label) for label in order if label in labels])
    return array[(*(slice(None) if label in labels else None for label in order), ...)]


def _summed(term: Term, needed: Container[int]) -> Term:
    array, labels = term
    axes = tuple(k for k, label in enumerate(labels) if label not in needed)
    total = array.sum(axes, array.dtype) if axes else array
    return operand(total), [label for label in labels if label in needed]


def _contract(left: Term, right: Term, needed: set[int]) -> Term:
    left, right = _summed(left, needed | set(right[1])), _summed(right, needed | set(left[1]))
    shared = [label for label in left[1] if label in right[1]]
    rows, columns = ([x for x in term[1] if x not in shared] for term in (left, right))
    inner, stack = [x for x in shared if x not in needed], [x for x in shared if x in needed]
    if not (inner and rows and columns):
        order = list(dict.fromkeys(left[1] + right[1]))
        return _summed((operand(_arranged(left, order) * _arranged(right, order)), order), needed)

    # The product would be larger than either operand, so it must never exist.
    a, b = _arranged(left, stack + rows + inner), _arranged(right, stack + inner + columns)
    first, middle = len(stack), len(stack) + len(inner)
    a_rows, b_columns = a.shape[first : first + len(rows)], b.shape[middle:]
    summed = np.broadcast_shapes(a.shape[-len(inner) :], b.shape[first:middle])
    a = np.broadcast_to(a, a.shape[:first] + a_rows + summed)
    b = np.broadcast_to(b, b.shape[:first] + summed + b_columns)
    a = a.reshape((*a.shape[:first], math.prod(a_rows), math.prod(summed)))
    b = b.reshape((*b.shape[:first], math.prod(summed), math.prod(b_columns)))
    product = a @ b
    return product.reshape(product.shape[:first] + a_rows + b_columns), stack + rows + columns


def _path(text: str, arrays: list[AnyArray], optimize: Any) -> list[tuple[int, ...]]:
    """Each step names the terms that it replaces by their product, which goes last."""
    if not optimize:
        return [tuple(range(len(arrays)))]
    models = [np.broadcast_to(np.False_, array.shape) for array in arrays]
    steps: list[Any] = np.einsum_path(text, *models, optimize=optimize)[0]
    return steps[1:]


@implements(np.einsum)
def einsum(
    *operands: Any,
    out: AnyArray | None = None,
    optimize: bool | str | Sequence[object] = False,
    dtype: DTypeLike | None = None,
    order: Literal["K", "A", "C", "F"] | None = "K",
    casting: Casting = "safe",
) -> ArrayOrScalar:
    text, given = _as_text(operands)
    arrays = [operand(array) for array in given]
    # NumPy checks the subscripts and the casts, on arrays of one element.
    samples = [np.ones([1] * array.ndim, array.dtype) for array in arrays]
    sample_out = None if out is None else np.ones([1] * out.ndim, out.dtype)
    options: dict[str, Any] = {"dtype": dtype, "order": order, "casting": casting}
    sample = np.einsum(text, *samples, out=sample_out, **options)
    work = np.result_type(*samples, sample.dtype) if dtype is None else dtype
    if len(arrays) == 1 and dtype is None and out is None:
        work = arrays[0].dtype  # a transpose or a diagonal is a view, in either byte order

    inputs, arrow, output = text.partition("->")
    if not arrow:
        output = "..." + "".join(sorted(x for x in inputs if x.isalpha() and inputs.count(x) == 1))
    wanted = _labels(output, sample.ndim)
    terms = [
        _without_repeats(array.astype(work, copy=False), _labels(part, array.ndim))
        for array, part in zip(arrays, inputs.split(","))
    ]
    # NumPy's own loops report no exception. With a path it uses matmul, which does.
    with np.errstate(all=None if optimize else "ignore"):
        for step in _path(text, arrays, optimize):
            total, *factors = (terms[k] for k in step)
            terms = [term for k, term in enumerate(terms) if k not in step]
            while factors:
                following = factors.pop(0)
                needed = set(wanted).union(*(term[1] for term in terms + factors))
                total = _contract(total, following, needed)
            terms.append(total)
        result = _arranged(_summed(terms[0], wanted), wanted)
    if out is None:
        return result if isinstance(result, Array) or result.ndim else result[()]
    _core.assign(out, result)
    return out
