"""Random expressions, built from the top down for a wanted shape.

Each part is also computed in NumPy, to learn its shape and dtype. No choice depends on a value.
"""

import itertools
import math
import random
from dataclasses import dataclass

import numpy as np

from random_programs.runs import Run

MOST_AXES = 4
DTYPES = ["f8"] * 8 + ["f4"] * 3 + ["i8", "i4", "i2", "u1", "?", "c16", "f2"]

# Most of these keep values finite and of moderate size, since a NaN or an infinity hides faults.
UNARY = {
    "b": ["(~{})", "np.logical_not({})", "({} * 1.5)"],
    "i": [
        "(-{})",
        "abs({})",
        "(~{})",
        "({} // 3)",
        "({} % 5)",
        "({} >> 1)",
        "({} / 4)",
        "({} + 1)",
    ],
    "f": [
        *["(-{})", "abs({})", "({} * 0.5)", "(1 - {})", "({} / 3)", "({} ** 2)", "({} + 0.25)"],
        *["np.floor({})", "np.sqrt(abs({}))", "np.sin({})", "np.tanh({})", "np.exp(-abs({}))"],
        *["np.clip({}, -1, 1.5)", "({} > 0)", "({} % 1.5)", "({} * np.float32(0.75))"],
    ],
    "c": ["(-{})", "np.conj({})", "np.real({})", "np.imag({})", "np.absolute({})"],
}
BINARY = {
    "b": ["({} & {})", "({} | {})", "({} ^ {})"],
    "i": ["({} + {})", "({} - {})", "({} * {})", "({} ^ {})", "np.minimum({}, {})", "({} <= {})"],
    "f": [
        *["({} + {})", "({} - {})"] * 3,
        *["({} * {})", "({} / (abs({}) + 1))", "np.maximum({}, {})", "np.hypot({}, {})"],
        "({} < {})",
    ],
    "c": ["({} + {})", "({} - {})", "np.multiply({}, {})"],
}
NOT_FINITE = ["np.sqrt({} + 2)", "(1 / np.floor({} * 4))"]
FOLDS = {
    "b": ["sum", "any", "all", "argmax"],
    "i": ["sum", "max", "min", "argmin"],
    "f": ["sum", "sum", "sum", "mean", "max", "min", "argmin", "argmax"],
    "c": ["sum"],
}


class UnsuitableError(Exception):
    """The choices so far do not fit together, so the statement is begun again."""


@dataclass(frozen=True)
class Term:
    text: str
    value: np.ndarray

    @property
    def shape(self):
        return self.value.shape

    @property
    def dtype(self):
        return self.value.dtype


def kind_of(*terms):
    return np.result_type(*(term.dtype for term in terms)).kind.replace("u", "i")


def apply(template, *terms):
    names = {f"_{k}": term.value for k, term in enumerate(terms)}
    value = eval(template.format(*names), {"np": np, "run": Run()}, names)
    return Term(template.format(*(term.text for term in terms)), np.asarray(value))


def cast(term, dtype):
    """Leaves out what NumPy does not define: floats beyond the range of an integer."""
    dtype = np.dtype(dtype)
    if term.dtype.kind == "c" and dtype.kind != "c":
        term = apply("np.real({})", term)
    if term.dtype.kind == "f" and dtype.kind in "iu":
        term = apply("np.fmin(abs({} * 8), 100)", term)
    return term


def converted(term, dtype):
    dtype = np.dtype(dtype)
    return apply(f"{{}}.astype('{dtype.str[1:]}')", cast(term, dtype))


def replaced(shape, axis, *lengths):
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


