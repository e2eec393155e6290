"""`Polynomial`, `Chebyshev` and their like: they give small arrays, and evaluate block by block."""

import functools
from collections.abc import Callable
from typing import Any

from rankwise._core import Array
from rankwise._functions.common import stacked
from rankwise.numpy._likeness import LikeItsBase
from rankwise.numpy._polynomials import at_split_points
from rankwise.numpy._small import wrap_array, wrap_result


def is_series_class(value: object) -> bool:
    return (
        isinstance(value, type)
        and value.__module__.startswith("numpy.polynomial.")
        and hasattr(value, "basis_name")
    )


def _giving_small(method: Callable[..., object]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*args: object, **keywords: object) -> Any:
        return wrap_result(method(*args, **keywords))

    return call


@functools.cache
def series_class(theirs: Any) -> type:
    """The subclass that stands for one of NumPy's classes. Its operators make more of its kind."""

    @functools.wraps(theirs.__init__)
    def start(self: Any, *args: object, **keywords: object) -> None:
        theirs.__init__(self, *args, **keywords)
        self.coef = wrap_array(self.coef, split=False)

    def evaluate(self: Any, arg: object) -> Any:
        points = stacked(arg)
        if not isinstance(points, Array):
            return wrap_result(theirs.__call__(self, points))
        offset, scale = self.mapparms()
        return self._val(offset + scale * points, self.coef)

    members = {
        "__module__": f"rankwise.{theirs.__module__}",
        "__doc__": theirs.__doc__,
        "__init__": start,
        "__call__": evaluate,
        "_fit": staticmethod(at_split_points(theirs._fit)),
        "fit": classmethod(at_split_points(theirs.fit.__func__)),
        "linspace": _giving_small(theirs.linspace),
        "roots": _giving_small(theirs.roots),
    }
    return LikeItsBase(theirs.__name__, (theirs,), members)
