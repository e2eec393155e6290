"""Who converts an array, and what to do instead if it is too large.

`__array__` is not told, so the answer comes from the stack.
"""

import sys
from types import FrameType

_PLOT = "Plot a slice, such as x[::10, ::10], or reduce first, as with np.histogram."
_DATASET = "Create the dataset by shape and dtype, and write it with x.store(dataset)."
_WAYS_OUT = {
    **dict.fromkeys(("matplotlib", "mpl_toolkits", "seaborn", "plotly", "PIL"), _PLOT),
    **dict.fromkeys(("h5py", "h5netcdf", "netCDF4", "zarr"), _DATASET),
    "pandas": "Reduce or sample first, as in x[::100], or pass rw.gather(x).",
    "scipy": "Use NumPy's function for the job or rw.map_overlap, or pass a slice or rw.gather(x).",
    "sklearn": "Fit on a sample, such as x[::100], and predict with rw.map_overlap.",
    "xarray": "Select or reduce first, or take the split array from .data and not .values.",
}
_DIRECT = (
    "Use a slice or rw.gather(x). Write np.uint8(x) as x.astype(np.uint8), and for a "
    "NumPy array a, a[x] as rw.take(a, x, axis=0)."
)

_SUBCLASSES = ("numpy.ma.", "numpy.matrixlib.", "numpy._core.records", "numpy._core.defchararray")

# These catch every Exception from converting a list of arrays, and answer False.
_ANSWER_ON_ERROR = ("numpy._core.numeric.array_equal", "numpy._core.numeric.array_equiv")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def way_out_for(package: str) -> str:
    return _WAYS_OUT[package]


def converting_caller() -> tuple[str, str]:
    """The library that the user's code called, and the way out for it."""
    found = "numpy.asarray", _DIRECT
    frame: FrameType | None = sys._getframe()
    while frame and (package := _package(frame)) in ("numpy", "rankwise", *_WAYS_OUT):
        if package in _WAYS_OUT:
            found = package, _WAYS_OUT[package]
        frame = frame.f_back
    return found


def _direct_caller() -> str:
    """The module and name of the nearest function that is not ours, nor a helper of SciPy's."""
    frame = sys._getframe()
    while frame.f_back and (
        _package(frame) == "rankwise"
        or str(frame.f_globals.get("__name__")).startswith("scipy._lib.")
    ):
        frame = frame.f_back
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"


def caller_is_pillow() -> bool:
    """Whether it is `Image.fromarray`, which asks for `__array_interface__` and no `__array__`."""
    return _direct_caller() == "PIL.Image.fromarray"


def caller_hides_errors() -> bool:
    """Whether an Exception from this conversion would turn into a wrong answer."""
    return _direct_caller() in _ANSWER_ON_ERROR


def caller_converts_by_atleast() -> bool:
    """SciPy passes what `atleast_1d` and `atleast_2d` give it to compiled code."""
    return _direct_caller().startswith("scipy.")


def maker_of_subclass() -> FrameType | None:
    """The code that has asked NumPy for a masked array, a matrix or a recarray, if any has."""
    frame, found = sys._getframe(), False
    while frame.f_back and _package(frame) in ("numpy", "rankwise"):
        found |= frame.f_globals["__name__"].startswith(_SUBCLASSES)
        frame = frame.f_back
    return frame if found else None


def caller_takes_a_copy() -> bool:
    """Whether the caller may write to what it converts, and promises nothing of that to its own.

    From version 3 pandas copies a NumPy array, but keeps what any other converts to. scipy.fft
    writes only under `overwrite_x`, which leaves the input undefined. SciPy's rotations only read,
    but their compiled code refuses a read-only array.
    """
    caller = _direct_caller()
    if caller.startswith("pandas."):
        return int(sys.modules["pandas"].__version__.partition(".")[0]) >= 3
    return caller.startswith(("scipy.fft.", "scipy.spatial.transform."))
