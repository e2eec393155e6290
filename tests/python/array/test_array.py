"""The Array type: properties, data movement, operators and NumPy's protocols."""

import copy
import operator
import pickle
import weakref

import numpy as np
import pytest

import rankwise as rw
from support import NUMBERS, assert_close, assert_same, distribute, layouts, random_array

MATRIX = np.arange(1.0, 31.0).reshape(6, 5)


def own_block(x, a):
    first, count = x.offsets[x.ctx.rank], x.counts[x.ctx.rank]
    return a.take(range(first, first + count), x.split)


def test_properties_describe_the_whole_array_and_local_is_this_ranks_block():
    for x in layouts(MATRIX):
        for name in ("shape", "dtype", "ndim", "size", "nbytes", "itemsize"):
            assert getattr(x, name) == getattr(MATRIX, name)
        assert len(x) == 6
        assert x.ctx is rw.world
        assert len(x.counts) == len(x.offsets) == rw.world.size
        assert sum(x.counts) == MATRIX.shape[x.split]
        assert_same(x.local, own_block(x, MATRIX))


def test_writes_to_local_reach_the_array_and_the_view_outlives_it():
    x = rw.asarray(MATRIX)
    block = x.local
    block *= 2
    assert_same(x, 2 * MATRIX)
    expected = own_block(x, 2 * MATRIX)
    del x
    rw.full(MATRIX.shape, -1.0)
    assert_same(block, expected)


def test_gather_to_a_root_gives_none_elsewhere():
    root = rw.world.size - 1
    for x in layouts(MATRIX):
        result = x.gather(root=root)
        if rw.world.rank == root:
            assert_same(result, MATRIX)
            assert result.flags.writeable
        else:
            assert result is None
    for bad in (-1, rw.world.size):
        with pytest.raises(ValueError, match=f"root {bad}"):
            x.gather(bad)


def test_redistribute_changes_the_axis_or_the_blocks():
    x = rw.asarray(MATRIX)
    counts = (0,) * (rw.world.size - 1) + (5,)
    y = x.redistribute(split=-1, counts=counts)
    assert (y.split, y.counts) == (1, counts)
    assert_same(y, MATRIX)
    even = y.redistribute()
    assert even.split == 1
    assert max(even.counts) - min(even.counts) <= 1
    with pytest.raises(ValueError, match="one per rank"):
        x.redistribute(counts=(*counts, 1))
    with pytest.raises(ValueError):
        x.redistribute(counts=counts)


def test_copies_are_independent():
    x = rw.asarray(MATRIX)
    for duplicate in (x.copy(), copy.copy(x), copy.deepcopy([x])[0], x.astype(float)):
        assert_same(duplicate, MATRIX)
        duplicate[...] = 0
    assert_same(x, MATRIX)
    assert x.astype("f8", copy=False) is x


def test_astype_follows_numpys_casting_rules():
    x = distribute(MATRIX, np.random.default_rng(1))
    for dtype in NUMBERS:
        assert_same(x.astype(dtype), MATRIX.astype(dtype))
    with pytest.raises(TypeError, match="safe"):
        x.astype(np.int64, casting="safe")
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_same((x + 1j).astype(np.float32), MATRIX.astype(np.float32))


def test_transposes_are_views_whose_split_axis_moves_along():
    a = np.arange(24).reshape(2, 3, 4)
    x = rw.asarray(a, split=1)
    for axes in ((), (None,), (1, 2, 0), ((2, 0, -2),), ([0, 2, 1],)):
        assert_same(x.transpose(*axes), a.transpose(*axes))
    assert x.transpose(1, 2, 0).split == 0
    x.T[3] = a.T[3] = -1
    assert_same(x, a)
    for bad in ((0, 1), (0, 0, 1), (0, 1, 3)):
        with pytest.raises(ValueError):
            x.transpose(bad)


