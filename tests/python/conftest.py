"""Runs pytest under mpiexec: every rank runs every test, and rank 0 reports."""

import faulthandler
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import rankwise as rw

pytest.register_assert_rewrite("pages", "parity", "support")

# From the launcher, so that tests which start their own jobs need no MPI in this process.
LAUNCHED = any(name in os.environ for name in ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"))


def several_ranks():
    """Whether several run the tests. Under launched.py the others only replay their calls."""
    return LAUNCHED and rw.world.size > 1 and not rw._core.controls()


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if several_ranks() and rw.world.rank > 0:
        reporter = config.pluginmanager.get_plugin("terminalreporter")
        reporter._tw._file = open(os.devnull, "w")  # noqa: SIM115


def pytest_ignore_collect(collection_path, config):
    """A suite of one marker need not import the other files, and SciPy and pandas with them."""
    marker = config.option.markexpr
    if marker.isidentifier() and collection_path.match("test_*.py"):
        return f"mark.{marker}" not in collection_path.read_text() or None
    return None


def pytest_collection_modifyitems(items):
    """The exhaustive tests go last: their odd signatures spoil NumPy's cache of loops."""
    items.sort(key=lambda item: item.get_closest_marker("kernels") is not None)


def end_job(report):
    """The other ranks may be waiting for this one in a collective call."""
    text = f"\nFAILED on rank {rw.world.rank} of {rw.world.size}: {report.nodeid}\n"
    sections = "".join(f"--- {title}\n{content}\n" for title, content in report.sections)
    # Where all ranks fail alike, this lets the first one speak alone.
    time.sleep(0.3 * rw.world.rank)
    sys.__stderr__.write(f"{text}{report.longreprtext}\n{sections}")
    sys.__stderr__.flush()
    os._exit(1)


def pytest_runtest_logreport(report):
    if report.failed and several_ranks():
        end_job(report)


def pytest_collectreport(report):
    pytest_runtest_logreport(report)


@pytest.fixture
def time_limit():
    """Ends a rank that hangs, and so the job."""
    faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture
def split_from():
    """Sets RW_SPLIT_FROM for one test: `split_from(100)`."""
    usual = rw._core.split_from()
    yield rw._core.set_split_from
    rw._core.set_split_from(usual)


@pytest.fixture
def shared_tmp():
    """A new folder with the same path on every rank."""
    first = rw.world.rank == 0
    name = os.fsencode(tempfile.mkdtemp(prefix="rankwise-")) if first else b""
    if not rw._core.controls():
        name = rw.from_local(np.frombuffer(name, np.uint8)).gather().tobytes()
    folder = Path(os.fsdecode(name))
    yield folder
    rw.zeros(1).sum()  # every rank has finished with it
    if first:
        shutil.rmtree(folder)


@pytest.fixture
def gather_limit(monkeypatch):
    """`gather_limit(bytes)` sets RW_GATHER_LIMIT for the rest of the test."""
    return lambda limit: monkeypatch.setenv("RW_GATHER_LIMIT", str(limit))
