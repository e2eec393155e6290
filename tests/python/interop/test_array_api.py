"""The array API standard, and SciPy and scikit-learn computing through it without a gather."""

import inspect

import numpy as np
import pytest

import rankwise as rw
from rankwise import array_api as xp
from support import assert_close, assert_same, distribute, launch, layouts

A = np.random.default_rng(0).integers(-4, 5, (7, 3)) / 2

# The standard's functions that take an array, with its own keywords.
CALLS = {
    "x, device='cpu'": "zeros_like ones_like asarray from_dlpack",
    "x, 3, dtype=xp.int8, device=x.device": "full_like",
    "x, dtype=xp.float32, copy=True": "asarray",
    "x, xp.int32, copy=False, device='cpu'": "astype",
    "x, k=1": "tril triu",
    "x[:, 0], x[0, :], indexing='ij'": "meshgrid",
    "x": """matrix_transpose nonzero unique_all unique_counts unique_inverse real imag conj round
        signbit unstack linalg.matrix_transpose linalg.svdvals linalg.matrix_rank""",
    "x, min=-1.0": "clip",
    "x, axis=0": "argmax argmin flip expand_dims diff unstack",
    "x, axis=(0, 1), keepdims=True": """all any max min mean sum prod count_nonzero
        linalg.vector_norm""",
    "x, axis=0, correction=1.5": "std var",
    "x, axis=0, dtype=xp.float32, include_initial=True": "cumulative_sum cumulative_prod",
    "x, axis=0, stable=True": "sort argsort",
    "[x, x], axis=None": "concat",
    "(x, x), axis=-1": "stack",
    "x, (1, 0)": "permute_dims",
    "x, (3, -1), copy=True": "reshape",
    "x, 2, axis=0": "roll repeat",
    "x, (2, 1)": "tile",
    "x, 0, -1": "moveaxis",
    "x[:1, :], axis=0": "squeeze",
    "x, (2, 7, 3)": "broadcast_to",
    "x, x[:1, :]": "broadcast_arrays atan2 pow logaddexp nextafter vecdot linalg.cross",
    "x > 0, x, 1.0": "where",
    "xp.sort(x[:, 0]), x, side='right'": "searchsorted",
    "x, xp.asarray([6, 0]), axis=0": "take",
    "x, xp.argsort(x, axis=0, stable=True), axis=0": "take_along_axis",
    "x, x.mT, axes=1": "tensordot linalg.tensordot",
    "x.mT, x": "matmul linalg.matmul",
    "x, offset=-1": "linalg.diagonal linalg.trace",
    "x[:, 0], x[:, 1]": "linalg.outer isin",
    "x, mode='reduced'": "linalg.qr",
    "x, full_matrices=False": "linalg.svd",
    "x, rtol=None": "linalg.pinv",
    "x, ord='nuc', keepdims=True": "linalg.matrix_norm",
    "x, n=4, axis=0, norm='ortho'": "fft.fft fft.rfft fft.ihfft",
}


def test_the_standards_functions_give_numpys_values(gather_limit):
    gather_limit(0)
    rng = np.random.default_rng(1)
    for arguments, names in CALLS.items():
        for name in names.split():
            call = f"xp.{name}({arguments})"
            with np.errstate(all="ignore"):
                ours = eval(call, {"xp": xp, "x": distribute(A, rng)})
                theirs = eval(call, {"xp": np, "x": A})
            many = isinstance(theirs, tuple | list)
            for one, other in zip(*(x if many else [x] for x in (ours, theirs)), strict=True):
                assert_close(one, other, call, atol=1e-14)