def test_real_and_imag_are_views_and_can_be_set():
    a = random_array(np.random.default_rng(2), (7, 2), np.complex64)
    x = rw.asarray(a)
    for target in (a, x):
        target.real += 1
        target.imag = np.arange(2)
    assert_same(x, a)
    assert_same(x.real.imag, a.real.imag)
    with pytest.raises(TypeError, match="imaginary"):
        x.real.imag = 1
    with pytest.raises(ValueError, match="read-only"):
        x.real.imag[...] = 1


BINARY = "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor".split()  # noqa: SIM905


def test_every_operator_agrees_with_numpy_whichever_side_is_split():
    a, b = np.arange(1, 9), np.array([3, 1, 2, 4, 1, 5, 2, 3])
    x, y = rw.asarray(a), distribute(b, np.random.default_rng(3))
    comparisons = ["lt", "le", "eq", "ne", "gt", "ge"]
    for function in [getattr(operator, name) for name in BINARY + comparisons] + [divmod]:
        for other in (b, b.tolist(), 3, np.int8(3)):
            assert_same(function(x, other), function(a, other), function)
            assert_same(function(other, x), function(other, a), function)
        assert_same(function(x, y), function(a, b), function)
    for function in (operator.neg, operator.pos, operator.abs, operator.invert):
        assert_same(function(x - 4), function(a - 4))


def test_in_place_operators_keep_the_array_and_its_dtype():
    for name in BINARY:
        function = getattr(operator, "i" + name.rstrip("_"))
        a = np.arange(1, 9, dtype="f4" if name == "truediv" else "i2")
        x = rw.asarray(a)
        assert function(x, np.int8(3)) is x
        assert_same(x, function(a, np.int8(3)), name)
    with pytest.raises(TypeError):
        x += 0.5


def test_a_numpy_array_is_updated_in_place_on_every_rank():
    total = kept = np.ones_like(MATRIX)
    total += rw.asarray(MATRIX)
    assert total is kept
    assert_same(total, MATRIX + 1)


def test_powers_take_numpys_shortcuts():
    a = np.array([-np.inf, -0.0, 0.0, 0.3, 7.0])
    with np.errstate(all="ignore"):
        for exponent in (2, 0.5, -1):
            x = rw.asarray(a)
            assert_same(x**exponent, a**exponent)
            x **= exponent
            assert_same(x, a**exponent)
    assert_close(rw.asarray(MATRIX) ** 2.5, MATRIX**2.5)


def test_python_numbers_are_weak_and_numpys_are_not():
    x = rw.ones(4, "f4")
    assert (x * 2.5).dtype == np.float32
    assert (x * np.float64(2.5)).dtype == np.float64
    assert (x * 1j).dtype == np.complex64
    assert_same(x * 10**30, np.ones(4, "f4") * 10**30)
    assert (rw.ones(4, "u8") < 2**70).all()
    assert (rw.ones(4, bool) + True).dtype == bool


def test_equality_with_unlike_things_is_elementwise():
    a = np.arange(4)
    for other in (None, "text", np.array(["a", "b", "c", "d"])):
        assert_same(rw.asarray(a) == other, a == other)
        assert_same(rw.asarray(a) != other, a != other)


def test_operators_give_way_to_a_type_that_opts_out_of_ufuncs():
    class Proud:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "added"

        def __gt__(self, other):
            return "compared"

    x = rw.ones(3)
    assert x + Proud() == "added"
    assert (x < Proud()) == "compared"
    with pytest.raises(TypeError):
        x += Proud()


def test_another_librarys_overrides_get_their_turn():
    class Wrapper:
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            return ufunc.__name__, method

        def __array_function__(self, function, types, args, keywords):
            return function.__name__

    x = rw.ones(3)
    assert x * Wrapper() == np.multiply(x, Wrapper()) == ("multiply", "__call__")
    assert rw.add.reduce(x, out=(Wrapper(),)) == ("add", "reduce")
    assert np.concatenate([x, Wrapper()]) == "concatenate"


