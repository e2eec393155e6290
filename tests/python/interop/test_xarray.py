"""A DataArray that wraps an rw.Array stays split."""

import numpy as np
import pytest
import xarray as xr
from scipy import special

import rankwise as rw
from support import assert_close, layouts

VALUES = np.random.default_rng(0).standard_normal((9, 5))
VALUES[2, 3] = np.nan


def wrap(data):
    return xr.DataArray(data, dims=("time", "x"), coords={"time": np.arange(9) * 10})


EXPRESSIONS = {
    "arithmetic": lambda d: 2 * d**2 - d / (abs(d) + 1),
    "broadcast": lambda d: d.T * d.time + d,
    "ufuncs": lambda d: np.exp(special.erf(d)),
    "slices": lambda d: d.isel(time=slice(1, None, 2), x=slice(None, None, -1)),
    "labels": lambda d: d.sel(time=slice(20, 60)),
    "lists": lambda d: d.isel(time=[8, 0, 3], x=[4, 1]),
    "aligned": lambda d: d[1:] - d[:-1],
    "where": lambda d: d.where(d > 0),
    "where_other": lambda d: d.where(d.time > 20, -d),
    "xr_where": lambda d: xr.where(d > 0, d, 0),
    "fillna": lambda d: d.fillna(0).astype("f4"),
    "anomaly": lambda d: d - d.mean("time"),
    "cumsum": lambda d: d.cumsum("time"),
    "clip": lambda d: d.clip(-1, 1).round(1).copy(),
    "shift": lambda d: d.shift(time=1) + d.roll(x=2),
    "concat": lambda d: xr.concat([d, d], "x"),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_an_expression_stays_split(name):
    expected = EXPRESSIONS[name](wrap(VALUES))
    for split in (0, 1):
        result = EXPRESSIONS[name](wrap(rw.asarray(VALUES, split=split)))
        assert isinstance(result.data, rw.Array)
        assert result.dims == expected.dims
        assert_close(result.data, expected.data, atol=1e-14)


@pytest.mark.parametrize("name", ["sum", "mean", "std", "min", "max", "count"])
def test_a_reduction_stays_split_unless_it_takes_the_split_dimension(name):
    for x in layouts(VALUES):
        for dim in ("time", "x", None):
            for keywords in [{}] if name == "count" else [{}, {"skipna": False}]:
                result = getattr(wrap(x), name)(dim, **keywords)
                assert isinstance(result.data, rw.Array) == (dim == wrap(x).dims[1 - x.split])
                expected = getattr(wrap(VALUES), name)(dim, **keywords)
                assert_close(result.data, expected.data, (dim, keywords), atol=1e-14)


def test_an_integer_index_gives_a_split_vector_or_a_value():
    data = wrap(rw.asarray(VALUES))
    assert isinstance(data.isel(x=1).data, rw.Array)
    assert_close(data.isel(time=4).data, VALUES[4])
    assert float(data.isel(time=4, x=1)) == VALUES[4, 1]


def test_our_ufuncs_take_a_data_array_and_give_one():
    twice = rw.vectorize(lambda a: 2 * a)
    result = twice(rw.negative(wrap(rw.asarray(VALUES))))
    assert result.dims == ("time", "x")
    assert_close(result.data, -2 * VALUES)


def test_nothing_gathers_past_the_limit(gather_limit):
    gather_limit(0)
    data = wrap(rw.asarray(VALUES))
    assert ("rankwise.Array" if rw.world.size > 1 else "array([") in repr(data)
    with pytest.raises(TypeError, match="(?s)^xarray.*RW_GATHER_LIMIT.*.data"):
        data.values  # noqa: B018
