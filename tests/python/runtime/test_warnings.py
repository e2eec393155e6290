"""A warning obeys the filters in force at its call, however late the work runs."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest

import rankwise as rw
from shown import shown_warnings

pytestmark = pytest.mark.usefixtures("time_limit")
DIVIDE = "divide by zero encountered in divide"


def one_zero(size=120_000):
    """Large enough to be left pending. Only rank 0 has the zero."""
    return rw.arange(float(size))


def on_first_rank(*texts):
    return list(texts) if rw.world.rank == 0 else []


@pytest.mark.parametrize("size", [7, 120_000])
@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"category": RuntimeWarning},
        {"message": "divide by zero"},
        {"message": ".* in log"},
        {"module": __name__},
    ],
    ids=str,
)
def test_an_error_filter_raises_at_the_call_on_every_rank(size, selection):
    x = one_zero(size)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", **selection)
        for call in (np.log, lambda x: np.log(x, out=x.copy()), lambda x: np.log(x[::-1])):
            with pytest.raises(RuntimeWarning, match="divide by zero encountered in log"):
                call(x)
        assert np.log(x + 1).min() == 0


def test_an_error_filter_covers_every_kind_of_call():
    huge = rw.asarray(np.r_[1e308, 1e308, np.zeros(30)])
    calls = [
        huge.sum,
        huge.cumsum,
        lambda: huge.astype("f4"),
        lambda: huge.astype("i8"),
        lambda: np.add.at(huge.copy(), [0], 1e308),
        lambda: np.add.reduceat(huge, [0, 9]),
        lambda: huge @ huge,
        lambda: huge[:0].mean(),
        lambda: huge.astype(np.longdouble) / huge[::-1],
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for call in calls:
            with pytest.raises(RuntimeWarning):
                call()


def test_pytest_warns_sees_the_warning_on_every_rank():
    with pytest.warns(RuntimeWarning, match=DIVIDE):
        1 / one_zero()


@pytest.mark.parametrize(
    "selection", [{}, {"message": DIVIDE}, {"module": __name__}, {"message": "divide"}], ids=str
)
def test_what_is_ignored_at_the_call_does_not_warn_later(selection):
    with shown_warnings() as shown:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", **selection)
            quotient = 1 / one_zero()
        assert quotient.max() == np.inf
    assert shown == []


@pytest.mark.parametrize("action", ["ignore", "error", "always"])
def test_later_filters_do_not_get_an_earlier_warning(action):
    with shown_warnings() as shown:
        quotient = 1 / one_zero()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter(action)
            assert quotient.max() == np.inf
    assert (shown, caught) == (on_first_rank(DIVIDE), [])


def test_a_filter_for_one_module_applies_to_the_calls_made_there():
    library = {"__name__": "some_library"}
    exec("invert = lambda x: 1 / x\nlargest = lambda x: x.max()", library)
    with shown_warnings() as shown:
        warnings.filterwarnings("ignore", module="some_library")
        assert library["invert"](one_zero()).max() == np.inf
        assert shown == []
        assert library["largest"](1 / one_zero()) == np.inf
        assert shown == on_first_rank(DIVIDE)


@pytest.mark.parametrize("later", ["ignore", "raise"])
def test_a_warning_follows_the_errstate_of_its_call(later):
    with shown_warnings() as shown:
        quotient = 1 / one_zero()
        with np.errstate(all=later):
            assert quotient.max() == np.inf
    assert shown == on_first_rank(DIVIDE)


def test_filters_that_raise_nothing_of_ours_cost_no_communication():
    x = one_zero()
    with warnings.catch_warnings():
        warnings.simplefilter("error", DeprecationWarning)
        warnings.filterwarnings("error", "Mean of empty slice")
        warnings.filterwarnings("error", module="some_library")
        before = rw.world.stats()["agreements"]
        np.sin(x * 2 + 1)
        assert rw.world.stats()["agreements"] == before


def test_the_warnings_of_functions_point_at_the_caller_s_line():
    empty, nans = rw.zeros(0), rw.full(9, np.nan)
    for call in (
        empty.mean,
        lambda: np.std(empty),
        lambda: np.nanmax(nans),
        lambda: np.nanmedian(nans),
        lambda: (nans + 1j).astype(float),
    ):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            call()
        assert caught[0].filename == __file__


SCRIPT = """
import warnings, numpy, rankwise
x = rankwise.arange(120000.0)
early = numpy.log(x)
with warnings.catch_warnings(record=True) as caught:
    1 / x
assert [str(each.message) for each in caught] == ["divide by zero encountered in divide"]
"""


@pytest.mark.launches
def test_a_script_records_its_own_warnings_and_prints_the_earlier_ones():
    command = [os.environ["MPIEXEC"], "-n", "3", sys.executable, "-c", SCRIPT]
    job = subprocess.run(command, capture_output=True, text=True, timeout=50, check=True)
    assert job.stderr.count("RuntimeWarning: divide by zero encountered in log") == 1