def test_where_the_standard_departs_from_numpy():
    for x in layouts(A):
        order = np.argsort(-A, axis=0, stable=True)
        assert_same(xp.argsort(x, axis=0, descending=True), order)
        assert_same(xp.sort(x, axis=0, descending=True), np.take_along_axis(A, order, 0))
    assert xp.clip(x.astype("f4"), np.zeros(3)).dtype == xp.float32
    assert xp.finfo(x).bits == xp.iinfo(x.astype("i8")).bits == 64
    assert xp.from_dlpack(x) is x
    assert xp.unique_values(np.array([0, 1, 2, 1])).tolist() == [0, 1, 2]


def test_dlpack_names_the_standards_keywords():
    keywords = list(inspect.signature(rw.ones(3).__dlpack__).parameters)
    assert keywords == ["stream", "max_version", "dl_device", "copy"]


def test_results_that_have_lost_the_split_axis_claim_the_same_namespace():
    x = rw.asarray(A)
    assert x.__array_namespace__(api_version="2023.12") is xp
    assert x.sum(axis=0).__array_namespace__() is xp.ones(3).__array_namespace__() is xp
    assert xp.__array_namespace_info__().default_device() == x.device
    with pytest.raises(ValueError, match="1999"):
        x.__array_namespace__(api_version="1999.01")


LIBRARIES = """
    import numpy as np, scipy.special  # one library before rankwise, and one after
    import rankwise as rw, sklearn
    from scipy import fft, integrate, special, stats
    from scipy.cluster import vq
    from sklearn import decomposition, discriminant_analysis, linear_model, metrics, preprocessing

    sklearn.set_config(array_api_dispatch=True)
    rng = np.random.default_rng(0)
    A = rng.normal(size=(300, 4)) * [1, 2, 3, 4]
    b, k = A @ [1, 0, 2, 1] + rng.normal(size=300), (A[:, 0] > 0) + (A[:, 1] > 1) * 1
    calls = '''
        stats.zscore(X)
        stats.skew(X)
        stats.describe(y).kurtosis
        stats.sem(X)
        stats.ttest_ind(X, X + 0.1).pvalue
        stats.pearsonr(y, X[:, 0]).statistic
        stats.entropy(abs(y))
        special.softmax(X, axis=0)
        special.logsumexp(X, axis=0)
        special.erf(X)
        integrate.trapezoid(X, axis=0)
        integrate.cumulative_trapezoid(y, initial=0)
        fft.rfft(X, axis=0)
        vq.whiten(X)
        preprocessing.StandardScaler().fit_transform(X)
        preprocessing.MinMaxScaler().fit(X).transform(X)
        preprocessing.normalize(X)
        decomposition.PCA(2, svd_solver="full").fit_transform(X)
        decomposition.PCA(2).fit(X).transform(X)
        linear_model.Ridge(solver="svd").fit(X, y).predict(X)
        linear_model.Ridge(solver="svd").fit(X, y).predict(A[:5])
        discriminant_analysis.LinearDiscriminantAnalysis().fit(X, c).predict(X)
        metrics.r2_score(y, X[:, 2])
        metrics.mean_squared_error(y, X[:, 2])
        metrics.accuracy_score(c, c[::-1])
        metrics.pairwise.euclidean_distances(X, A[:3] + 1)
    '''
    counts = [120, 0, 180]
    split = [rw.asarray(each).redistribute(counts=counts) for each in (A, b, k)]
    for call in calls.split("\\n")[1:-1]:
        ours, theirs = (eval(call, globals() | dict(zip("Xyc", v))) for v in (split, (A, b, k)))
        assert np.allclose(rw.gather(ours), theirs, 1e-9, 1e-9), call
        assert isinstance(ours, rw.Array) or np.size(theirs) < 100, call
    assert not rw.world.stats()["bytes_gathered"]
"""


@pytest.mark.launches
def test_scipy_and_scikit_learn_compute_on_split_arrays():
    pytest.importorskip("sklearn")
    settings = {"SCIPY_ARRAY_API": "1", "RW_GATHER_LIMIT": "0"}
    job = launch(LIBRARIES, 3, env=settings, timeout=200)
    assert job.returncode == 0, job.stderr
