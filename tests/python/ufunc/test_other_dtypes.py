"""Dtypes that are carried as bytes, and ufuncs that have no native table."""

import numpy as np
import pytest

import rankwise as rw
from support import assert_close, assert_same, distribute, layouts

STEPS = np.array([5, -3, 8, 8, 0, 13, -7, 2, 21, 1, 4, 9]).reshape(4, 3)
SPANS = STEPS.astype("m8[h]")
DATES = np.datetime64("2024-02-27") + STEPS
LONG = STEPS / np.longdouble(7)
WORDS = np.char.add(STEPS.astype("U2"), "é")
RECORDS = np.array(list(enumerate(STEPS.ravel())), [("id", "i2"), ("mass", "f8")]).reshape(4, 3)
SAMPLES = [SPANS, DATES, LONG, LONG * 1j + 2, WORDS, STEPS.astype("S3"), STEPS.view("V8"), RECORDS]


def test_they_are_split_moved_sliced_and_compared():
    rng = np.random.default_rng(0)
    for a in SAMPLES:
        x = distribute(a, rng)
        assert_same(x.redistribute(1 - x.split).T[::-1], a.T[::-1])
        assert_same(x[2, 1], a[2, 1])
        assert_same(x == a[0, 2], a == a[0, 2])
        assert_same(x != x[::-1], a != a[::-1])
        x[0] = x[3]
        x[1, 1] = a[2, 2]
        assert_same(x[0], a[3])
        assert_same(x[1, 1], a[2, 2])


def test_they_can_be_computed_on_after_a_load(shared_tmp):
    for a in SAMPLES[:-1]:
        rw.save(shared_tmp / "a.npy", rw.asarray(a))
        assert_same(np.load(shared_tmp / "a.npy"), a)
        assert (rw.load(shared_tmp / "a.npy", split=1) == a).all()


def test_other_byte_orders_become_native():
    for a in (SPANS, WORDS, RECORDS):
        assert_same(rw.asarray(a.astype(a.dtype.newbyteorder())).astype(a.dtype), a)


def test_fields_of_records_are_views():
    a, x = RECORDS.copy(), rw.asarray(RECORDS)
    for target in (a, x):
        target["mass"] *= 2
        target["id"] = 7
    assert_same(x, a)


def test_ufuncs_give_numpys_results():
    expressions = [
        lambda A: A(DATES) + A(SPANS),
        lambda A: A(DATES) - np.datetime64("2024-01"),
        lambda A: A(DATES) + 1,
        lambda A: A(SPANS) * 2.5,
        lambda A: 3 * A(SPANS) / np.timedelta64(1, "m"),
        lambda A: divmod(A(SPANS), np.timedelta64(4, "h")),
        lambda A: np.isnat(A(DATES)),
        lambda A: np.subtract.outer(A(DATES[0]), A(DATES[:, 1])),
        lambda A: np.sin(A(LONG)) ** 2 + A(STEPS),
        lambda A: np.frexp(A(LONG)),
        lambda A: abs(A(LONG * 1j)),
        lambda A: np.divide(A(STEPS), 3, dtype=np.longdouble),
        lambda A: np.add(A(LONG), 1, dtype="f4"),
        lambda A: np.add(A(STEPS), 1, signature="gg->g"),
        lambda A: np.add(A(STEPS), 0.5, out=A(LONG), where=A(STEPS > 3)),
        lambda A: A(WORDS) + "!",
        lambda A: A(WORDS) < "5",
        lambda A: np.strings.str_len(A(WORDS)),
    ]
    rng = np.random.default_rng(1)
    for number, expression in enumerate(expressions):
        assert_same(expression(lambda a: distribute(a, rng)), expression(np.array), number)


def test_folds_give_numpys_results():
    rng = np.random.default_rng(2)
    with_nat = np.where(STEPS == 0, np.datetime64("NaT"), DATES)
    cases = [(a, ["min", "max", "argmin", "argmax"]) for a in (DATES, with_nat, LONG)]
    cases += [(SPANS, ["sum", "mean", "cumsum", "any", "all"]), (WORDS, ["argmin", "argmax"])]
    cases += [(LONG, ["sum", "prod", "mean", "std", "cumsum", "all"])]
    for a, names in cases:
        x = distribute(a, rng)
        for name in names:
            for axis in (None, 0, 1):
                assert_close(getattr(x, name)(axis), getattr(a, name)(axis), (a.dtype, name))


