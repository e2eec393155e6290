"""RW_PROFILE."""

import pytest

from support import launch

pytestmark = pytest.mark.launches

SCRIPT = """
    import numpy as np, rankwise as rw
    x = rw.ones(2_000_000).redistribute(counts=[1_999_990, 10])
    for _ in range(3):
        np.sin(x).sum()
    np.subtract(x[1:], x[:-1])
"""


def test_the_profile_gives_calls_time_imbalance_and_bytes_for_each_operation():
    job = launch(SCRIPT, 2, env={"RW_PROFILE": "1"})
    assert job.returncode == 0, job.stderr
    title, header, *lines = job.stderr.splitlines()
    assert title.startswith("rankwise profile: 2 ranks")
    assert header.split() == ["operation", "calls", "seconds", "imbalance", "bytes", "sent"]
    rows = {name: [*map(float, rest)] for name, *rest in (line.rsplit(None, 4) for line in lines)}
    calls, seconds, imbalance, _ = rows["add.reduce"]
    assert calls == rows["sin"][0] == 3
    assert seconds > 0
    assert 1 <= imbalance <= 2
    assert (rows["sin"][3], rows["subtract"][3]) == (0, 8)
    assert rows["redistribute"][3] == 8 * 999_990


def test_nothing_is_printed_unasked():
    assert launch(SCRIPT, 2).stderr == ""


def test_a_method_or_a_product_is_named_and_not_the_calls_that_it_is_made_of():
    script = """
        import numpy as np, rankwise as rw
        x, index = rw.ones((4, 4)), rw.arange(4)
        np.add.at(x, index, 1)
        np.add.reduceat(x, index)
        np.bincount(index)
        np.histogram(x, [0, 1, 2])
        np.vecdot(x @ x, x)
        x.tolist(), np.linalg.det(x), np.linalg.det(x)
    """
    job = launch(script, 2, env={"RW_PROFILE": "1"})
    assert job.returncode == 0, job.stderr
    operations, gathered = job.stderr.split("\n\n")
    callers = [line.rsplit(None, 2) for line in gathered.splitlines()[1:]]
    assert callers == [["tolist", "0", "128"], ["numpy.linalg.det of a single matrix", "2", "256"]]
    calls = dict(line.rsplit(None, 4)[:2] for line in operations.splitlines()[2:])
    for name in ("add.at", "add.reduceat", "bincount", "histogram", "matmul", "vecdot"):
        assert calls[name] == "1", name


def test_transfers_files_and_strings_are_named(tmp_path):
    script = """
        import sys, numpy as np, rankwise as rw
        x, words = rw.ones(4), rw.asarray(["a", "b"], np.dtypes.StringDType())
        rw.save(sys.argv[1], x)
        rw.load(sys.argv[1]).gather()
        rw.route(x, [0, 1, 0, 1])
        rw.from_blockcyclic(rw.to_blockcyclic(x, [2], [1]), [4], [2], [1])
        np.strings.str_len(words.redistribute())
    """
    job = launch(script, 2, args=[tmp_path / "x.npy"], env={"RW_PROFILE": "1"})
    assert job.returncode == 0, job.stderr
    calls = dict(line.rsplit(None, 4)[:2] for line in job.stderr.splitlines()[2:])
    names = ["save", "load", "gather", "route", "to_blockcyclic", "from_blockcyclic", "str_len"]
    for name in (*names, "redistribute of strings"):
        assert calls[name] == "1", name


def test_selections_sorts_and_draws_are_named():
    script = """
        import numpy as np, rankwise as rw
        rng = rw.random.default_rng(0)
        x, index = rng.normal(size=12), rng.integers(12, size=12)
        x[index] = x[index] + x.take(index) + x[0]
        np.interp(x, np.sort(x), x), x.searchsorted(x), x.argsort(), x.nonzero()
        np.concatenate([x, x]).reshape(3, 8)
    """
    job = launch(script, 2, env={"RW_PROFILE": "1"})
    assert job.returncode == 0, job.stderr
    calls = dict(line.rsplit(None, 4)[:2] for line in job.stderr.splitlines()[2:])
    names = "normal integers indexing take interp sort searchsorted argsort nonzero concatenate"
    for name in (*names.split(), "reshape", "indexed assignment", "reading an element"):
        assert calls[name] == "1", name
