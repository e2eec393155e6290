"""rw.Ufunc with loops given as pointers."""

import ctypes
import gc
import sys
import weakref

import cffi
import numba
import numpy as np
import pytest
from numba import types

import rankwise as rw
from support import assert_same, fuses, layouts

SIZES = ctypes.POINTER(ctypes.c_ssize_t)
LOOP = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_void_p), SIZES, SIZES, ctypes.c_void_p)
NUMBA_SIZES, DOUBLES = types.CPointer(types.intp), types.CPointer(types.float64)
SIGNATURE = types.void(types.CPointer(DOUBLES), NUMBA_SIZES, NUMBA_SIZES, DOUBLES)


@numba.cfunc(SIGNATURE)
def blend(args, dimensions, steps, weight):
    for i in range(dimensions[0]):
        a, b = args[0][i * steps[0] // 8], args[1][i * steps[1] // 8]
        args[2][i * steps[2] // 8] = a * weight[0] + b


@numba.cfunc(SIGNATURE)
def quotient(args, dimensions, steps, data):
    for i in range(dimensions[0]):
        args[2][i * steps[2] // 8] = args[0][i * steps[0] // 8] / args[1][i * steps[1] // 8]


def capsule(address, name):
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    return make(("PyCapsule_New", ctypes.pythonapi))(address, name, None)


def test_every_kind_of_pointer_gives_the_same_loop():
    ffi, half = cffi.FFI(), ctypes.c_double(0.5)
    typed = ffi.cast("void (*)(char **, intptr_t *, intptr_t *, void *)", blend.address)
    pairs = [
        (blend, np.array(0.5)),
        (LOOP(blend.address), half),
        (blend.address, ctypes.pointer(half)),
        (typed, ffi.new("double *", 0.5)),
        (blend.cffi, ctypes.addressof(half)),
        (capsule(blend.address, None), capsule(ctypes.addressof(half), None)),
    ]
    a = np.arange(30.0)
    for pointer, data in pairs:
        ufunc = rw.Ufunc("blend", 2, 1)
        ufunc.add_loop("dd->d", pointer, data=data)
        assert_same(ufunc(rw.asarray(a), 3), a * 0.5 + 3)


def test_identity_and_algebra_say_what_a_reduction_may_do():
    a = np.random.default_rng(0).standard_normal((200, 3))
    add, left = rw.Ufunc("add", 2, 1, identity=0), rw.Ufunc("left", 2, 1)
    for ufunc in (add, left):
        ufunc.add_loop([float] * 3, blend, data=np.ones(1))
    for x in layouts(a):
        assert_same(add.reduce(x, axis=None), x.sum())
        assert_same(left.reduce(x), np.cumsum(a, 0)[-1])
    assert (add.identity, left.identity, add.reduce(x[:0], axis=None)) == (0, None, 0)


def test_find_loop_tells_which_loop_a_call_would_use():
    ufunc = rw.Ufunc("never_run", 2, 1)
    assert ufunc.find_loop(["f8", "f8"]) is None
    for codes in ("ff->f", "dd->d", "hh->h"):
        ufunc.add_loop(codes, blend)
    cases = [("hh", "hh->h"), ("bb", "ff->f"), ("fl", "dd->d"), ("fF", None)]
    for codes, expected in cases:
        assert ufunc.find_loop(list(codes)) == expected
    assert ufunc.find_loop([np.float32, float]) == "ff->f"
    assert ufunc.find_loop([np.float32, np.float64]) == "dd->d"
    assert rw.divide.find_loop(["i1", "i1"]) == "dd->d"


@fuses
def test_a_pending_result_keeps_the_loop_alive_and_no_longer():
    ufunc, pointer = rw.Ufunc("quotient", 2, 1), LOOP(quotient.address)
    ufunc.add_loop("dd->d", pointer)
    alive = weakref.ref(pointer)
    y = ufunc(3, rw.ones(5000 * rw.world.size))
    del ufunc, pointer
    gc.collect()
    assert alive() is not None
    assert (y.local == 3).all()
    gc.collect()  # ctypes leaves a cycle
    assert alive() is None


def test_a_call_sees_the_loops_data_as_it_is_then():
    ufunc, weight, x = rw.Ufunc("blend", 2, 1), np.array([2.0]), rw.ones(5000 * rw.world.size)
    ufunc.add_loop("dd->d", blend, data=weight)
    before = ufunc(x, 1)
    weight[0] = 5
    assert (before == 3).all() and (ufunc(x, 1) == 6).all()


def test_an_exception_in_a_cfunc_is_raised_on_every_rank():
    ufunc = rw.Ufunc("quotient", 2, 1)
    ufunc.add_loop("dd->d", quotient)
    assert_same(ufunc(1, rw.full(3, 4.0)), np.full(3, 0.25))
    with pytest.raises(ZeroDivisionError):
        ufunc(1, rw.arange(40000.0)[::-1])


def test_a_python_callback_on_worker_threads_cannot_hang_the_library():
    refusals = []

    @LOOP
    def fill(args, dimensions, steps, data):
        try:
            rw.add(1, 2)
        except RuntimeError as error:
            refusals.append(error)
        for i in range(dimensions[0]):
            ctypes.c_bool.from_address(args[2] + i * steps[2]).value = True

    ufunc = rw.Ufunc("fill", 2, 1)
    ufunc.add_loop("??->?", fill)
    # Small operands, which by themselves would not be worth letting go of the GIL.
    assert ufunc(np.zeros((8, 1), bool), np.zeros(1000, bool)).all()
    assert refusals and "inside one of its own loops" in str(refusals[0])


@pytest.mark.parametrize("library", ["ctypes", "cffi"])
def test_an_exception_in_a_python_callback_is_raised_on_every_rank(library, monkeypatch):
    def copy(args, dimensions, steps, data):
        address = (lambda x: x) if library == "ctypes" else (lambda x: int(ffi.cast("intptr_t", x)))
        for i in range(dimensions[0]):
            a, b = (ctypes.c_double.from_address(address(args[k]) + i * steps[k]) for k in (0, 1))
            if a.value < 0:
                raise KeyError("negative")
            b.value = a.value

    ffi, ufunc, out = cffi.FFI(), rw.Ufunc("copy", 1, 1), rw.zeros(9)
    wrap = LOOP if library == "ctypes" else ffi.callback("void (char **, long *, long *, void *)")
    ufunc.add_loop("d->d", wrap(copy))
    others = []
    monkeypatch.setattr(sys, "unraisablehook", others.append)
    assert_same(ufunc(rw.arange(9.0)), np.arange(9.0))
    with pytest.raises(KeyError, match="negative"):
        ufunc(7 - rw.arange(9.0), out=out)
    assert not out.any() and not others
    ctypes.CFUNCTYPE(None)(lambda: 1 / 0)()
    assert [each.exc_type for each in others] == [ZeroDivisionError]


def blending(weight, **keywords):
    ufunc = rw.Ufunc("blend", 2, 1, **keywords)
    ufunc.add_loop("dd->d", blend, data=np.array(float(weight)))
    return ufunc


def test_a_false_claim_of_an_algebra_is_refused_on_every_rank():
    halving, last = blending(0.5, algebra="associative"), blending(0, algebra="commutative")
    for x in (*layouts(np.arange(6.0).reshape(2, 3)), np.arange(6.0).reshape(2, 3)):
        for ufunc, advice in (halving, "as sequential"), (last, "not commutative"):
            for method, args in (
                (ufunc.reduce, (x, 1)),
                (ufunc.accumulate, (x,)),
                (ufunc.reduceat, (x, [0])),
                (ufunc.at, (rw.zeros(3), np.zeros((2, 3), int), x)),
            ):
                with pytest.raises(ValueError, match=advice):
                    method(*args)


def test_the_default_algebra_gives_way_to_what_the_values_show():
    a = np.random.default_rng(0).standard_normal(100)
    halving, last, total = blending(0.5, identity=3), blending(0, identity=0), 3.0
    for value in a[a > 0]:
        total = total * 0.5 + value
    for x in layouts(a):
        assert_same(halving.accumulate(x), blending(0.5).accumulate(a))
        assert halving.reduce(x, where=x > 0) == total
        assert last.reduce(x, where=x > 0) == a[a > 0][-1]  # so 0 is not put in for the others
    with pytest.raises(ValueError, match="not reorderable"):
        last.reduce(rw.asarray(a.reshape(4, 25)), axis=None)


def test_rounding_and_masked_values_do_not_disprove_an_algebra():
    a = np.resize([1e20, 1, -1e20, 1e-3, np.inf, np.nan], 50)
    with np.errstate(invalid="ignore"):
        assert_same(blending(1, algebra="commutative").reduce(rw.asarray(a)), a.sum())
    x = rw.arange(40.0) % 2
    assert blending(2, algebra="commutative").reduce(x, where=x == 0, initial=0) == 0


def test_a_generalised_loop_gets_its_core_dimensions():
    @LOOP
    def length(args, dimensions, steps, data):
        for i in range(dimensions[0]):
            ctypes.c_int64.from_address(args[1] + i * steps[1]).value = dimensions[1]

    ufunc = rw.Ufunc("length", 1, 1, signature="(n)->()")
    ufunc.add_loop("d->l", length, serial=True)
    assert_same(ufunc(rw.ones((5, 3), split=1)), np.full(5, 3))


def test_bad_definitions_and_loops_are_refused():
    ufunc, frozen = rw.Ufunc("f", 2, 1), rw.Ufunc("g", 2, 1)
    frozen.add_loop("dd->d", blend)
    scalar = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(abs)
    for attempt, error, text in [
        (lambda: rw.Ufunc("f", 0, 1), ValueError, "at least one"),
        (lambda: rw.Ufunc("f", 2, 1, algebra="fast"), ValueError, "commutative"),
        (lambda: rw.Ufunc("f", 2, 1, identity=[1, 2]), ValueError, "identity"),
        (lambda: rw.Ufunc("f", 2, 1, signature="(n)->()"), ValueError, "signature"),
        (lambda: ufunc.add_loop("d->d", blend), ValueError, "2 type codes"),
        (lambda: ufunc.add_loop("OO->O", blend), TypeError, "cannot hold"),
        (lambda: ufunc.add_loop("dd->d", abs), TypeError, "vectorize"),
        (lambda: ufunc.add_loop("dd->d", scalar), TypeError, "a loop is"),
        (
            lambda: ufunc.add_loop("dd->d", cffi.FFI().cast("int(*)(int)", 8)),
            TypeError,
            "a loop is",
        ),
        (lambda: ufunc.add_loop("dd->d", capsule(8, b"double (double)")), TypeError, "a loop is"),
        (lambda: ufunc.add_loop("dd->d", 0), ValueError, "address"),
        (ufunc.disable_compile, ValueError, "no loops"),
        (lambda: ufunc(rw.ones(2), 1), TypeError, "no loops yet"),
        (lambda: ufunc.find_loop(["f8"]), ValueError, "2 dtypes"),
        (lambda: ufunc.find_loop("dd"), TypeError, "sequence"),
        (lambda: frozen.add_loop("dd->d", blend), ValueError, "already"),
        (lambda: (frozen.disable_compile(), frozen.add_loop("ff->f", blend)), ValueError, "frozen"),
        (lambda: rw.add.add_loop("dd->d", blend), ValueError, "frozen"),
    ]:
        with pytest.raises(error, match=text):
            attempt()
