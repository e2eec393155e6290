"""Which loops rw.vectorize compiles. None of this depends on the rank count, so it runs once."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import rankwise as rw
from support import assert_same, launch

pytestmark = pytest.mark.launches


def test_a_results_dtype_does_not_depend_on_which_call_came_first():
    for order in itertools.permutations(["f8", "f4"]):
        add = rw.vectorize(lambda a, b: a + b)
        assert add.types == [] and add.find_loop(["f4", "f4"]) is None
        for code in order:
            assert add(rw.ones(3, code), 0.5).dtype == code
        assert add.types == ["ff->f", "dd->d"] and add.find_loop(["f4", float]) == "ff->f"
        add.disable_compile()
        assert add(rw.ones(3, "i2"), True).dtype == np.float32
        assert add(rw.ones(3, "i4"), True).dtype == np.float64
        with pytest.raises(TypeError, match="its loops are"):
            add(rw.ones(3), 1j)


def test_dtype_and_signature_choose_the_precision_of_the_work():
    add = rw.vectorize(lambda a, b: a + b)
    x = rw.full(2, 2**24, "f4")
    assert_same(add(x, 1, dtype="f8"), np.full(2, 2**24 + 1.0))
    assert_same(add(x, 1, signature="dd->d"), np.full(2, 2**24 + 1.0))
    assert_same(add(x, 1), np.full(2, 2**24, "f4"))
    assert_same(add(rw.ones(2, "f2"), 1), np.full(2, 2, "f4"))
    assert add.types == ["ff->f"]


def test_a_python_integer_stays_one_if_the_kernel_needs_that():
    shifted = rw.vectorize(lambda a, places: a * (1 << places))
    assert_same(shifted(rw.ones(2), 3), np.full(2, 8.0))


def test_a_fold_widens_until_the_kernel_takes_its_own_result():
    add = rw.vectorize(lambda a, b: a + b, identity="reorderable")
    x = rw.full((3, 2), 100, "i1")
    assert_same(add.reduce(x, axis=None), np.int64(600))
    assert_same(add.accumulate(x, dtype="i1")[:, 0], np.array([100, -56, 44], "i1"))
    assert add.identity is None
    with pytest.raises(TypeError, match="own results"):
        rw.vectorize(lambda a, b: a < b).reduce(rw.ones(3))


def test_booleans_complex_numbers_and_times_pass_through():
    pick = rw.vectorize(lambda flag, a, b: a if flag else b)
    flags = np.arange(200) % 3 == 0
    for a in (np.arange(200) * 1j, np.arange(200).astype("M8[s]"), ~flags):
        assert_same(pick(rw.asarray(flags), a, a[7]), np.where(flags, a, a[7]))
    assert_same(rw.vectorize(lambda a: True)(rw.ones(2)), np.ones(2, bool))


def test_records_may_be_returned_whole_or_as_nested_tuples():
    pairs = np.zeros(300, [("value", "f4"), ("index", "i8")])
    pairs["value"], pairs["index"] = np.arange(300) % 17, np.arange(300)
    best = rw.vectorize(lambda a, b: b if b.value > a.value else a, algebra="associative")
    assert best.reduce(rw.asarray(pairs)).item() == (16.0, 16)
    false = rw.vectorize(lambda a, b: (a.value, a.index - b.index), algebra="associative")
    with pytest.raises(ValueError, match="as sequential"):
        false.reduce(rw.asarray(pairs))

    @rw.vectorize(identity=([[1, 0], [0, 1]],), algebra="associative")
    def product(a, b):
        p, q = a.m, b.m
        return (
            (p[0, 0] * q[0, 0] + p[0, 1] * q[1, 0], p[0, 0] * q[0, 1] + p[0, 1] * q[1, 1]),
            (p[1, 0] * q[0, 0] + p[1, 1] * q[1, 0], p[1, 0] * q[0, 1] + p[1, 1] * q[1, 1]),
        )

    matrices = np.zeros(90, [("m", "i8", (2, 2))])
    matrices["m"] = [[1, 1], [1, 0]]
    assert (
        product.reduce(rw.asarray(matrices))["m"][0, 1] == 2880067194370816120
    )  # Fibonacci's 90th
    with pytest.raises(TypeError, match="must return a number"):
        rw.vectorize(lambda a: (a, a))(rw.ones(2))


def test_a_generalised_kernel_without_signatures_takes_its_dtype_from_out():
    @rw.guvectorize("(m,n),(n)->(m)")
    def apply(matrix, vector, result):
        for i in range(matrix.shape[0]):
            result[i] = 0
            for j in range(matrix.shape[1]):
                result[i] += matrix[i, j] * vector[j]

    a, v = np.arange(24).reshape(2, 3, 4), np.arange(8)[::2]
    assert_same(apply(rw.asarray(a), v, rw.empty((2, 3))), (a @ v).astype(float))
    assert_same(apply(rw.asarray(a), v, dtype=float), (a @ v).astype(float))
    assert apply.types == ["ll->d"]


def test_a_kernel_that_changes_its_arguments_leaves_the_arrays_alone():
    @rw.vectorize(identity=(1.0, 0.0), algebra="associative")
    def compose(first, then):
        first.shift = first.shift * then.scale + then.shift
        first.scale *= then.scale
        return first

    steps = np.full(40, np.array((0.5, 1), [("scale", "f8"), ("shift", "f8")]))
    x = rw.asarray(steps)
    assert compose(x, x)[-1].item() == (0.25, 1.5)
    assert_same(compose.accumulate(x)["shift"], 2 - 0.5 ** np.arange(40))
    assert_same(x, steps)

    @rw.guvectorize(["void(f8[:], f8[:])"], "(n)->()")
    def doubled_sum(row, result):
        row[0] += row[1]
        result[0] = 2 * row[0]

    for rows in (rw.ones((4, 2)), np.broadcast_to(rw.ones(2), (4, 2))):
        assert_same(doubled_sum(rows), np.full(4, 4.0))
        assert (rows == 1).all()


def test_a_kernel_may_call_python_through_a_pointer_on_any_thread():
    script = """
        import ctypes, numpy as np, rankwise as rw
        callback = ctypes.CFUNCTYPE(ctypes.c_int8, ctypes.c_int8)(lambda a: a + 1)
        kernel = rw.vectorize(["i1(i1, i1)"])(lambda a, b: callback(a) if b else 1)
        # Small operands, which by themselves would not be worth letting go of the GIL.
        assert kernel(np.zeros((4000, 1), "i1"), np.eye(1, 4000, dtype="i1")).all()
    """
    job = launch(script, env={"OMP_NUM_THREADS": "2"})
    assert job.returncode == 0, job.stderr


@rw.vectorize
def halve(a):
    return a / 2


def test_a_ufunc_is_pickled_and_copied_as_a_function_is():
    for ufunc in (rw.add, halve):
        assert pickle.loads(pickle.dumps(ufunc)) is copy.deepcopy(ufunc) is ufunc


def test_a_kernel_that_draws_random_numbers_runs_once():
    noisy = rw.vectorize(lambda a: a + np.random.random())
    y = noisy(rw.zeros(50000))
    assert y.max() == y.gather().max()


def test_a_kernel_can_be_loaded_from_numbas_cache(tmp_path):
    script = tmp_path / "cached.py"
    script.write_text(
        "import rankwise as rw\n"
        "@rw.vectorize(['f8(f8)'], cache=True)\n"
        "def twice(a):\n"
        "    return 2 * a\n"
        "y = twice(rw.ones(50000))\n"
        "print(y.local.sum())\n"
    )
    for message in ("data saved", "data loaded"):
        job = launch(script, env={"NUMBA_DEBUG_CACHE": "1"})
        assert message in job.stdout and "100000.0" in job.stdout, job.stdout + job.stderr


def test_numba_is_optional():
    job = launch(
        """
        import sys, rankwise as rw
        assert "numba" not in sys.modules and not hasattr(rw.add, "_numba_type_")
        sys.modules["numba"] = None
        rw.vectorize(lambda a: a)
        """
    )
    assert "ImportError: rankwise.vectorize and guvectorize need Numba" in job.stderr