def test_numpy_operands_of_any_layout_are_accepted_as_inputs_and_outputs():
    unaligned = np.zeros(30 * 8 + 1, np.uint8)[1:].view("f8").reshape(6, 5)
    x = rw.asarray(MATRIX)
    for operand in (unaligned, np.empty((6, 5), ">f8"), np.empty((10, 6))[::-2].T):
        operand[...] = MATRIX
        assert_same(x + operand, 2 * MATRIX)
        assert np.multiply(x, operand, out=operand) is operand
        assert_same(operand.astype("f8"), MATRIX**2)


def test_ufuncs_on_numpy_values_alone_give_numpy_values():
    assert type(rw.add(MATRIX, 1)) is np.ndarray
    assert_same(rw.add(MATRIX, 1), MATRIX + 1)
    assert_same(rw.add(1, 2.0), np.add(1, 2.0))
    assert_same(rw.add(1, 2, out=...), np.array(3))
    assert_same(rw.add.reduce(3), np.add.reduce(3))


def test_ufuncs_have_numpys_names_and_attributes():
    assert rw.abs is rw.absolute
    assert rw.true_divide is rw.divide
    for name in ("add", "bitwise_and", "logical_and", "maximum", "divmod", "sin"):
        ours, theirs = getattr(rw, name), getattr(np, name)
        for attribute in ("__name__", "nin", "nout", "nargs", "identity", "signature"):
            assert getattr(ours, attribute) == getattr(theirs, attribute)
        assert len(ours.types) == ours.ntypes
        assert set(ours.types) <= set(theirs.types)


def test_one_element_converts_to_python_values():
    x = rw.asarray(MATRIX)
    assert x[2:3, 1:2].item() == 12.0
    assert [x.item(7), x.item(-1), x.item(1, 2), x.item((1, 2))] == [8.0, 30.0, 8.0, 8.0]
    assert x[2:3, 1]
    assert not x[2:3, 1] - 12
    assert 12 in x
    assert 0 not in x
    for convert in (bool, rw.Array.item):
        with pytest.raises(ValueError):
            convert(x)
    for convert in (int, float, complex, operator.index, hash):
        with pytest.raises(TypeError):
            convert(x)
    with pytest.raises(IndexError):
        x.item(30)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_vector_of_one_converts_to_a_number_if_numpys_does():
    def outcome(convert, array):
        try:
            return convert(array)
        except TypeError:
            return TypeError

    for convert in (int, float, complex):
        assert outcome(convert, rw.full(1, 2.5)) == outcome(convert, np.full(1, 2.5))


def test_repr_shows_this_ranks_values_and_sends_nothing():
    x = rw.arange(100, 100 + rw.world.size)
    before = rw.world.stats()
    text = repr(x)
    assert f"[{100 + rw.world.rank}]" in text
    assert (f"shape=({rw.world.size},) dtype=int64" in text) == (rw.world.size > 1)
    assert f"[{100 + rw.world.rank}]" in str(x)
    for counter in ("agreements", "collectives", "messages"):
        assert rw.world.stats()[counter] == before[counter]


def test_nothing_gathers_past_the_limit(gather_limit):
    gather_limit(0)
    x = rw.arange(4)
    for attempt in (np.asarray, np.array, pickle.dumps, np.arange(9).__getitem__):
        with pytest.raises(TypeError, match="gather"):
            attempt(x)
    with pytest.raises(TypeError, match=r"(?s)numpy\.linalg\.eigvals.*gather"):
        np.linalg.eigvals(x.reshape(2, 2))


def test_an_array_can_be_weakly_referenced_but_not_constructed():
    x = rw.ones(2)
    reference = weakref.ref(x)
    assert reference() is x
    del x
    assert reference() is None
    for kind in (rw.Array, rw.Ufunc):
        with pytest.raises(TypeError):
            kind()
