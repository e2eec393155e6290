"""`rankwise.numpy`: NumPy's names and values, with large new arrays split."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from rankwise.numpy import _draws
from support import assert_close, assert_same, launch, layouts


@pytest.fixture(autouse=True)
def low_limits(monkeypatch, split_from):
    """Arrays of 100 elements are large, and are drawn in several pieces."""
    split_from(100)
    monkeypatch.setattr(_draws, "_PIECE", 37)


def assert_made(make, split, compare=assert_same):
    """`make(module)` gives NumPy's values, all split or all whole."""
    actual, expected = make(rnp), make(np)
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    for one, other in zip(actual, expected, strict=True):
        assert isinstance(one, rw.Array) == split, make.__code__.co_firstlineno
        compare(one, other, make.__code__.co_firstlineno)


def test_other_names_are_numpys_own():
    from rankwise.numpy import float32, sin
    from rankwise.numpy.linalg import norm
    from rankwise.numpy.testing import assert_raises

    assert (sin, float32, norm) == (np.sin, np.float32, np.linalg.norm)
    assert assert_raises is np.testing.assert_raises
    assert (rnp.typing, rnp.__version__, rnp.ndarray) == (np.typing, np.__version__, np.ndarray)
    assert rnp.random.BitGenerator is np.random.BitGenerator
    assert set(np.__all__) <= set(dir(rnp))
    assert all(hasattr(rnp.random, name) for name in np.random.__all__)
    assert not hasattr(rnp, "no_such_name")


@pytest.mark.parametrize(("n", "split"), [(3, False), (12, True)])
def test_creation_functions_give_numpys_values(n, split):
    for make in (
        lambda m: (m.zeros((n, n)), m.ones(n * n, "i1"), m.zeros([n, n], "U2", "F")),
        lambda m: (m.full((n, n), 2), m.full((n, n), m.arange(n), "f4"), m.empty((n, n), "i2") * 0),
        lambda m: (m.arange(n * n), m.arange(2, n, 0.1), m.arange(n * n, step=1, dtype="f4")),
        lambda m: (m.arange(stop=n * n), m.arange(n * n, 0, -1)),
        lambda m: m.arange("2020-01-01", n * n, dtype="M8[D]"),
        lambda m: (m.linspace(0, 1, n * n), m.linspace(m.arange(n), 9, n, False, axis=-1)),
        lambda m: (m.eye(n), m.eye(n, 2 * n, -1, int), m.identity(n, bool), m.tri(n, n + 1, 2)),
        lambda m: (m.indices((n, n)), m.mgrid[0:n, 0 : 1 : n * 1j], m.mgrid[: n * n]),
        lambda m: m.fromfunction(lambda i, j: i - 2 * j, (n, n), dtype=int),
        lambda m: tuple(m.meshgrid(m.arange(n), [0.5] * n)),
        lambda m: (m.outer(m.arange(n), range(n)), m.add.outer(m.arange(n), m.ones(n))),
        lambda m: (m.array([[1, 2]] * n * n), m.asarray(range(n * n)), m.array(np.ones(n * n))),
        lambda m: m.fromiter(range(n * n), float),
        lambda m: (m.arange(n)[:, None] * m.ones(n), sum(m.ogrid[:n, :n])),
        lambda m: (m.tile(m.arange(n), n), m.zeros_like(m.ones(2), shape=(n, n))),
    ):
        assert_made(make, split)
    for make in (lambda m: m.logspace(0, 2, n * n, base=3), lambda m: m.geomspace(-2, -90, n * n)):
        assert_made(make, split, assert_close)


def test_what_cannot_be_split_stays_whole():
    assert_made(
        lambda m: (m.zeros(200, object), m.full(200, None), m.array(2.0), m.ones(())), False
    )
    for bad in (lambda m: m.zeros(-1), lambda m: m.ones(200, order="Z"), lambda m: m.eye(20, -20)):
        with pytest.raises(ValueError):
            bad(rnp)
    with pytest.raises(ZeroDivisionError):
        rnp.arange(0, 200, 0)


