"""The .npy format where the library does not handle it, and the pieces that data moves in."""

import io
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

from numpy.lib import format as npy

from rankwise._types import DType, Shape

PIECE_BYTES = 4 << 20

_MOST_DIMENSIONS = 32
# By version: the bytes that give the length of the header's text, and its encoding.
_VERSIONS = {(1, 0): (2, "latin1"), (2, 0): (4, "latin1"), (3, 0): (4, "utf8")}


class Header(NamedTuple):
    shape: Shape
    fortran_order: bool
    dtype: DType

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def fits_array(self) -> bool:
        """Whether an Array can have this shape and dtype."""
        return (
            len(self.shape) <= _MOST_DIMENSIONS
            and min(self.shape, default=0) >= 0
            and self.nbytes < 2**63
            and self.dtype.itemsize > 0
            and not (self.dtype.hasobject or self.dtype.subdtype)
        )

    def encode(self) -> bytes:
        """In the oldest version that can hold it. NumPy has no public function for version 3.0."""
        entries = f"'fortran_order': {self.fortran_order}, 'shape': {self.shape}"
        text = f"{{'descr': {npy.dtype_to_descr(self.dtype)!r}, {entries}, }}"
        slowest = self.shape[-1 if self.fortran_order else 0]
        text += " " * (npy.GROWTH_AXIS_MAX_DIGITS - len(str(slowest)))
        for version, (width, encoding) in _VERSIONS.items():
            if encoding == "latin1" and max(text) > "\xff":
                continue
            body = text.encode(encoding)
            unaligned = (npy.MAGIC_LEN + width + len(body) + 1) % npy.ARRAY_ALIGN
            body += b" " * (npy.ARRAY_ALIGN - unaligned) + b"\n"
            if len(body) < 256**width:
                return npy.magic(*version) + len(body).to_bytes(width, "little") + body
        raise ValueError("the dtype is too long for a .npy header")


def read_header(file: IO[bytes], max_header_size: int) -> tuple[Header | None, int]:
    """The header as NumPy reads it, or None for anything else, and how many bytes were read."""
    magic = file.read(npy.MAGIC_LEN)
    known = next((form for key, form in _VERSIONS.items() if magic == npy.magic(*key)), None)
    if not known:
        return None, len(magic)
    width, encoding = known
    field = file.read(width)
    length = int.from_bytes(field, "little")
    body = file.read(min(length, 4 * max_header_size))  # a character has up to 4 bytes
    consumed = len(magic) + len(field) + len(body)
    try:
        text = body.decode(encoding)
        if len(body) < length or len(text) > max_header_size:
            return None, consumed
        # With escapes in the names of its fields, a header of version 3.0 is one of 2.0.
        body = text.encode("latin1", "backslashreplace")
        stream = io.BytesIO(len(body).to_bytes(4, "little") + body)
        return Header(*npy.read_array_header_2_0(stream, len(body))), consumed
    except Exception:  # Python's tokenizer and parser add their own kinds to NumPy's
        return None, consumed


def boxes(shape: Sequence[int], itemsize: int, whole_axes: int = 0) -> Iterator[tuple[slice, ...]]:
    """Bounded boxes that follow one another in C order. The last `whole_axes` are never cut."""
    steps = [1] * len(shape)
    room = PIECE_BYTES // itemsize
    for axis in reversed(range(len(shape))):
        whole = axis >= len(shape) - whole_axes
        steps[axis] = max(1, shape[axis] if whole else min(shape[axis], room))
        room //= max(1, shape[axis])
    if 0 not in shape:
        for corner in itertools.product(*map(range, [0] * len(shape), shape, steps)):
            yield tuple(slice(at, min(at + n, end)) for at, n, end in zip(corner, steps, shape))
