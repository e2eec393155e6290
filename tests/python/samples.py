"""Dtypes that are not plain numbers, and seeded values for any dtype."""

import numpy as np

from support import random_array

T = np.dtypes.StringDType()

POINT = np.dtype([("x", "f4"), ("tag", "S3"), ("y", "f8")], align=True)
RECORDS = [
    np.dtype([("id", "i2"), ("mass", "f8"), ("alive", "?")]),
    POINT,
    np.dtype([("at", "f8", (2, 3)), ("corners", POINT, (2,)), ("when", "M8[s]"), ("z", "c8")]),
    np.dtype({"names": ["a", "b"], "formats": ["u1", "U2"], "offsets": [3, 9], "itemsize": 24}),
    np.dtype([(("a title", "höhe"), "f2"), ("it's\n", "i8"), ("none", "i4", (0,))]),
    np.dtype([("温度", "f4"), ("inner", [("deeper", [("k", "u4")])])]),
]

WORDS = ["", "a", "a\0b", "a\0c", "end\0", "\0", "höhe", "温度,🙂", "a,b,,c", ",", "ab" * 40, "aaa"]


def filled(rng, shape, dtype):
    """Random values. The padding of records is zero."""
    a = np.zeros(shape, dtype)
    if a.dtype.names:
        for name in a.dtype.names:
            a[name] = filled(rng, a[name].shape, a[name].dtype)
    elif a.dtype.kind == "T":
        a[...] = np.array(WORDS, T)[rng.integers(len(WORDS), size=shape)]
    elif a.dtype.kind in "SUMm":
        a[...] = rng.integers(100, size=shape).astype(a.dtype)
    else:
        a[...] = random_array(rng, shape, a.dtype)
    return a
