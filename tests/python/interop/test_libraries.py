"""Libraries that test for `ndarray` answer a split array as they answer NumPy's."""

import ast
import inspect
import io
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.colors import LightSource
from scipy import ndimage, optimize, sparse, stats
from scipy.linalg import interpolative
from scipy.sparse import linalg
from scipy.spatial.transform import Rotation
from sklearn.cluster import KMeans
from sklearn.linear_model import lars_path

import rankwise as rw
from support import distribute, launch, whole

N = 12
rng = np.random.default_rng(0)
square = rng.random((N, N))
ARRAYS = {
    "x": rng.random(N),
    "y": np.sort(rng.random(N)),
    "keys": rng.integers(0, 3, N),
    "mask": rng.random(N) < 0.5,
    "order": rng.permutation(N),
    "m": rng.random((N, 3)),
    "words": np.array(list("abc" * 4)),
    "days": np.datetime64("2020-01-01") + np.arange(N),
    "records": np.array([(k, k / 2) for k in range(N)], "i4,f8"),
    "A": square + square.T + N * np.eye(N),
}
LIBRARIES = {"np": np, "pd": pd, "optimize": optimize, "linalg": linalg}
LIBRARIES |= {"h5py": h5py, "io": io, "interpolative": interpolative, "Rotation": Rotation}
LIBRARIES |= {"stats": stats, "ndimage": ndimage, "LightSource": LightSource}
LIBRARIES |= {"KMeans": KMeans, "lars_path": lars_path}

CALLS = """
df[mask]
s[mask]
df.loc[mask, "x"]
df.iloc[mask]
df.T.iloc[:, mask]
df.index[mask]
pd.DatetimeIndex(days)[mask]
df.loc[mask, "x"] *= 2; df
df.iloc[mask, 0] = y[mask]; df
df[mask] = None; df
s[mask] = 0; s
table[m > 0.5] = 0; table
table.where(m > 0.5, -m)
table.mask(m > 0.5, -m)
table * m
m * table
table > m / 2
table.sub(m)
table += m; table
x += s; x
np.maximum(s, y)
np.maximum(y, s)
df.words == words
pd.Series(days) - days
pd.DatetimeIndex(days) > days[::-1]
df.groupby(keys).x.sum()
df.groupby(["words", mask]).size()
s.groupby(by=words).transform("mean")
df.pivot_table("x", keys, mask)
df.merge(df, left_on=keys, right_on="keys")
pd.merge(df, df, left_on=keys, right_on=order)
df.set_index([keys, order])
pd.Index(order).delete(keys)
pd.unique(keys)
pd.Series(x, index=[keys, order])
pd.factorize(words)[0]
pd.DataFrame(records)
pd.DataFrame.from_records(records)
new = pd.DataFrame(m); new.iloc[0] = 5; new
labelled.interp(i=y).values
linalg.cg(A, x, rtol=1e-13)[0]
linalg.eigsh(A, 2, v0=x)[0]
linalg.lsqr(m, x)[0]
linalg.splu(S).solve(m, trans="T")
linalg.factorized(S)(x)
interpolative.svd(A, 2, rand=False)[1]
optimize.least_squares(lambda w: m @ w - x, [1, 1, 1], lambda w: m).x
optimize.least_squares(lambda w: m @ w - x, [1, 1, 1], lambda w: m, method="lm").x
optimize.minimize(lambda w: w @ A @ w, x, jac=lambda w: 2 * A @ w, method="L-BFGS-B").x
optimize.minimize(lambda w: w @ A @ w, x, jac=lambda w: 2 * A @ w, method="SLSQP").x
optimize.isotonic_regression(x).x
stats.gaussian_kde(m.T, weights=x)(m.T)
ndimage.laplace(A)
ndimage.sobel(A, 0, out := A * 0); out
ndimage.gaussian_filter(A, 1, output=A); A
ndimage.uniform_filter1d(x, 3, output=y[::-1]); y
LightSource().hillshade(A)
KMeans(3, init=m[:3]).fit(m).cluster_centers_
lars_path(m, x)[0]
f = h5py.File(io.BytesIO(), "w"); f["d"] = y; f["d"].read_direct(x); x
Rotation.from_euler("x", 1).apply(m)
Rotation.from_rotvec(m).apply(m)
f = h5py.File(io.BytesIO(), "w"); f["d"] = x; f["d"][mask] = 0; f["d"][:]
f = h5py.File(io.BytesIO(), "w"); f["d"] = x; f["d"].write_direct(y); f["d"][mask]
""".strip().splitlines()


def outcome(code, convert):
    names = LIBRARIES | {name: convert(array.copy()) for name, array in ARRAYS.items()}
    names |= {
        "df": pd.DataFrame({name: ARRAYS[name] for name in ("x", "keys", "words")}),
        "s": pd.Series(ARRAYS["x"], copy=True),
        "table": pd.DataFrame(ARRAYS["m"], copy=True),
        "labelled": xr.DataArray(ARRAYS["x"], {"i": np.linspace(0, 1, N)}),
        "S": sparse.csc_array(ARRAYS["A"]),
    }
    *statements, last = map(ast.unparse, ast.parse(code).body)
    exec("\n".join(statements), names)
    return eval(last, names)


@pytest.mark.parametrize("code", CALLS)
def test_a_call_gives_what_it_gives_for_numpys_arrays(code):
    layout = np.random.default_rng(len(code))
    actual = outcome(code, lambda array: distribute(array, layout))
    expected = outcome(code, lambda array: array)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(actual, expected)
    elif isinstance(expected, pd.Index):
        pd.testing.assert_index_equal(actual, expected)
    else:
        np.testing.assert_allclose(whole(actual), expected, atol=1e-9, strict=True)


def test_a_write_through_a_frame_that_shares_memory_is_not_lost():
    table = pd.DataFrame(rw.zeros((4, 2)), copy=False)
    with pytest.raises(ValueError, match="read-only"):
        table.iloc[0, 0] = 1


def test_past_the_limit_the_error_names_the_library(gather_limit):
    gather_limit(4)
    with pytest.raises(TypeError, match=r"pandas needs all of shape \(12,\).*\nReduce or sample"):
        pd.Series(ARRAYS["x"])[rw.asarray(ARRAYS["mask"])]


def test_pandas_still_finds_chained_assignment():
    table = pd.DataFrame({"a": [1, 2]})
    with pytest.warns(Warning, match="chained assignment") as caught:
        table["a"][0] = 5
    assert caught[0].filename == __file__


def test_a_replaced_function_keeps_its_name_signature_and_pickle():
    assert pd.unique.__name__ == "unique"
    assert "by" in inspect.signature(pd.DataFrame.groupby).parameters
    assert "self" not in inspect.signature(pd.Series().groupby).parameters
    for function in (pd.unique, ndimage.sobel):
        assert pickle.loads(pickle.dumps(function)) is function
    assert pickle.loads(pickle.dumps(pd.Series([1]).add))(1).tolist() == [2]


@pytest.mark.launches
@pytest.mark.parametrize("modules", ["rankwise, h5py", "h5py, rankwise"])
def test_the_order_of_imports_does_not_matter(modules):
    script = f"""
        import io, {modules}
        dataset = h5py.File(io.BytesIO(), "w").create_dataset("d", data=[4, 5, 6])
        print(dataset[rankwise.arange(3) > 0], type(h5py.__loader__).__name__)
    """
    assert launch(script).stdout == "[5 6] SourceFileLoader\n"
