"""The indices of a matrix's triangles, made block by block."""

from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.indexing import take
from rankwise._array.small import is_large
from rankwise._core import Array, Context


def _below(rows: int, columns: int, k: int) -> int:
    """How many elements lie on or below diagonal `k`."""

    def corner(side: int) -> int:
        return max(side, 0) * (side + 1) // 2

    return corner(rows + k) - corner(k) - corner(rows + k - columns) + corner(k - columns)


def split_triangle(
    ctx: Context | None, upper: bool, n: Any, k: Any = 0, m: Any = None
) -> tuple[Array, Array] | None:
    """`triu_indices` or `tril_indices`, or None if they are small or NumPy's to refuse."""
    m = n if m is None else m
    if not all(isinstance(x, int | np.integer) for x in (n, k, m)):
        return None
    n, m = max(int(n), 0), max(int(m), 0)
    k = min(max(int(k), -n - 1), m + 1)
    total = n * m - _below(n, m, k - 1) if upper else _below(n, m, k)
    if not is_large([total]):
        return None
    # Only the rows that have elements, so that these tables are no longer than the result.
    top, bottom = (0, min(n, m - k)) if upper else (max(0, -k), n)
    diagonal: Any = (
        _core.arange(ctx, top, bottom, 1) if bottom - top > 2**16 else np.arange(top, bottom)
    ) + k
    stops = m if upper else np.minimum(diagonal + 1, m)
    ends = np.cumsum(m - np.maximum(diagonal, 0) if upper else stops)
    places: Any = _core.arange(ctx, 0, total, 1)
    rows = _core.searchsorted(ends, places, "right")
    shifts = stops - ends
    columns = places + take(shifts, rows, 0)
    return rows + top, columns
