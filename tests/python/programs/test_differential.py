"""Every ufunc, dtype and cast against NumPy, on values at the edges."""

import functools
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest

import rankwise as rw
from support import NUMPY

pytestmark = [
    pytest.mark.kernels,
    pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning"),
]

LETTERS = "?bBhHiIlLefdFD"
EVERY_UFUNC = sorted(
    {f for f in vars(np).values() if isinstance(f, np.ufunc)}, key=lambda f: f.__name__
)
UFUNCS = [f for f in EVERY_UFUNC if f.signature is None]
PRODUCTS = [f for f in EVERY_UFUNC if f.signature]
CASTINGS = ["no", "equiv", "safe", "same_kind", "unsafe"]
PYTHON_NUMBERS = [True, 0, 2, -1, 300, 2**31, 2**63, -(2**63) - 1, 10**400]
PYTHON_NUMBERS += [0.1, -2.0, 1e300, 1e-300, float("nan"), 2 - 1j, 1e300j]


def ufuncs(names):
    return {getattr(np, name) for name in names.split()}


TRANSCENDENTAL = ufuncs(
    "sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh exp exp2 "
    "expm1 log log2 log10 log1p logaddexp logaddexp2 power float_power cbrt hypot"
)
ROUNDED_IF_COMPLEX = ufuncs("multiply divide square reciprocal sqrt absolute sign")
EXTREMES = ufuncs("minimum maximum fmin fmax")

# Where NumPy's versions differ from each other, we give one answer; see docs/numerics.md.
TAKE_INTEGERS_AS_FLOATS = ufuncs("ceil floor trunc" if NUMPY < "2.1.0" else "")
TAKE_ANY_PYTHON_INTEGER = ufuncs("logical_and logical_or logical_xor" if NUMPY < "2.1.0" else "")
OWN_COMPLEX_FUNCTIONS = NUMPY < "2.3.0"  # its wheels did not trust the C library's
casts_numbers_as_we_do = pytest.mark.skipif(
    NUMPY < "2.1.0", reason="NumPy 2.0 casts Python numbers by other rules"
)