class Expressions:
    def __init__(self, seed, most_elements):
        self.random = random.Random(seed)
        self.pick, self.between = self.random.choice, self.random.randint
        self.most_elements = most_elements
        self.names = {"np": np}  # the program's variables so far, in NumPy
        self.arrays = []  # the names that expressions may read
        self.inputs = []  # the lines that make the inputs
        self.count = 0

    def chance(self, probability):
        return self.random.random() < probability

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def new_name(self, letter):
        self.count += 1
        return f"{letter}{self.count}"

    def variable(self, name):
        return Term(name, self.names[name])

    def recent(self):
        """Recent values are the likeliest to be pending."""
        return self.variable(self.pick(self.arrays[-3:] if self.chance(0.5) else self.arrays))

    def new_input(self, shape):
        name, dtype = self.new_name("a"), self.pick(DTYPES)
        axis = self.weighted({0: 7, self.between(0, len(shape) - 1): 3, None: 0.6})
        blocks = self.weighted({"even": 6, "uneven": 3, "descending": 1})
        self.inputs.append(
            f"{name} = run.input({self.count}, {shape}, '{dtype}', {axis}, '{blocks}')"
        )
        self.names[name] = np.ones(shape, dtype)
        self.arrays.insert(0, name)
        return self.variable(name)

    def cut(self, length, wanted):
        """A slice that takes `wanted` of `length` elements, at any shift and step."""
        if not wanted:
            return "{0}:{0}".format(self.between(0, length))
        widest = (length - 1) // (wanted - 1) if wanted > 1 else 2
        step = self.between(1, min(widest, 3)) if self.chance(0.5) else 1
        first = self.between(0, length - 1 - (wanted - 1) * step)
        last = first + (wanted - 1) * step
        if self.chance(0.07):
            return f"{last}:{first - 1 if first else ''}:{-step}"
        text = f"{first or ''}:{last + 1 - length or ''}"
        return text if step == 1 else f"{text}:{step}"

    def window(self, term, shape):
        """A view of `term` with this shape, or None. Other axes get an integer index."""
        long = [axis for axis, wanted in enumerate(shape) if wanted != 1 or self.chance(0.5)]
        if len(long) > term.value.ndim or 0 in term.shape:
            return None
        sources = self.random.sample(range(term.value.ndim), len(long))
        if self.chance(0.85):
            sources.sort()
        if any(term.shape[source] < shape[axis] for source, axis in zip(sources, long)):
            return None
        if sources != sorted(sources):
            order = sources + [axis for axis in range(term.value.ndim) if axis not in sources]
            term, sources = apply(f"{{}}.transpose({order})", term), range(len(long))
        key, axis = [], 0
        for source, length in enumerate(term.shape):
            if source not in sources:
                key.append(str(self.between(-length, length - 1)))
                continue
            while axis not in long:
                key.append("None")
                axis += 1
            key.append(self.cut(length, shape[axis]))
            axis += 1
        key += ["None"] * (len(shape) - axis)
        return term if set(key) == {":"} else apply(f"{{}}[{', '.join(key)}]", term)

    def mirrored(self, term):
        """A view of the same shape and memory, which is easily taken for `term` itself."""
        shape = term.shape
        pairs = itertools.combinations(range(len(shape)), 2)
        equal = [(i, j) for i, j in pairs if shape[i] == shape[j]]
        if equal and self.chance(0.7):
            return apply(f"np.swapaxes({{}}, {str(self.pick(equal))[1:-1]})", term)
        return apply(f"np.flip({{}}, {self.axis_of(shape)})", term)

    def leaf(self, shape):
        for _ in range(12):
            if view := self.window(self.recent(), shape):
                return view
        return self.leaf_of_new_input(shape)

    def leaf_of_new_input(self, shape):
        source = self.new_input(tuple(n + self.between(not n, 2) for n in shape))
        return apply(f"{{}}[{', '.join(map(self.cut, source.shape, shape))}]", source)

    def expression(self, shape, depth):
        if len(shape) > MOST_AXES or math.prod(shape) > self.most_elements:
            raise UnsuitableError
        if depth <= 0:
            return self.leaf(shape)
        weights = {self.unary: 5, self.binary: 12, self.choice: 1.5, self.conversion: 1}
        weights |= {self.sliced: 2, self.transposed: 0.7, self.reshaped: 0.7, self.looked_up: 0.8}
        weights |= {self.rolled: 2, self.padded: 1.5, self.joined: 1, self.stacked: 0.4}
        weights |= {self.folded: 2, self.scanned: 0.4, self.normalised: 0.8, self.reflected: 1}
        return self.weighted(weights)(shape, depth - 1)

    def operand(self, shape, depth):
        """An expression that broadcasts to `shape`."""
        depth = self.between(0, depth)
        if self.chance(0.75):
            return self.expression(shape, depth)
        if self.chance(0.15):
            return self.fold(self.expression(shape, depth), None)
        fewer = tuple(self.pick([1, n]) for n in shape[self.between(0, len(shape) - 1) :])
        term = self.expression(fewer, depth)
        return apply(f"np.broadcast_to({{}}, {shape})", term) if self.chance(0.1) else term

    def mask(self, shape, depth):
        term = self.operand(shape, depth)
        return term if term.dtype == bool else apply("({} > 0.1)", cast(term, "f8"))

    def axis_of(self, shape):
        return self.between(0, len(shape) - 1)

    def unary(self, shape, depth):
        term = self.expression(shape, depth)
        special = kind_of(term) == "f" and self.chance(0.03)
        return apply(self.pick(NOT_FINITE if special else UNARY[kind_of(term)]), term)

    def combine(self, *pair):
        pair = self.random.sample(pair, 2)
        return apply(self.pick(BINARY[kind_of(*pair)]), *pair)

    def binary(self, shape, depth):
        return self.combine(self.expression(shape, depth), self.operand(shape, depth))

    def choice(self, shape, depth):
        terms = self.mask(shape, depth), self.expression(shape, depth), self.operand(shape, depth)
        return apply(self.pick(["np.where({}, {}, {})", "np.where({}, 2, {})"]), *terms)

    def conversion(self, shape, depth):
        term = self.expression(shape, depth)
        return apply("{}.copy()", term) if self.chance(0.3) else converted(term, self.pick(DTYPES))

    def sliced(self, shape, depth):
        larger = tuple(self.pick([n, n + 1, n + 2, 2 * n]) for n in shape)
        if self.chance(0.2):
            axis = self.axis_of(shape)
            larger = replaced(larger, axis, self.between(1, 3), larger[axis])
        if view := self.window(self.expression(larger, depth), shape):
            return view
        raise UnsuitableError

    def reflected(self, shape, depth):
        return self.mirrored(self.expression(shape, depth))

    def transposed(self, shape, depth):
        order = self.random.sample(range(len(shape)), len(shape))
        source = tuple(shape[order.index(axis)] for axis in range(len(shape)))
        return apply(f"{{}}.transpose({order})", self.expression(source, depth))

    def other_shape(self, shape):
        """Of the same size: two axes merged, or one divided."""
        axis = self.axis_of(shape)
        if axis and self.chance(0.6):
            return (*shape[: axis - 1], shape[axis - 1] * shape[axis], *shape[axis + 1 :])
        factor = self.pick([k for k in (1, 2, 2, 3, 3, 4, 5) if shape[axis] % k == 0])
        return replaced(shape, axis, *self.random.sample([factor, shape[axis] // factor], 2))

    def reshaped(self, shape, depth):
        term = apply(f"{{}}.reshape({shape})", self.expression(self.other_shape(shape), depth))
        return self.combine(term, self.operand(shape, 0))

    def looked_up(self, shape, depth):
        length = self.between(1, 7)
        index = apply(f"({{}} % {length})", converted(self.expression(shape, depth), "i8"))
        table, mode = self.leaf((length,)), self.pick(["raise"] * 4 + ["wrap", "clip"])
        if self.chance(0.7):
            table = apply("run.replicated({})", table)
        shift = self.pick([0, 0, length]) if mode == "raise" else self.between(-3, 3)
        return apply(f"np.take({{}}, {{}} - {shift}, mode={mode!r})", table, index)

    def rolled(self, shape, depth):
        axes = tuple(self.random.sample(range(len(shape)), self.between(1, min(2, len(shape)))))
        shifts = tuple(self.pick([1, -1, 1, -1, 2, -3, 0, shape[axis] // 2]) for axis in axes)
        how = self.weighted({f"{shifts}, {axes}": 6, f"{shifts[0]}, {axes[0]}": 6, shifts[0]: 1})
        return apply(f"np.roll({{}}, {how})", self.expression(shape, depth))

    def padded(self, shape, depth):
        widths = [(self.between(0, 2), self.between(0, 2)) for _ in shape]
        widths = [pair if sum(pair) < n else (0, 0) for pair, n in zip(widths, shape)]
        inner = tuple(n - sum(pair) for pair, n in zip(widths, shape))
        modes = ["'wrap'", "'wrap'", "'edge'", "'reflect'", "'symmetric'", "constant_values=1"]
        return apply(f"np.pad({{}}, {widths}, {self.pick(modes)})", self.expression(inner, depth))

    def joined(self, shape, depth):
        axis = self.axis_of(shape)
        length = shape[axis]
        places = [min(1, length), max(length - 1, 0), self.between(0, length)]
        cuts = [0, *sorted(self.random.sample(places, self.between(1, 2))), length]
        shapes = [replaced(shape, axis, end - start) for start, end in itertools.pairwise(cuts)]
        parts = [self.expression(part, self.between(0, depth)) for part in shapes]
        return apply(f"np.concatenate([{', '.join(['{}'] * len(parts))}], {axis})", *parts)

    def stacked(self, shape, depth):
        axis = int(np.argmin(shape))
        if len(shape) == 1 or not 0 < shape[axis] < 5:
            return self.joined(shape, depth)
        parts = [self.expression(replaced(shape, axis), depth) for _ in range(shape[axis])]
        return apply(f"np.stack([{', '.join(['{}'] * len(parts))}], {axis})", *parts)

    def fold(self, term, axis, keepdims=False):
        one_axis = isinstance(axis, int) and term.value.size
        weights = {self.named_fold: 7, self.product: 1, self.sum_with_options: 1}
        weights |= {self.left_fold: 0.7, self.dot: 1.5} if one_axis else {}
        return self.weighted(weights)(term, axis, ", keepdims=True" * keepdims)

    def named_fold(self, term, axis, options):
        name = self.pick(FOLDS[kind_of(term)])
        if not term.value.size or (name.startswith("arg") and isinstance(axis, tuple)):
            name = "sum"
        return apply(f"np.{name}({{}}, {axis}{options})", term)

    def product(self, term, axis, options):
        """Of floats near 1, since whether NumPy's overflows depends on its order."""
        if kind_of(term) in "fc":
            term = apply(f"(1 + np.tanh({{}}) / {term.value.size + 2})", converted(term, "f8"))
        return apply(f"np.prod({{}}, {axis}{options})", term)

    def sum_with_options(self, term, axis, options):
        option = self.pick(["initial=1", "dtype='c16'" if kind_of(term) == "c" else "dtype='f8'"])
        return apply(f"np.sum({{}}, {axis}, {option}{options})", term)

    def left_fold(self, term, axis, options):
        term = converted(term, self.pick(["f8", "f4", "i4"]))
        options += self.pick(["", ", initial=2"])
        return apply(f"np.subtract.reduce({{}}, {axis}{options})", term)

    def dot(self, term, axis, options):
        other = term
        if self.chance(0.6):
            shape = [n if k == axis or self.chance(0.7) else 1 for k, n in enumerate(term.shape)]
            other = self.expression(tuple(shape), self.between(0, 1))
            other = apply("run.replicated({})", other) if self.chance(0.2) else other
        factors = self.random.sample([term, other], 2)
        return apply(f"np.vecdot({{}}, {{}}, axis={axis}{options})", *factors)

    def folded(self, shape, depth):
        room = MOST_AXES - len(shape)
        if not room:
            return self.normalised(shape, depth)
        extra = 2 if room > 1 and self.chance(0.2) else 1
        axes = sorted(self.random.sample(range(len(shape) + extra), extra))
        larger = list(shape)
        for axis in axes:
            larger.insert(axis, self.pick([1, 2, 3, 3, 5, 9, 11, 17, 40]))
        term = self.expression(tuple(larger), depth)
        return self.fold(term, axes[0] if extra == 1 else tuple(axes))

    def normalised(self, shape, depth):
        """A value beside a reduction of itself, as in a softmax."""
        term = self.leaf(shape) if self.chance(0.6) else self.expression(shape, depth)
        return self.combine(term, self.fold(term, self.axis_of(shape), keepdims=True))

    def scanned(self, shape, depth):
        return apply(f"np.cumsum({{}}, {self.axis_of(shape)})", self.expression(shape, depth))