def test_the_split_axis_is_the_first_that_is_not_short():
    shapes = {(1000, 3): 0, (3, 1000): 1, (20, 100): 0, (2, 50, 50): 1}
    assert {shape: rnp.zeros(shape).split for shape in shapes} == shapes


def test_array_and_asarray_copy_when_numpy_does():
    for x in (rnp.arange(200.0), rnp.arange(3.0), np.arange(200.0)):
        assert rnp.asarray(x) is rnp.asanyarray(x, float) is rnp.ascontiguousarray(x) is x
        rnp.array(x)[0] = rnp.asarray(x, "f4")[0] = rnp.asarray(x, copy=True)[0] = 7
        rnp.array(x, copy=None, ndmin=2)[0, 1] = 8
        assert (x[0], x[1]) == (0, 8)
        with pytest.raises(ValueError, match="avoid copy"):
            rnp.asarray(x, "f4", copy=False)
    memory = bytearray(200)
    rnp.asarray(memory)[0] = 1
    assert memory[0] == 1
    assert_made(lambda m: m.array([[m.arange(200), np.ones(200)]] * 2, "f4"), True)


def test_small_arrays_behave_as_numpys():
    a = rnp.arange(6.0).reshape(2, 3)
    assert repr(a) == repr(np.arange(6.0).reshape(2, 3))
    assert type(a.sum()) is type(a[0, 0]) is type(np.median(a)) is np.float64
    assert np.add(a, 1, out=a) is a
    assert np.divmod(a, 2, out=(None, b := a.copy()))[1] is b
    assert np.clip(a, 0, 9, out=a) is a
    assert type(pickle.loads(pickle.dumps(a))) is np.ndarray
    assert_same(copy.deepcopy(a), np.arange(1.0, 7).reshape(2, 3))
    assert_same(np.concatenate(a), np.arange(1.0, 7))
    assert_same(np.linalg.solve(2 * rnp.eye(2), a), a / 2)
    assert np.linalg.eigh(rnp.eye(2)).eigenvalues.tolist() == [1, 1]
    assert np.shares_memory(np.broadcast_to(a, (50, 2, 3)), a)
    assert np.ma.masked_less(a, 3).mean() == 4.5


def test_small_arrays_take_split_indices_and_values():
    def look_up(m):
        table, index = m.arange(12.0).reshape(4, 3), m.arange(200) % 4 - 1
        return table[index], table[index, index % 3], table[index, 1:], m.take(np.arange(5), index)

    def group(m):
        labels, edges = m.arange(200) % 7, m.arange(3)
        counts = m.bincount(labels)[labels], m.histogram(labels, 7)[0][labels]
        return *counts, edges.take(labels, mode="clip"), edges.searchsorted(labels)

    def assign(m):
        rows, x = m.zeros((3, 4)), m.arange(200.0).reshape(50, 4)
        rows[0], rows[1:, 0] = x[7], x[:2, 3]
        rows[2, m.arange(200) % 2 + 2] = x.ravel()
        rows += x[:3]
        m.add.at(rows[1], m.arange(200) % 4, 1)
        return rows

    assert_made(look_up, True)
    assert_made(group, True)
    assert_made(assign, False)
    with pytest.raises(ValueError, match="broadcast"):
        rnp.zeros(3)[:] = rnp.zeros(200)


def test_r_c_and_vectorize_take_split_arrays():
    def halve(x, by, limit=None):
        return (x / by if x else 0.0), x > limit[0]

    for n, split in ((3, False), (120, True)):
        for make in (
            lambda m, n=n: (m.r_[0, m.ones(n, "f4"), 2.5], m.r_[m.arange(n), 1:2:3j, [4, 5]]),
            lambda m, n=n: (m.c_[m.arange(n), m.ones((n, 2))], m.c_[m.arange(n), 0:n]),
            lambda m, n=n: m.vectorize(halve, excluded=["limit"])(
                m.arange(n), [[2], [4]], limit=[1]
            ),
            lambda m, n=n: m.vectorize(otypes="f")(abs)(m.arange(n) - 2),
        ):
            assert_made(make, split)
    with pytest.raises(ZeroDivisionError):
        rnp.vectorize(lambda x: 1 / (x - 199))(rnp.arange(200))


