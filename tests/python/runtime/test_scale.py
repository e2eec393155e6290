"""How messages and bytes grow with the number of ranks."""

import json
from pathlib import Path

import pytest

from support import launch

pytestmark = pytest.mark.launches
ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def counts():
    script = f"""
        import json, sys
        sys.path.insert(0, {str(ROOT)!r})
        from mpi4py import MPI
        import rankwise as rw
        from bench.scale import count
        world, found = MPI.COMM_WORLD, {{}}
        for ranks in (4, 8, 16):
            comm = world.Split(world.rank // ranks)
            found[ranks] = count(rw.Context(comm))
        if world.rank == 0:
            print(json.dumps(found))
    """
    job = launch(script, 16, timeout=120)
    assert job.returncode == 0, job.stderr
    return {int(ranks): found for ranks, found in json.loads(job.stdout).items()}


@pytest.mark.parametrize("name", ["reduce", "stencil step", "at, 100 bins"])
def test_a_rank_sends_the_same_at_any_rank_count(counts, name):
    assert counts[4][name] == counts[8][name] == counts[16][name]
    assert counts[4][name]["messages"] > 0


def test_a_scan_takes_one_more_message_when_the_ranks_double(counts):
    scans = [found["accumulate"] for found in counts.values()]
    assert [scan["messages"] for scan in scans] == [3, 4, 5]
    assert all(scan["bytes_sent"] < 100 * scan["messages"] for scan in scans)


@pytest.mark.parametrize(("name", "words"), [("at, split target", 2), ("sort", 1)])
def test_data_that_goes_everywhere_is_sent_once_in_a_bounded_number_of_rounds(counts, name, words):
    for ranks, found in counts.items():
        assert found[name]["messages"] <= words * (ranks - 1)
        assert found[name]["bytes_sent"] <= words * 8 * 8192 + 1000 * ranks
        assert found[name]["collectives"] <= counts[4][name]["collectives"] + 4


def test_agreements_do_not_grow(counts):
    for name, few in counts[4].items():
        assert counts[16][name]["agreements"] == few["agreements"], name