def test_folds_take_their_keywords():
    hour = np.timedelta64(1, "h")
    expressions = [
        lambda A: np.subtract.reduce(A(SPANS), 0),
        lambda A: np.subtract.accumulate(A(LONG), 0),
        lambda A: A(SPANS).sum(where=A(STEPS > 3), initial=hour),
        lambda A: A(SPANS[:0]).sum(0),
        lambda A: A(STEPS).sum(dtype=np.longdouble),
        lambda A: A(STEPS.astype("g")).sum(0, dtype="i2"),
        lambda A: A(STEPS.astype("g")).sum(1, out=A(np.zeros(4))),
        lambda A: A(STEPS).cumsum(0, out=A(LONG)),
        lambda A: A(SPANS).sum(1, where=A(STEPS > 3), out=A(np.zeros(4, "m8[s]"))),
        lambda A: A(DATES).max(1, initial="2024-03-05"),
        lambda A: np.ldexp.reduce(A(STEPS), dtype=np.longdouble),
        lambda A: np.ldexp.reduce(A(STEPS), 1, out=A(LONG[:, 0]), initial=0.5, where=STEPS > 3),
        lambda A: np.multiply.reduce(A(STEPS), 1, out=A(SPANS[:, 0])),
        lambda A: np.add.reduce(A(SPANS), 1, out=A(np.zeros(4, "M8[s]")), initial=DATES[0, 0]),
    ]
    for number, expression in enumerate(expressions):
        assert_same(expression(rw.asarray), expression(np.array), number)


@pytest.mark.parametrize("ufunc", [np.minimum, np.maximum, np.fmin, np.fmax, np.add])
def test_folds_of_times_treat_nat_and_the_extremes_as_numpy_does(ufunc):
    rng = np.random.default_rng(5)
    with_nat, extremes = SPANS.copy(), np.zeros_like(SPANS)
    with_nat[1], with_nat[:, 2] = "NaT", "NaT"
    extremes[0, 0], extremes[2, 1] = 2**63 - 1, 1 - 2**63
    cases = [SPANS, with_nat, extremes] + ([] if ufunc is np.add else [DATES + with_nat])
    for a in cases:
        x = distribute(a, rng)
        assert_same(ufunc.reduce(x, None), ufunc.reduce(a, None))
        for axis in (0, 1):
            assert_same(ufunc.reduce(x, axis), ufunc.reduce(a, axis))
            assert_same(ufunc.accumulate(x, axis), ufunc.accumulate(a, axis))
            assert_same(ufunc.reduceat(x, [0, 2, 1], axis), ufunc.reduceat(a, [0, 2, 1], axis))


def test_long_double_folds_have_the_bits_that_one_rank_gives():
    rng = np.random.default_rng(3)
    a, places = rng.standard_normal(700) / np.longdouble(3), rng.integers(0, 3, 700)
    total, running, parts = rw.add.reduce(a), rw.add.accumulate(a), rw.add.reduceat(a, [0, 99, 5])
    table = np.zeros(3, a.dtype)
    rw.add.at(table, places, a)
    assert_close(table, np.array([a[places == k].sum() for k in range(3)]), atol=1e-16)
    for x in layouts(a):
        assert_same(x.sum(), total)
        assert_same(x.cumsum(), running)
        assert_same(np.add.reduceat(x, [0, 99, 5]), parts)
        np.add.at(target := rw.zeros(3, a.dtype), rw.asarray(places), x)
        assert_same(target, table)


def test_at_and_reduceat_give_numpys_results():
    def at(ufunc, target, *arguments):
        ufunc.at(target, *arguments)
        return target

    places = np.array([3, 0, 3, -1])
    expressions = [
        lambda A: at(np.add, A(DATES), A(places), A(STEPS.astype("m8[D]"))),
        lambda A: at(np.maximum, A(DATES), A(places), A(DATES[::-1])),
        lambda A: at(np.multiply, A(SPANS), A(places), 2),
        lambda A: at(np.subtract, A(LONG), A(places), A(STEPS)),
        lambda A: at(np.negative, A(LONG), A(places)),
        lambda A: np.add.reduceat(A(SPANS), [0, 3, 1]),
        lambda A: np.minimum.reduceat(A(DATES), [1, 2], axis=1),
    ]
    rng = np.random.default_rng(4)
    for number, expression in enumerate(expressions):
        assert_same(expression(lambda a: distribute(a, rng)), expression(np.array), number)