def test_files_are_written_once_and_read_in_blocks(shared_tmp):
    for n, split in ((3, False), (200, True)):
        rnp.save(shared_tmp / "a", rnp.arange(n))
        assert_made(lambda m: m.load(shared_tmp / "a.npy"), split)
        rnp.savetxt(shared_tmp / "a.txt", np.arange(n))
        assert_made(lambda m: m.loadtxt(shared_tmp / "a.txt"), split)
        rw.bcast(0)  # NumPy's own loadtxt has read it too
    assert isinstance(rnp.load(shared_tmp / "a.npy", "r"), np.memmap)
    rnp.savez(shared_tmp / "b", first=rnp.ones(3))
    with rnp.load(shared_tmp / "b.npz") as archive:
        assert_same(archive["first"], np.ones(3))
    rnp.savez(shared_tmp / "b", rnp.ones(200))
    assert_made(lambda m: m.load(shared_tmp / "b.npz")["arr_0"], True)
    for attempt in (lambda p: rnp.save(p, [1]), lambda p: rnp.save(p, rnp.ones(200)), rnp.load):
        with pytest.raises(FileNotFoundError):
            attempt(shared_tmp / "missing/a.npy")


def test_assertions_fail_on_every_rank_or_none():
    a = np.arange(12.0).reshape(4, 3)
    wrong = np.where(a == 11, 11.5, a)
    for x in list(layouts(a))[1::2]:
        for check in (rnp.testing.assert_allclose, rnp.testing.assert_array_equal):
            check(x, a)
            check(a.tolist(), x)
            check(x - x, 0)
            for other in (wrong, rw.asarray(wrong), a.T, 0):
                with pytest.raises(AssertionError):
                    check(x, other)
        rnp.testing.assert_allclose(x, desired=wrong, atol=0.6)


def assert_same_stream(make, sample, split=True):
    """The same numbers, and the stream goes on from the same place."""
    ours, theirs = make(rnp), make(np)
    for stream in (ours, theirs):
        # These leave half a word and a spare normal number waiting.
        stream.choice(5), stream.normal()
    assert_made(lambda m: sample(ours if m is rnp else theirs, m), split)
    assert [ours.choice(999), ours.normal()] == [theirs.choice(999), theirs.normal()]


def legacy(m):
    if m is np:  # its global stream is the very same one
        return np.random.RandomState(3)
    m.random.seed(3)
    return m.random


STREAMS = [lambda m: m.random.default_rng(1), lambda m: m.random.RandomState(2), legacy]


@pytest.mark.parametrize("make", STREAMS)
def test_draws_keep_numpys_streams(make):
    for sample in (
        lambda r, m: (r.random(150), r.uniform(-1, 2, (3, 77)), r.uniform(size=(2, 3, 41))),
        lambda r, m: (r.normal(1, scale=2, size=(41, 3)), r.standard_normal(101)),
        lambda r, m: (r.normal(m.arange(3), size=(41, 3)), r.poisson(m.arange(120))),
        lambda r, m: (r.binomial(9, m.linspace(0, 1, 120), (2, 120)), r.gamma(2, size=100)),
        lambda r, m: (r.choice(7, 130), r.choice([2.5, 4], 130, p=[0.3, 0.7])),
        lambda r, m: (r.choice(m.arange(200.0), 130), r.choice(200, 130, replace=False)),
        lambda r, m: r.choice(128, 130, p=m.full(128, 1 / 128)),
        lambda r, m: (r.permutation(130), r.permutation(m.arange(130.0))),
        lambda r, m: (r.shuffle(x := m.arange(130).reshape(65, 2)), x)[1],
        lambda r, m: (r.multinomial(5, [0.5, 0.5], 120), r.dirichlet([1, 2], 120)),
        lambda r, m: r.multivariate_normal([0, 1], m.eye(2), 120),
        lambda r, m: r.multivariate_normal(m.arange(4), m.eye(4), 120),
    ):
        assert_same_stream(make, sample)
    small = lambda r, m: (r.random(5), r.choice([1, 2]), r.choice(9, (2, 2)), r.normal([1, 2]))  # noqa: E731
    assert_same_stream(make, small, split=False)