@functools.cache
def edges(letter):
    dtype = np.dtype(letter)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [0, 1, 2, 6, info.bits - 1, info.bits, info.max - 1, info.max, info.max // 2 + 1]
        return np.array(values + ([-1, -3, info.min] if info.min else []), dtype)
    info = np.finfo(dtype)
    if dtype.kind == "f":
        sizes = [0, info.smallest_subnormal, 0.3, 0.5, 1, 2.5, 3, 100, info.max, np.inf]
        return np.array([*sizes, *np.negative(sizes), info.tiny, 1 + info.eps, np.nan], dtype)
    parts = [0.0, -0.0, 1, -2.5, np.inf, np.nan]
    values = [complex(real, imag) for real in parts for imag in parts]
    return np.array([*values, 0.3 + 0.7j, 3 - 40j, -np.inf + 2j, 1e-6 - 1e-7j, 2], dtype)


def grid(letters):
    """Every combination of the dtypes' edge values, as flat arrays."""
    return [axis.ravel() for axis in np.meshgrid(*map(edges, letters), indexing="ij")]


def outcome(function, *args, **keywords):
    """A call's results as a list, or the kind of its error; and its floating-point exceptions."""
    raised = set()
    try:
        with np.errstate(all="call", call=lambda name, _: raised.add(name)):
            results = function(*args, **keywords)
    except (TypeError, OverflowError, ValueError) as error:
        return next(k for k in (TypeError, OverflowError, ValueError) if isinstance(error, k)), None
    results = results if isinstance(results, tuple) else (results,)
    return [r.gather() if isinstance(r, rw.Array) else np.asarray(r) for r in results], raised


def same(got, expected):
    """Equal bits, except that a NaN is any NaN."""
    if got.dtype.kind == "c":
        return same(got.real, expected.real) & same(got.imag, expected.imag)
    if got.dtype.kind != "f":
        return got == expected
    equal = (got == expected) & (np.signbit(got) == np.signbit(expected))
    return equal | (np.isnan(got) & np.isnan(expected))


def precise(ufunc, operands, loop):
    """NumPy's result from the loop's own inputs, in extended precision."""
    inputs = [np.asarray(x).astype(dtype) for x, dtype in zip(operands, loop, strict=False)]
    return ufunc(*(x.astype(np.result_type(x, np.longdouble)) for x in inputs))


def near(ufunc, operands, got, truth):
    """Within the bounds of docs/accuracy.md."""
    info, size, bound = np.finfo(got.dtype), abs(truth), 1
    if ufunc in (np.logaddexp, np.logaddexp2):
        greater = np.maximum(*(np.asarray(x).astype(np.longdouble) for x in operands))
        size, bound = np.maximum(size, abs(greater)), 2
    ulp = bound * np.maximum(2 ** np.floor(np.log2(size)) * info.eps, info.smallest_subnormal)
    if got.dtype.kind == "c":
        return same(got, truth.astype(got.dtype)) | (
            np.isfinite(ulp) & (abs(got - truth) <= 4 * ulp)
        )
    close = (abs(got - truth) <= ulp) & (np.signbit(got) == np.signbit(truth)) & np.isfinite(ulp)
    return close | same(got, truth.astype(got.dtype))


def agreement(ufunc, operands, got, expected):
    """Which elements of one output are right."""
    right = same(got, expected)
    if right.all():
        return right
    if ufunc in EXTREMES or (ufunc is np.nextafter and got.dtype == "f2" and NUMPY >= "2.5.0"):
        return right | (got == expected)
    kinds = [type(x) if type(x) in (int, float, complex) else np.asarray(x).dtype for x in operands]
    loop = ufunc.resolve_dtypes((*kinds, *[None] * ufunc.nout))
    rounded = ufunc in TRANSCENDENTAL or (ufunc in ROUNDED_IF_COMPLEX and loop[0].kind == "c")
    if rounded and got.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            return right | near(ufunc, operands, got, precise(ufunc, operands, loop))
    return right


def describe(results):
    return [r.dtype for r in results] if isinstance(results, list) else results


def differences(ufunc, operands):
    """What `ufunc` does on split operands that it does not do in NumPy, as lines of text."""
    expected, _ = outcome(ufunc, *operands)
    got, _ = outcome(ufunc, *(rw.asarray(x) if isinstance(x, np.ndarray) else x for x in operands))
    label = f"{ufunc.__name__}{tuple(str(getattr(x, 'dtype', x))[:24] for x in operands)}"
    if describe(got) != describe(expected):
        return [f"{label}: {describe(got)}, not {describe(expected)}"]
    lines = []
    for ours, theirs in zip(got, expected, strict=True) if isinstance(got, list) else ():
        for i in np.flatnonzero(~agreement(ufunc, operands, ours, theirs))[:3]:
            at = [x[i] if isinstance(x, np.ndarray) else x for x in operands]
            lines.append(f"{label} at {', '.join(map(str, at))}: {ours[i]}, not {theirs[i]}")
    return lines


def report(lines):
    assert not lines, f"{len(lines)} differences:\n" + "\n".join(lines[:400])


def numeric_types(ufunc):
    """NumPy's loops over our dtypes, with one name for the two 64-bit integers."""
    types = (t.replace("q", "l").replace("Q", "L") for t in ufunc.types)
    return list(dict.fromkeys(t for t in types if set(t) <= set(LETTERS + "->")))


def test_every_ufunc_describes_itself_as_numpys_does():
    assert len(EVERY_UFUNC) >= (90 if hasattr(np, "matvec") else 88)
    for theirs in EVERY_UFUNC:
        ours = getattr(rw, theirs.__name__)
        for name in ("__name__", "nin", "nout", "nargs", "identity", "signature"):
            assert getattr(ours, name) == getattr(theirs, name), (theirs, name)
        assert type(ours.identity) is type(theirs.identity), theirs
        types = [t for t in ours.types if theirs not in TAKE_INTEGERS_AS_FLOATS or t[0] in "efd"]
        assert sorted(types) == sorted(numeric_types(theirs)), theirs
        assert ours.ntypes == len(ours.types)


def test_every_ufunc_and_dtype_pair_gives_numpys_dtype_values_or_error():
    lines = []
    for ufunc in UFUNCS:
        for letters in itertools.product(LETTERS, repeat=ufunc.nin):
            if ufunc in TAKE_INTEGERS_AS_FLOATS and letters[0] not in "efdFD":
                continue
            if ufunc is np.arccosh and letters[0] in "FD" and OWN_COMPLEX_FUNCTIONS:
                continue
            lines += differences(ufunc, grid(letters))
    # A negative exponent makes the whole call fail, and so hides the other values.
    for letters in itertools.product("?bBhHiIlL", repeat=2):
        base, exponent = grid(letters)
        lines += differences(np.power, [base[exponent >= 0], exponent[exponent >= 0]])
    report(lines)


def as_cores(ufunc, a, b):
    """Stacks of vectors, with the axes that make them the ufunc's operands."""
    first, second = ufunc.signature.split("->")[0].split("),(")
    return a[:, None, :] if "," in first else a, b[:, :, None] if "," in second else b


def test_every_product_and_dtype_pair_gives_numpys_dtype_and_values():
    lines = []
    for ufunc, letters in itertools.product(PRODUCTS, itertools.product(LETTERS, repeat=2)):
        # Each pair of edge values, and then a term of 1: no rounding depends on the grouping.
        a, b = (np.stack([x, np.ones_like(x)], 1) for x in grid(letters))
        (got,), _ = outcome(ufunc, *as_cores(ufunc, rw.asarray(a), rw.asarray(b, split=1)))
        (expected,), _ = outcome(ufunc, *as_cores(ufunc, a, b))
        if (got.dtype, got.shape) != (expected.dtype, expected.shape):
            lines.append(f"{ufunc.__name__}{letters}: {got.dtype}{got.shape}")
            continue
        got, expected = got.ravel(), expected.ravel()
        right = same(got, expected)
        if got.dtype.kind in "fc":
            # A BLAS may fuse a product with its sum, and which NaNs it makes of infinities varies.
            with np.errstate(all="ignore"):
                size = abs(a[:, 0].astype(np.clongdouble) * b[:, 0]) + 1
                near_enough = abs(got - expected) <= 2 * np.finfo(got.dtype).eps * size
            right |= near_enough & np.isfinite(size)
            if got.dtype.kind == "c":
                right |= ~np.isfinite(got) & ~np.isfinite(expected)
        for i in np.flatnonzero(~right)[:3]:
            lines.append(
                f"{ufunc.__name__}{letters} at {a[i]}, {b[i]}: {got[i]}, not {expected[i]}"
            )
    report(lines)


def as_text(results):
    """Equal for equal values, NaT and NaN included, whatever the padding bytes hold."""
    if not isinstance(results, list):
        return results
    return [(r.dtype, r.shape, [str(value) for value in r.flat]) for r in results]


OTHER_DTYPES = [
    np.array(["2020-02-29", "NaT", "1969-12-31"], "M8[D]"),
    np.array(["2020-02-29T01:02:03", "1900-01-01", "NaT"], "M8[s]"),
    np.array([0, "NaT", -7], "m8[h]"),
    np.array([5, 3, "NaT"], "m8[ms]"),
    np.array([0.1, np.nan, -3], np.longdouble) / 3,
    np.array([1j, 2 - 1j, np.inf], np.clongdouble),
    np.array(["", "né", "abc"]),
    np.array([b"ab", b"", b"b"]),
]


def test_every_ufunc_gives_numpys_answer_for_the_dtypes_that_numpy_computes():
    numbers = [np.array([2, 0, -1], letter) for letter in "?bldD"] + [2, 0.5]
    pairs = list(itertools.product(OTHER_DTYPES, OTHER_DTYPES + numbers))
    pairs += itertools.product(numbers, OTHER_DTYPES)
    lines = []
    for ufunc in EVERY_UFUNC:
        for operands in pairs if ufunc.nin == 2 else zip(OTHER_DTYPES):
            if ufunc.signature:
                operands = as_cores(ufunc, *(np.resize(x, (3, 2)) for x in operands))
            split = [rw.asarray(x) if isinstance(x, np.ndarray) else x for x in operands]
            (got, our_flags), (expected, flags) = outcome(ufunc, *split), outcome(ufunc, *operands)
            if (as_text(got), our_flags) != (as_text(expected), flags):
                lines.append(f"{ufunc.__name__}{operands}: {got}, not {expected}")
    report(lines)


def test_python_numbers_on_either_side_behave_as_in_numpy():
    lines = []
    for ufunc in (f for f in UFUNCS if f.nin == 2):
        for letter, number in itertools.product(LETTERS, PYTHON_NUMBERS):
            if ufunc in TAKE_ANY_PYTHON_INTEGER and type(number) is int and abs(number) >= 2**63:
                continue
            lines += differences(ufunc, [edges(letter), number])
            lines += differences(ufunc, [number, edges(letter)])
    report(lines)


def varying_exceptions(ufunc, operands):
    """Those on which NumPy's own loops differ; see docs/numerics.md and docs/accuracy.md."""
    if ufunc is np.multiply and operands[0].dtype.kind == "c" and np.isnan(operands).any():
        return {"invalid value"}
    return {"underflow"} if ufunc in TRANSCENDENTAL and operands[0].dtype.kind == "f" else set()


def test_each_element_raises_numpys_floating_point_exceptions():
    lines = []
    for ufunc in UFUNCS:
        ours = getattr(rw, ufunc.__name__)
        for types in numeric_types(ufunc):
            if types[0] in "FD" and OWN_COMPLEX_FUNCTIONS:
                continue
            for operands in zip(*(x.reshape(-1, 1) for x in grid(types[: ufunc.nin])), strict=True):
                got, expected = outcome(ours, *operands)[1], outcome(ufunc, *operands)[1]
                if ufunc is np.power and types[0] in "fd" and np.isinf(operands[1]):
                    expected = set()  # an exact result, for which NumPy warns only on AVX-512
                if got != expected and (
                    None in (got, expected) or got ^ expected != varying_exceptions(ufunc, operands)
                ):
                    at = ", ".join(str(x[0]) for x in operands)
                    lines.append(f"{ufunc.__name__} {types} at {at}: {got}, not {expected}")
    report(lines)


FRESH_NUMPY = """
import os, pickle, sys, warnings
import numpy as np

warnings.simplefilter("ignore")
for name, method, operands, keywords in pickle.load(sys.stdin.buffer):
    if os.fork():
        os.wait()
        continue
    try:
        results = getattr(getattr(np, name), method)(*operands, **keywords)
        print([r.dtype for r in (results if isinstance(results, tuple) else [results])], flush=True)
    except (TypeError, OverflowError, ValueError) as error:
        print(next(k for k in type(error).__mro__ if k.__module__ == "builtins"), flush=True)
    os._exit(0)
"""


def spellings(keywords):
    """NumPy has two names for each 64-bit integer, and its mixed comparisons go by the second."""
    yield keywords
    if {"l", "L"} & set(signature := keywords.get("signature", ())):
        yield keywords | {"signature": tuple({"l": "q", "L": "Q"}.get(t, t) for t in signature)}


def report_choices(cases):
    """Compares the dtypes or errors of `(ufunc, method, operands, keywords, NumPy's operands)`.

    NumPy caches its choices of loop, and some answers change with the calls that came before. So a
    difference counts only if it is also one from a process that has made no other call.
    """
    answers, questions = [], []
    for ufunc, method, operands, keywords, theirs in cases:
        ours = getattr(getattr(rw, ufunc.__name__), method)
        got = describe(outcome(ours, *operands, **keywords)[0])
        if not any(
            got == describe(outcome(getattr(ufunc, method), *theirs, **spelled)[0])
            for spelled in spellings(keywords)
        ):
            answers.append(str(got))
            questions.append((ufunc.__name__, method, theirs, keywords))
    command = [sys.executable, "-c", FRESH_NUMPY]
    fresh = subprocess.run(command, input=pickle.dumps(questions), capture_output=True, check=True)
    compared = zip(questions, answers, fresh.stdout.decode().splitlines(), strict=True)
    report(
        [f"{case}: {got}, not {expected}" for case, got, expected in compared if got != expected]
    )


def fixed_numbers_as_arrays(operands, signature):
    """A number that `signature` narrows to a lower kind is cast; see docs/numerics.md."""
    lower = {float: "?bBhHiIlL", complex: "?bBhHiIlLefd", int: "?"}
    return [
        np.array(x) if letter and letter in lower.get(type(x), "") else x
        for x, letter in zip(operands, signature, strict=False)
    ]


def random_choice_of_loop(rng):
    def pick(options):
        return options[rng.integers(len(options))]

    ufunc = pick(EVERY_UFUNC)
    shape = (1, 1) if ufunc.signature else 1
    operands = [np.ones(shape, pick(LETTERS)) for _ in range(ufunc.nin)]
    if ufunc.nin == 2 and not ufunc.signature and rng.random() < 0.3:
        operands[pick([0, 1])] = pick([1, 1.5, 1j])
    loop = pick(numeric_types(ufunc) or ["?->?"]).replace("->", "")
    keywords = pick(
        [
            {"dtype": pick(LETTERS)},
            {"dtype": loop[-1]},
            {"signature": tuple(pick([None, letter]) for letter in loop)},
            {"signature": tuple(pick([None, None, pick(LETTERS)]) for _ in loop)},
            {"out": tuple(np.zeros(shape, pick(LETTERS)) for _ in range(ufunc.nout))},
        ]
    ) | {"casting": pick(CASTINGS)}
    theirs = fixed_numbers_as_arrays(operands, keywords.get("signature", [None] * ufunc.nin))
    return ufunc, "__call__", operands, keywords, theirs


@casts_numbers_as_we_do
def test_dtype_signature_and_casting_choose_and_refuse_as_in_numpy():
    rng = np.random.default_rng(3)
    report_choices(random_choice_of_loop(rng) for _ in range(30_000))


@casts_numbers_as_we_do
def test_a_python_integer_must_fit_the_dtype_that_is_asked_for():
    choices = itertools.product((np.add, np.maximum, np.divide, np.left_shift), LETTERS)
    operands = [np.ones(1, "?"), 300]
    report_choices((f, "__call__", operands, {"dtype": t}, operands) for f, t in choices)


def test_reductions_choose_numpys_dtype():
    binary = [f for f in UFUNCS if f.nin == 2]
    arrays = [[np.ones(1, letter)] for letter in LETTERS]
    choices = itertools.product(binary, ["reduce", "accumulate"], arrays, [None, *LETTERS])
    report_choices((f, method, x, {"dtype": dtype}, x) for f, method, x, dtype in choices)


def cast_samples(letter):
    rng = np.random.default_rng(5)
    if letter in "efdFD":
        with np.errstate(all="ignore"):
            spread = (rng.uniform(-1, 1, 600) * 2.0 ** rng.integers(-30, 66, 600)).astype(letter)
    else:
        spread = (rng.integers(-(2**63), 2**63, 600) >> rng.integers(0, 64, 600)).astype(letter)
    return np.concatenate([edges(letter), spread])


def test_every_cast_gives_numpys_values_and_warns_as_it_does():
    lines = []
    for source, target in itertools.product(LETTERS, repeat=2):
        x = cast_samples(source)
        if source in "efdFD" and target in "bBhHiIlL":
            # Out of range C defines nothing; tests/c/test_cast.c has the answers that we document.
            info, whole = np.iinfo(target), np.trunc(x.real.astype(np.longdouble))
            x = x[(whole >= info.min) & (whole <= info.max)]
            unfit = rw.asarray(np.array([np.nan], source))
            assert outcome(unfit.astype, target)[1] == {"invalid value"}
        (expected,), their_flags = outcome(x.astype, target)
        (got,), our_flags = outcome(rw.asarray(x).astype, target)
        if got.dtype != expected.dtype or not same(got, expected).all() or our_flags != their_flags:
            lines.append(f"{source} to {target}: {x[~same(got, expected)][:3]}, {our_flags}")
    report(lines)


def test_where_gives_numpys_dtype_and_values():
    choices = [edges(letter)[-2:] for letter in LETTERS] + [True, 7, 0.1, 2j]
    mask = np.array([True, False])
    for yes, no in itertools.product(choices, repeat=2):
        got, expected = np.where(rw.asarray(mask), yes, no).gather(), np.where(mask, yes, no)
        assert got.dtype == expected.dtype, (yes, no)
        assert same(got, expected).all(), (yes, no)