def test_long_double_calls_take_numpys_loop_and_send_nothing():
    x = rw.asarray(LONG)
    before = rw.world.stats()["agreements"]
    y = np.sqrt(x * x + 1)
    assert rw.world.stats()["agreements"] == before
    assert_same(y, np.sqrt(LONG * LONG + 1))


def test_casts_go_both_ways():
    pairs = [(STEPS, "m8[s]"), (STEPS, str), (STEPS, "g"), (LONG, "f4"), (DATES, "M8[M]")]
    pairs += [(DATES, str), (DATES, "i8"), (STEPS.astype("S"), float), (DATES.astype(str), "M8[h]")]
    for a, dtype in pairs:
        expected = a.astype(dtype)
        assert_same(rw.asarray(a).astype(dtype), expected)
        target = rw.empty(a.shape, expected.dtype, split=1)
        target[...] = rw.asarray(a)
        assert_same(target, expected)
    dates = rw.asarray(DATES)
    dates[1:] = "2000-01-01"
    assert dates.min() == np.datetime64("2000-01-01")


def test_numpys_refusals_are_kept():
    attempts = [
        lambda A: A(DATES) + A(DATES),
        lambda A: A(DATES).sum(),
        lambda A: np.sin(A(WORDS)),
        lambda A: np.add(A(LONG), 1, out=A(STEPS)),
        lambda A: A(LONG).astype("f8", casting="safe"),
    ]
    for attempt in attempts:
        for make in (np.array, rw.asarray):
            with pytest.raises(TypeError):
                attempt(make)


def test_an_exception_in_one_piece_is_raised_on_every_rank_with_its_type():
    words = ["1"] * 20
    with pytest.raises(ValueError, match="could not convert.*oops"):
        rw.asarray([*words, "oops"]).astype(float)
    with pytest.raises(OverflowError):
        rw.asarray([*words, "9" * 30]).astype(int)
    with pytest.raises(ValueError, match="ascii"):
        rw.asarray([*words, "é"]).astype("S")
    assert rw.asarray(words).astype(int).sum() == 20


def test_errstate_applies_to_numpys_loops():
    x = rw.asarray(np.arange(9, dtype=np.longdouble))
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError, match="divide by zero"):
        1 / x
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in log"):
        np.log(rw.zeros(rw.world.size, np.longdouble)).gather()


@pytest.mark.parametrize("ufunc", [np.divide, np.floor_divide])
def test_a_time_span_over_a_scalar_zero_is_reported(ufunc):
    x = rw.ones(rw.world.size, "m8[s]")
    with pytest.warns(RuntimeWarning, match=f"divide by zero encountered in {ufunc.__name__}"):
        assert np.isnat(ufunc(x, 0)).all()
    with np.errstate(divide="raise"):
        assert_same(x * 0, np.zeros(x.size, x.dtype))
        assert_same(ufunc(x[:0], 0), np.zeros(0, x.dtype))
        with pytest.raises(FloatingPointError, match="divide by zero"):
            ufunc(x[:1], np.int8(0))


def test_integers_with_too_many_digits_to_print_compare_and_overflow():
    x, huge = rw.asarray(STEPS), 10**5000
    assert ((x < huge) & (x > -huge)).all()
    for operand in (x, x * 0.5):
        with pytest.raises(OverflowError):
            operand + huge


def test_a_ufunc_without_a_native_table_runs_on_the_pieces():
    clip = np._core.umath.clip
    assert_same(clip(rw.asarray(STEPS), 0, STEPS[0] + 4), clip(STEPS, 0, STEPS[0] + 4))


def test_objects_cannot_be_split():
    attempts = [
        lambda: rw.asarray([None, 1]),
        lambda: rw.zeros(2, np.dtypes.StringDType()),
        lambda: rw.zeros(2, object),
        lambda: rw.zeros(2, [("name", object)]),
    ]
    for attempt in attempts:
        with pytest.raises(TypeError, match="cannot hold dtype"):
            attempt()