@pytest.mark.parametrize("make", STREAMS)
def test_a_method_that_numpy_makes_of_a_large_draw_works(make):
    assert make(rnp).bytes(500) == make(np).bytes(500)
    assert_same_stream(make, lambda r, m: r.multivariate_normal([0, 1], m.eye(2), 60))


def test_lists_of_split_arrays_and_split_counts_are_seen():
    def pair(m):
        return [m.arange(150.0), m.linspace(99, 0, 150)]

    assert_made(lambda m: (m.mean(pair(m), axis=0), m.argmax(pair(m), 0)), split=True)
    assert_made(lambda m: (m.transpose(pair(m)), m.median([pair(m)], (0, 1))), split=True)
    assert_made(lambda m: m.sum([[1, 2], [3, 4]], 0), split=False)
    assert_made(lambda m: m.repeat([5, 7], m.arange(150)[2:4]), split=True)
    assert_made(lambda m: m.arange(2).repeat(m.arange(150)[2:4]), split=True)


def test_every_distribution_can_be_drawn_in_pieces():
    from rankwise.numpy._streams import DISTRIBUTIONS

    values = {"p": 0.4, "low": 2, "high": 9, "left": 1, "mode": 2, "right": 4}
    for make in STREAMS[:2]:
        for name, parameters in DISTRIBUTIONS.items():
            if hasattr(make(np), name):
                given = {key: values.get(key, 3) for key in parameters}
                assert_same_stream(make, lambda r, m, n=name, g=given: getattr(r, n)(size=101, **g))


def test_no_method_that_draws_is_left_to_numpy():
    others = {"bit_generator", "spawn", "get_state", "set_state"}
    for name in ("Generator", "RandomState"):
        public = {x for x in dir(getattr(np.random, name)) if not x.startswith("_")}
        assert public - others <= vars(getattr(rnp.random, name)).keys()


def test_copies_of_a_generator_go_on_splitting():
    for make in STREAMS[:2]:
        for duplicate in (copy.copy, copy.deepcopy):
            assert_same_stream(make, lambda r, m, f=duplicate: f(r).normal(size=101))


def test_draws_take_dtypes_and_out():
    for sample in (
        lambda r, m: tuple(r.integers(0, 2, 101, code) for code in ("?", "i1", "u2", "i4", "u8")),
        lambda r, m: (r.integers(3, size=101, endpoint=True), r.random(101, "f4")),
        lambda r, m: r.standard_normal(out=m.empty(101)),
        lambda r, m: r.choice(m.arange(202).reshape(2, 101), 60, axis=1),
    ):
        assert_same_stream(STREAMS[0], sample)
    assert_same_stream(legacy, lambda r, m: (r.rand(11, 11), r.randn(101), r.randint(9, size=101)))
    assert_same_stream(lambda m: m.random.Generator(m.random.Philox(4)), lambda r, m: r.random(101))
    for bad in (lambda r: r.normal(0, -1, 200), lambda r: r.normal([1, 2], size=200)):
        with pytest.raises(ValueError):
            bad(rnp.random.default_rng(0))


def test_draws_take_split_arguments_and_every_keyword():
    def matrix(m):
        return m.arange(120.0).reshape(10, 12)

    def into(out, fill):
        fill(out)
        return out

    for sample in (
        lambda r, m: (r.permuted(matrix(m), axis=0), r.permuted(matrix(m))),
        lambda r, m: into(matrix(m), lambda x: r.permuted(x, axis=1, out=x)),
        lambda r, m: into(m.empty(101), lambda x: r.random(None, "f8", x)),
        lambda r, m: into(matrix(m).T, lambda x: r.standard_exponential(method="inv", out=x)),
        lambda r, m: r.standard_gamma(m.arange(1.0, 102), out=m.empty(101)),
        lambda r, m: r.multivariate_normal(m.zeros(12), m.eye(12), 9, method="cholesky"),
        lambda r, m: r.integers(m.arange(101), 120, dtype="i1"),
        lambda r, m: (r.multinomial(m.arange(101), [0.5, 0.5]), r.dirichlet(m.ones(101), 2)),
        lambda r, m: r.choice(128, 110, False, m.full(128, 1 / 128)),
        lambda r, m: r.multivariate_hypergeometric([5, 9, 2], 4, 101),
        lambda r, m: r.multivariate_hypergeometric([5, 9, 2], 4, 101, "count"),
        lambda r, m: r.normal([m.arange(101), m.ones(101)]),
    ):
        assert_same_stream(STREAMS[0], sample)
    assert_same_stream(STREAMS[1], lambda r, m: r.tomaxint(101))


