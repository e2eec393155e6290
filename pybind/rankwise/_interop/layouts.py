"""Datasets whose readers give another shape than the one that they declare."""

from typing import Any

import numpy as np

from rankwise._types import NumpyArray

Box = tuple[slice, ...]


class Subarrays:
    """An HDF5 dataset of an array dtype, whose axes follow the dataset's own."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.outer = dataset, len(dataset.shape)
        self.dtype, inner = dataset.dtype.subdtype
        self.shape = (*dataset.shape, *inner)
        # An element is written whole.
        self.chunks = (*(getattr(dataset, "chunks", None) or [1] * self.outer), *inner)

    def __getitem__(self, box: Box) -> Any:
        return self.dataset[box[: self.outer]][(..., *box[self.outer :])]

    def __setitem__(self, box: Box, values: NumpyArray) -> None:
        self.dataset[box[: self.outer]] = values


class EncodedStrings:
    """A netCDF variable of characters with `_Encoding`, whose last axis spells a string."""

    def __init__(self, variable: Any) -> None:
        self.variable, self.encoding = variable, variable.getncattr("_Encoding")
        self.shape, self.width = variable.shape[:-1], variable.shape[-1]
        self.dtype = np.dtype(
            ("S" if self.encoding in ("none", "None", "bytes") else "U", self.width)
        )
        chunks = variable.chunking()
        self.chunks = chunks[:-1] if isinstance(chunks, list) else None

    def get_dims(self) -> Any:
        return self.variable.get_dims()[:-1]

    def __getitem__(self, box: Any) -> Any:
        return np.asarray(self.variable[box], self.dtype)

    def __setitem__(self, box: Box, values: NumpyArray) -> None:
        encoded = values if values.dtype.kind == "S" else np.strings.encode(values, self.encoding)
        if (longest := np.strings.str_len(encoded).max()) > self.width:
            raise ValueError(
                f"store: a string takes {longest} bytes in {self.encoding}, but the variable has "
                f"room for {self.width}"
            )
        padded = encoded.astype(f"S{self.width}", order="C")
        self.variable[(*box, slice(0, self.width))] = padded[..., None].view("S1")


def as_it_reads(obj: Any) -> Any:
    """The dataset, or a view of it that has the shape and dtype of what it gives."""
    dtype = getattr(obj, "dtype", None)
    if not isinstance(dtype, np.dtype) or getattr(obj, "shape", None) is None:
        return obj
    if dtype.subdtype:
        return Subarrays(obj)
    joins = dtype == "S1" and hasattr(obj, "set_auto_chartostring") and obj.chartostring
    return EncodedStrings(obj) if joins and obj.shape and "_Encoding" in obj.ncattrs() else obj
