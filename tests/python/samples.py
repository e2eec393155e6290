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

# One of each width and kind of key, for what is built on the sort.
SOME = list(map(np.dtype, ("?", "i2", "u8", "f4", "f8", "c16", "M8[s]", "S11")))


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


def awkward_array(rng, shape, dtype):
    """Many ties, and all the special values of the dtype."""
    dtype = np.dtype(dtype)
    if dtype.kind in "SU":
        letters = rng.choice(
            [0, 1, 97, 255 if dtype.kind == "S" else 0x1F600], (40, dtype.itemsize)
        )
        codes = letters.astype("u1" if dtype.kind == "S" else "u4")
        codes[::2, :-1] = 97
        pool = codes.ravel().view(dtype)
    elif dtype.kind in "Mm":
        pool = np.r_[random_array(rng, 9, "i8"), -(2**63), 1 - 2**63, 2**63 - 1, 0].view(dtype)
    elif dtype.kind in "fc":
        limits = np.finfo(dtype)
        special = np.array([0, 1, np.inf, np.nan, limits.max, limits.smallest_subnormal])
        pool = np.r_[special, -special, rng.normal(size=4)].astype(limits.dtype)
        if dtype.kind == "c":
            pool = rng.choice(pool, 200).view(dtype)
    elif dtype.kind in "iu":
        limits = np.iinfo(dtype)
        pool = np.r_[random_array(rng, 9, dtype), np.array([limits.min, limits.max, 0, 1], dtype)]
    else:
        pool = np.array([False, True])
    return rng.choice(pool, shape)