def test_libraries_get_plain_arrays_from_our_generators():
    library = {"__name__": "library", "__file__": "/site-packages/library.py"}
    sample = eval("lambda stream: stream.normal(size=200)", library)
    for make in STREAMS[:2]:
        drawn = sample(make(rnp))
        assert type(drawn) is np.ndarray
        assert_same(drawn, sample(make(np)))
        assert isinstance(make(np), type(make(rnp)))


def test_no_rank_holds_the_whole_of_a_large_draw(monkeypatch):
    monkeypatch.setattr(_draws, "_PIECE", 1000)
    rng = rnp.random.default_rng(0)
    rng.normal(size=100)
    tracemalloc.start()  # it sees NumPy's memory, and not the blocks
    x = rng.normal(size=(2, 50_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 8


@pytest.mark.launches
def test_ranks_that_draw_from_different_streams_are_told():
    job = launch(
        """
        import rankwise as rw, rankwise.numpy as np
        np.random.default_rng(rw.world.rank).random(10)
        """,
        2,
        env={"RW_SPLIT_FROM": "10"},
    )
    assert job.returncode != 0
    assert "CollectiveError" in job.stderr


@pytest.mark.launches
def test_ranks_with_different_instruction_sets_get_the_same_bits():
    targets = np.show_config("dicts")["SIMD Extensions"].get("found")
    if not targets:
        pytest.skip("NumPy has only its baseline loops for this processor")
    job = launch(
        """
        import os, sys
        from mpi4py.MPI import COMM_WORLD as comm
        if comm.rank == 1:
            os.environ["NPY_DISABLE_CPU_FEATURES"] = sys.argv[1]
        import numpy, rankwise as rw, rankwise.numpy as np
        found = numpy.show_config("dicts")["SIMD Extensions"].get("found")
        assert bool(found) == (comm.rank == 0)
        names = "exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arctan sinh tanh cbrt"
        calls = [getattr(np, name) for name in names.split()]
        calls += [lambda x: x**1.7, lambda x: np.arctan2(x, 0.3), lambda x: abs(np.exp(x + 1j * x))]
        for dtype in "fd":
            small = np.linspace(0.01, 0.99, 1000, dtype=dtype)
            split = rw.asarray(small)
            for call in calls:
                result = call(small)
                assert isinstance(result, numpy.ndarray)
                assert (call(split) == result).all(), call
                assert len(set(comm.allgather(result.tobytes()))) == 1, call
        """,
        2,
        args=[" ".join(targets)],
    )
    assert job.returncode == 0, job.stderr


def test_unseeded_streams_are_fresh_and_shared_by_all_ranks():
    random = rnp.random
    for make in (
        random.default_rng,
        random.RandomState,
        lambda: random.Generator(random.SFC64()),
        lambda: random.default_rng(random.SeedSequence().spawn(1)[0]),
        lambda: random.seed() or random,
    ):
        first, second = make().random(), make().random()
        assert first != second
        assert set(rw.from_local([first]).gather()) == {first}
    original = random.Generator(random.PCG64())
    assert copy.deepcopy(original).random() == original.random()


def test_replaced_functions_can_be_pickled():
    for function in (rnp.mean, rnp.zeros, rnp.loadtxt, rnp.savetxt, rnp.histogram):
        assert pickle.loads(pickle.dumps(function)) is function
