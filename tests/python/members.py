"""A sample use of every member of `ndarray`."""

import copy
import ctypes
import io
import operator
import pickle
import tempfile
from pathlib import Path

import numpy as np

A = np.array([[5, 1, 4, 2], [0, 7, 3, 3], [9, 8, 6, 11]])

# A probe for one of the first two would gather, and `__index__` needs an array without axes.
ABSENT = {"__array_interface__", "__array_struct__", "__index__"}
# Python's own machinery, and the hooks that every other sample goes through.
NOT_SAMPLED = {
    f"__{name}__"
    for name in (
        *("class", "delattr", "dir", "doc", "getattribute", "getstate", "init", "init_subclass"),
        *("new", "reduce", "setattr", "sizeof", "subclasshook"),
    )
}


def call(name, *args, **keywords):
    """The result, and the array afterwards."""
    return lambda a: (getattr(a, name)(*args, **keywords), a)


def assign(name, value):
    return lambda a: (getattr(a, name), setattr(a, name, value), a)


def raised(action):
    def run(a):
        try:
            action(a)
        except (TypeError, ValueError) as error:
            return type(error)
        raise AssertionError("nothing was raised")

    return run


def dumped(a):
    a.dump(file := io.BytesIO())
    return pickle.loads(file.getvalue())


def written(a):
    with tempfile.TemporaryDirectory() as folder:
        a.tofile(path := Path(folder, "a"))
        return (
            path.read_bytes() if getattr(a, "ctx", None) is None or not a.ctx.rank else A.tobytes()
        )


PLAIN = """all any argmax argmin argsort byteswap conj conjugate copy cumprod cumsum diagonal
flatten max mean min nonzero prod ravel round sort squeeze std sum tobytes tolist trace transpose
var __abs__ __array__ __copy__ __dlpack_device__ __invert__ __len__ __neg__
__pos__"""
VALUES = "T device imag itemsize mT nbytes ndim real size strides __array_priority__ __hash__"
BINARY = "add and floordiv lshift mod mul or pow rshift sub xor"

SAMPLES = {name: call(name) for name in PLAIN.split()}
SAMPLES |= {name: operator.attrgetter(name) for name in VALUES.split()}
SAMPLES |= {f"__{s}{n}__": call(f"__{s}{n}__", 2) for n in BINARY.split() for s in ("", "r", "i")}
SAMPLES |= {f"__{n}__": call(f"__{n}__", 3) for n in ("eq", "ne", "lt", "le", "gt", "ge")}
SAMPLES |= {
    "__array_namespace__": lambda a: a.__array_namespace__().cumulative_sum(a, axis=0),
    "argpartition": lambda a: np.take_along_axis(a, a.argpartition(1), 1)[:, 1],
    "astype": call("astype", "f4"),
    "base": lambda a: (lambda b: (b.base, b[1:].T.base is b))(a.copy()),
    "choose": lambda a: (a % 2).choose([10, 20]),
    "clip": call("clip", 2, 6),
    "compress": call("compress", [True, False, True], 0),
    "ctypes": lambda a: (a.ctypes.shape[:], a.ctypes.strides_as(ctypes.c_int)[:]),
    "data": lambda a: (bytes(a.data), a.data.shape, a.data[1, 1], np.frombuffer(a.data, a.dtype)),
    "dot": call("dot", A.T),
    "dtype": assign("dtype", "u8"),
    "dump": dumped,
    "dumps": lambda a: pickle.loads(a.dumps()),
    "fill": call("fill", 4),
    "flags": lambda a: repr(a.copy().flags),
    "flat": lambda a: a.flat[5],
    "getfield": call("getfield", "u2", 0),
    "item": call("item", 5),
    "partition": lambda a: (a.partition(1), a[:, 1]),
    "put": call("put", [1, 9], [-1, -2]),
    "repeat": call("repeat", 2, 1),
    "reshape": call("reshape", 2, 6),
    "resize": lambda a: (lambda b: (b.resize(5, 3, refcheck=False), b))(a.copy()),
    "searchsorted": lambda a: np.sort(a[0]).searchsorted(3),
    "setfield": call("setfield", 1, "u1", 1),
    "setflags": lambda a: (a.setflags(write=False), raised(call("fill", 0))(a)),
    "shape": assign("shape", (2, -1)),
    "swapaxes": call("swapaxes", 0, 1),
    "take": call("take", [3, 0], 1),
    "to_device": call("to_device", "cpu"),
    "tofile": written,
    "view": call("view", "i4"),
    "__array_finalize__": call("__array_finalize__", None),
    "__array_function__": lambda a: a.__array_function__(np.sum, (type(a),), (a,), {}),
    "__array_ufunc__": lambda a: a.__array_ufunc__(np.add, "__call__", a, 1),
    "__array_wrap__": call("__array_wrap__", A + 1),
    "__bool__": lambda a: bool(a[1:2, :1]),
    "__class_getitem__": lambda a: type(a)[int, float].__args__,
    "__complex__": raised(complex),
    "__contains__": lambda a: (7 in a, 10 in a, [5, 0, 0, 0] in a, "a" in a, None in a),
    "__deepcopy__": copy.deepcopy,
    "__delitem__": raised(call("__delitem__", 0)),
    "__divmod__": lambda a: divmod(a, 4),
    "__dlpack__": lambda a: np.from_dlpack(a, copy=True),
    "__float__": raised(float),
    "__format__": raised(lambda a: f"{a:.2f}"),
    "__getitem__": lambda a: a[1:, ::-2],
    "__imatmul__": call("__imatmul__", A.T @ A),
    "__int__": raised(int),
    "__iter__": list,
    "__itruediv__": lambda a: operator.itruediv(a * 1.0, 2),
    "__matmul__": lambda a: a @ A.T,
    "__rdivmod__": lambda a: divmod(20, a + 1),
    "__reduce_ex__": lambda a: pickle.loads(pickle.dumps(a)),
    "__rfloordiv__": lambda a: 20 // (a + 1),
    "__rmod__": lambda a: 20 % (a + 1),
    "__rmatmul__": lambda a: A.T.tolist() @ a,
    "__rtruediv__": lambda a: 1 / (a + 1),
    "__setitem__": call("__setitem__", (1, slice(2)), -1),
    "__setstate__": call("__setstate__", np.arange(5.0).__reduce__()[2]),
    "__truediv__": lambda a: a / 2,
}
NOT_SAMPLED |= {"__repr__", "__str__"}  # they show the rank: see test_conversion.py
