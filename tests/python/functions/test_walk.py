"""Calls every public function of NumPy on split arrays, and writes the lists of docs/functions.md.

To renew the page, run this file with RW_WRITE_PAGES=1 on one rank.
"""

import copy
import functools
import importlib
import warnings
from collections import defaultdict

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from calls import ARRAYS, CASES, MODULES, SAMPLES, WITHOUT_SAMPLE
from listing import check_page, divided, listed
from support import distribute, whole

pytestmark = pytest.mark.skipif("rw.world.size == 4", reason="slow, and run on 1 and 3 ranks")


def find(namespace, path):
    return functools.reduce(getattr, path.split(".")[1:], namespace)


def public_functions():
    """Each path and function. One that several modules export belongs to the first."""
    owners = {}
    for path in MODULES:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PendingDeprecationWarning)  # numpy.matlib
            module = np.emath if path == "numpy.emath" else importlib.import_module(path)
        for name in sorted(
            getattr(module, "__all__", 0) or (n for n in vars(module) if n[0] != "_")
        ):
            function = getattr(module, name)
            is_function = callable(function) and not isinstance(function, type)
            if is_function and owners.setdefault(id(function), path) == path:
                yield path, name, function


def sample_of(path, name, function):
    if path == "numpy.ma" and isinstance(vars(np).get(name), np.ufunc):
        function = getattr(np, name)
    if not isinstance(function, np.ufunc):
        return next(
            (call for names, call in SAMPLES.get(path, {}).items() if name in names.split()), None
        )
    if function.signature:
        return {"matvec": "m, c", "vecmat": "x, m"}.get(name, "x, y")
    codes = {types.split("->")[0] for types in function.types}
    known = {"d": "x", "dd": "x, y", "dl": "x, i", "l": "i", "ll": "i, i[::-1]", "M": "d"}
    return next((call for code, call in known.items() if code in codes), "s")


def assert_alike(actual, expected):
    actual = whole(actual)
    if isinstance(expected, tuple | list):
        assert type(actual) is type(expected)
        for one, other in zip(actual, expected, strict=True):
            assert_alike(one, other)
    elif isinstance(expected, np.ma.MaskedArray):
        assert type(actual) is type(expected)
        for part in (np.ma.getmaskarray, np.ma.filled):
            assert_alike(part(actual), part(expected))
    elif isinstance(expected, np.ndarray | np.generic):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert type(expected) is np.ndarray or type(actual) is type(expected)
        if expected.dtype.kind in "fc":
            assert np.allclose(actual, expected, 1e-9, 1e-12, equal_nan=True)
        else:
            assert actual.tolist() == expected.tolist()
    else:
        assert actual == expected


@functools.cache
def split_arrays():
    rng = np.random.default_rng(1)
    return {name: distribute(array, rng) for name, array in ARRAYS.items()}


def run(function, arguments, namespace, arrays):
    """The result, and the arrays as the call left them."""
    code = compile(f"function({arguments})", "sample", "eval")
    used = {name: copy.deepcopy(arrays[name]) for name in code.co_names if name in arrays}
    result = eval(code, {"function": function, "np": namespace, "numpy": np, **used})
    return result, list(used.values())


def samples():
    for path, name, function in public_functions():
        if arguments := sample_of(path, name, function):
            yield f"{path}.{name}", arguments


def is_distributed(path, arguments, gather_limit):
    """Checks the call's values in both namespaces, and tells whether it does without a gather."""
    theirs, ours = find(np, path), find(rnp, path)
    expected = run(theirs, arguments, np, ARRAYS)
    gather_limit(0)
    try:
        actual, distributed = run(ours, arguments, rnp, split_arrays()), True
    except (TypeError, ValueError) as error:  # numpy.char.multiply replaces the exception
        if "RW_GATHER_LIMIT" not in f"{error} {error.__context__}":
            raise
        distributed = False
    gather_limit(1 << 24)
    assert_alike(actual if distributed else run(ours, arguments, rnp, split_arrays()), expected)
    if rw.world.size == 1:  # the namespaces differ before any rank communicates
        assert_alike(run(theirs, arguments, np, split_arrays()), expected)
    return distributed


def for_each(calls, check):
    """`check(path, arguments)` for each call. Reports every failure, and not only the first."""
    found, failures = [], []
    for path, arguments in calls:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                found.append(check(path, arguments))
        except Exception as error:
            failures.append(f"{path}({arguments}): {error!r:.300}")
    assert not failures, "\n".join(failures)
    return found


def measure(calls, gather_limit):
    return for_each(calls, functools.partial(is_distributed, gather_limit=gather_limit))


def test_every_function_gives_numpys_values_and_is_listed(gather_limit):
    excused = {name for names in WITHOUT_SAMPLE.values() for name in names.split()}
    functions = [(*found, sample_of(*found)) for found in public_functions()]
    assert not [
        (path, name) for path, name, _, call in functions if not call and name not in excused
    ]
    sampled = [each for each in functions if each[-1]]
    found = measure([(f"{path}.{name}", call) for path, name, _, call in sampled], gather_limit)
    rows = defaultdict(lambda: {True: [], False: []})
    for (path, name, function, _), distributed in zip(sampled, found):
        kind = f"`{path}`" + ", ufuncs" * isinstance(function, np.ufunc)
        rows[kind.replace("numpy.", "")][distributed].append(name)
    check_page(
        "Functions",
        ["Module", "Distributed", "Falls back"],
        [[kind, *divided(names[True], names[False])] for kind, names in rows.items()],
    )


@pytest.mark.skipif("rw.world.size > 1", reason="test_stand_ins.py stacks lists on several ranks")
def test_a_list_of_split_arrays_does_as_well_as_one_array(gather_limit):
    lists = {name: list(a) if a.ndim > 1 else [a, a[::-1]] for name, a in ARRAYS.items()}
    split_lists = {name: [*map(rw.asarray, rows)] for name, rows in lists.items()}
    stacks = {name: np.stack(rows) for name, rows in split_lists.items()}
    # The order of the first is free, and the second is a deprecated name without dispatch.
    excused, tried = ("numpy.unique_values", "numpy.row_stack"), []

    def check(path, arguments):
        if path in excused or path.startswith("numpy.ma."):
            return
        try:
            expected, _ = run(find(np, path), arguments, np, lists)
        except Exception:  # NumPy takes no list there
            return
        gather_limit(0)
        try:
            run(find(rnp, path), arguments, rnp, stacks)
        except Exception:
            gather_limit(1 << 24)
        assert_alike(run(find(rnp, path), arguments, rnp, split_lists)[0], expected)
        tried.append(path)

    for_each(samples(), check)
    assert len(tried) > 300


@pytest.mark.parametrize("threshold", [8, 25])
def test_small_arrays_give_numpys_values_whichever_results_are_split(threshold, split_from):
    arrays = {name: rnp.array(array) for name, array in ARRAYS.items()}
    split_from(threshold)

    def check(path, arguments):
        expected = run(find(np, path), arguments, np, ARRAYS)
        assert_alike(run(find(rnp, path), arguments, rnp, arrays), expected)

    for_each(samples(), check)


def test_the_listed_cases_fall_back(gather_limit):
    rows = []
    for case, samples in CASES.items():
        calls = [(name, call) for names, call in samples.items() for name in names.split()]
        found = measure([(f"numpy.{name}", call) for name, call in calls], gather_limit)
        assert not [call for call, distributed in zip(calls, found) if distributed]
        rows.append([case, listed(sorted(name for name, _ in calls))])
    check_page("Cases that fall back", ["With", "Functions"], rows)
