"""AVX2 and AVX-512 give the same bits. Run as a program, this prints a digest of each result."""

import hashlib
import warnings
from pathlib import Path

import numpy as np
import pytest

import rankwise as rw
from support import NUMBERS, launch, random_array, whole

pytestmark = pytest.mark.launches
COUNT = 20_011
UFUNCS = sorted(
    {f for f in vars(np).values() if isinstance(f, np.ufunc) and not f.signature}, key=str
)
FOLDS = [np.add, np.multiply, np.subtract, np.maximum, np.fmin, np.hypot, np.logaddexp]


def samples(rng, dtype):
    """Ordinary values; for floats also a wide range, any bits, NaNs, infinities and subnormals."""
    a = random_array(rng, COUNT, dtype)
    if dtype.kind not in "fc":
        return [a]
    wide = a * (10 ** rng.uniform(-4, 4, COUNT)).astype(a.real.dtype)
    bits = np.frombuffer(rng.bytes(a.nbytes), f"u{a.real.itemsize}")
    exponent, sign = np.array([np.inf, -0.0], a.real.dtype).view(bits.dtype)
    kinds = [bits, bits | exponent, bits & ~exponent, bits & sign, bits & sign | exponent]
    special = np.choose(rng.integers(len(kinds), size=bits.size), kinds)
    return [a, wide, bits.view(dtype), special.view(dtype)]


def show(label, function, *args, **keywords):
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn"):
        warnings.simplefilter("always")
        try:
            results = function(*args, **keywords)
        except (TypeError, ValueError):
            return
        results = results if isinstance(results, tuple) else [results]
        bits = b"".join(np.asarray(whole(r)).tobytes() for r in results)
    print(label, hashlib.sha1(bits).hexdigest(), sorted({str(w.message) for w in caught}))


def show_results(label, x, y):
    for ufunc in UFUNCS:
        show(f"{ufunc.__name__} {label}", ufunc, *(x, y)[: ufunc.nin])
    for dtype in NUMBERS:
        show(f"{label} to {dtype}", x.astype, dtype)
    for ufunc in FOLDS:
        for columns, axis in [(1, 0), (5, 0), (5, 1), (200, 0), (200, 1)]:
            table = x[:20_000].reshape(-1, columns)
            for method in (ufunc.reduce, ufunc.accumulate):
                name = f"{ufunc.__name__}.{method.__name__} {label} {columns} {axis}"
                show(name, method, table, axis)
    for function in (np.argmax, np.std, np.sort):
        show(f"{function.__name__} {label}", function, x)
    show(f"vecdot {label}", np.vecdot, x, y)
    show(f"formula {label}", lambda: (x * 3 + y) * x - y / 7)
    show(f"fused sum {label}", lambda: ((x - y) ** 2).sum())


def test_avx2_and_avx512_give_the_same_bits_and_warnings():
    if launch("import rankwise as rw; print(rw.world.isa)").stdout.strip() != "avx512":
        pytest.skip("the processor or the build has no AVX-512")
    script = f"""
        import runpy, sys
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        runpy.run_path({__file__!r}, run_name="__main__")
    """
    narrow, wide = (launch(script, env={"RW_ISA": isa}) for isa in ("avx2", "avx512"))
    assert (narrow.returncode, wide.returncode) == (0, 0), narrow.stderr + wide.stderr
    pairs = list(zip(narrow.stdout.splitlines(), wide.stdout.splitlines(), strict=True))
    assert pairs[0] == ("avx2", "avx512")
    assert len(pairs) > 3000
    assert [pair for pair in pairs[1:] if pair[0] != pair[1]] == []


if __name__ == "__main__":
    print(rw.world.isa)
    rng = np.random.default_rng(0)
    for dtype in NUMBERS:
        with np.errstate(all="ignore"):
            operands = list(zip(samples(rng, dtype), samples(rng, dtype), strict=True))
        for number, (a, b) in enumerate(operands):
            show_results(f"{dtype}/{number}", rw.asarray(a), rw.asarray(b))
