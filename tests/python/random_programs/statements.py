"""Random programs, as lines of Python that use `np` and `run`; runs.py provides both.

A program depends on its seed alone, and not on the number of ranks.
"""

import math

import numpy as np

from random_programs.expressions import (
    MOST_AXES,
    Expressions,
    UnsuitableError,
    apply,
    cast,
    converted,
    kind_of,
)

IN_PLACE = {"b": ["^=", "|="], "i": ["+=", "-=", "^="], "f": ["+=", "+=", "-=", "*="], "c": ["+="]}
UFUNCS = {
    "b": ["logical_xor"],
    "i": ["add", "subtract", "maximum"],
    "f": ["add", "subtract", "multiply", "minimum"],
    "c": ["add", "subtract"],
}


class Program(Expressions):
    def __init__(self, seed, large):
        super().__init__(seed, 400_000 if large else 4000)
        self.blocks = []  # the names of `.local` views
        self.looping = False  # then every name must keep its shape and dtype
        # While a mirror and its source are held, `.local` takes no write.
        self.names_reshapes = self.chance(0.2)
        shape = self.large_shape() if large else self.small_shape()
        for margin in (0, 0.3, 0.6):
            self.new_input(tuple(n + self.chance(margin) * self.between(1, 2) for n in shape))

    def small_shape(self):
        axes = self.pick([1, 1, 2, 2, 2, 3, 3, 4])
        shape = tuple(self.between(2, [40, 12, 7, 5][axes - 1]) for _ in range(axes))
        return shape[:1] * axes if self.chance(0.35) else shape

    def large_shape(self):
        """Enough for several tiles and threads. Some axes are short."""
        short = [self.pick([2, 3, 3, 9, 40]) for _ in range(self.pick([0, 0, 1]))]
        axes, size = self.between(1, 3), self.between(20_000, 90_000)
        side = (size / math.prod(short)) ** (1 / axes)
        shape = short + [round(side * self.random.uniform(0.8, 1.2)) for _ in range(axes)]
        return tuple(self.random.sample(shape, len(shape)))

    def trimmed(self, shape):
        if self.chance(0.5):
            return shape
        if len(shape) > 1 and self.chance(0.2):
            shape = tuple(np.delete(shape, self.axis_of(shape)).tolist())
        if self.chance(0.1):
            shape = tuple(self.random.sample(shape, len(shape)))
        weights = ({n: 30, max(n - 1, 1): 20, max(n - 2, 1): 30, -(-n // 2): 12} for n in shape)
        return tuple(self.weighted(each) if self.chance(0.99) else 0 for each in weights)

    def some_shape(self):
        return self.trimmed(self.recent().shape)

    def target(self):
        whole = self.recent()
        return self.window(whole, self.trimmed(whole.shape)) or whole

    def value(self, shape):
        return self.expression(shape, self.pick([1, 1, 2, 2, 3, 4]))

    def overlapping(self, target):
        """Another view of the target's array, or None."""
        if self.chance(0.3):
            return self.mirrored(target)
        source = self.variable(target.text.replace(".", "[").partition("[")[0])
        return self.window(source, target.shape)

    def value_for(self, target):
        view = self.overlapping(target) if self.chance(0.45) else None
        if not view:
            return self.operand(target.shape, 3)
        return view if self.chance(0.4) else self.combine(view, self.operand(target.shape, 2))

    def castable(self, term, target):
        safe = np.can_cast(np.result_type(term.dtype, target.dtype), target.dtype, "same_kind")
        return term if safe else converted(term, target.dtype)

    def bind(self, term):
        name = self.new_name("v")
        self.names[name] = term.value
        self.arrays.append(name)
        return [f"{name} = {term.text}"]

    def define(self):
        return self.bind(self.value(self.some_shape()))

    def name_view(self):
        view = self.target()
        if view.dtype.kind == "c" and self.chance(0.5):
            view = apply(self.pick(["{}.real", "{}.imag"]), view)
        elif view.dtype.kind == "i" and view.dtype.itemsize < 8:
            view = apply(f"{{}}.view('u{view.dtype.itemsize}')", view)
        return self.bind(view)

    def name_reshape(self):
        view = self.target()
        shape = self.other_shape(view.shape)
        if len(shape) > MOST_AXES:
            raise UnsuitableError
        return self.bind(apply(f"{{}}.reshape({shape})", view))

    def rebind(self):
        old = self.recent()
        new = self.combine(old, self.value(old.shape))
        if self.looping and new.dtype != old.dtype:
            new = converted(new, old.dtype)
        self.names[old.text] = new.value
        return [f"{old.text} = {new.text}"]

    def swap(self):
        a = self.recent()
        terms = map(self.variable, self.arrays)
        alike = [b.text for b in terms if (b.shape, b.dtype) == (a.shape, a.dtype)]
        if len(alike) < 2:
            raise UnsuitableError
        return ["{0}, {1} = {1}, {0}".format(*self.random.sample(alike, 2))]

    def drop(self):
        if len(self.arrays) < 3:
            raise UnsuitableError
        name = self.recent().text
        self.arrays.remove(name)
        return [f"del {name}"]

    def assign(self):
        target = self.target()
        value = cast(self.value_for(target), target.dtype)
        # NumPy itself misses an overlap of two vectors with different steps.
        if target.value.ndim == 1 and value.value.strides[-1:] != target.value.strides:
            value = apply("{}.copy()", value)
        text = self.weighted({value.text: 9, "1": 1})
        return [f"{target.text}{'' if target.text.endswith(']') else '[...]'} = {text}"]

    def assign_selected(self):
        target = self.target()
        if self.chance(0.3) and target.value.size:
            key = ", ".join(str(self.between(-n, n - 1)) for n in target.shape)
            return [f"{target.text}[{key}] = 1"]
        mask = apply("({} > 0.1)", cast(self.expression(target.shape, 1), "f8"))
        if self.chance(0.5):
            return [f"{target.text}[{mask.text}] = 0"]
        value = apply("{}.copy()", self.castable(self.operand(target.shape, 2), target))
        return [f"np.copyto({target.text}, {value.text}, where={mask.text})"]

    def update(self):
        target = self.target()
        value = self.castable(self.value_for(target), target)
        place = target.text if target.text.endswith("]") or "." not in target.text else None
        operator = self.pick(IN_PLACE[kind_of(target)])
        return [f"{place or target.text + '[...]'} {operator} {value.text}"]

    def call_with_out(self):
        target = self.target()
        first = target if self.chance(0.3) else self.value_for(target)
        pair = [self.castable(term, target) for term in (first, self.value_for(target))]
        where = f", where={self.mask(target.shape, 1).text}" if self.chance(0.35) else ""
        if where and kind_of(*pair) != kind_of(target) == "c":  # NumPy warns of reading `out`
            raise UnsuitableError
        ufunc = self.pick(UFUNCS[kind_of(*pair)])
        return [f"np.{ufunc}({pair[0].text}, {pair[1].text}, out={target.text}{where})"]

    def fold_with_out(self):
        target = self.target()
        axis = self.between(0, target.value.ndim)
        shape = (*target.shape[:axis], self.pick([2, 3, 17, 40]), *target.shape[axis:])
        term = converted(self.expression(shape, self.between(0, 2)), target.dtype)
        if kind_of(term) != "i":
            raise UnsuitableError  # the run in NumPy could not follow another zero or rounding
        ufunc = self.pick(["add", "subtract", "bitwise_xor"])
        return [f"np.{ufunc}.reduce({term.text}, {axis}, out={target.text})"]

    def update_mask(self):
        """The mask of `where=` overlaps the output."""
        lines = self.bind(apply("({} > 0.1)", cast(self.value(self.some_shape()), "f8")))
        whole = self.variable(self.arrays[-1])
        target = self.window(whole, self.trimmed(whole.shape)) or whole
        mask = self.overlapping(target) or target
        return [*lines, f"np.logical_not({target.text}, out={target.text}, where={mask.text})"]

    def see(self):
        term = self.recent() if self.chance(0.5) else self.value(self.some_shape())
        if self.chance(0.4):
            term = self.fold(term, self.pick([None, self.axis_of(term.shape)]))
        return [f"run.see({term.text})"]

    def see_error(self):
        term = converted(self.value(self.some_shape()), "f8")
        return [f"run.see(run.strictly(np.sqrt, {term.text} + {self.pick([0, 3])}))"]

    def sync(self):
        return ["run.sync()"]

    def local(self):
        return f"run.local({self.target().text}, rank={self.between(0, 11)})"

    def force_alone(self):
        return [f"run.see({self.local()})"]

    def write_alone(self):
        block = self.pick(self.blocks) if self.blocks and self.chance(0.7) else self.local()
        return [f"run.change({block})"]

    def hold_local(self):
        self.blocks.append(self.new_name("block"))
        return [f"{self.blocks[-1]} = {self.local()}"]

    def use_local(self):
        if not self.blocks:
            raise UnsuitableError
        if self.chance(0.5):
            return [f"del {self.blocks.pop(0)}"]
        return [f"run.see({self.pick(self.blocks)})"]

    def long_chain(self):
        old = self.recent()
        if kind_of(old) != "f":
            raise UnsuitableError
        other = converted(self.operand(old.shape, 0), old.dtype)
        step = f"    {old.text} = {old.text} * 0.75 + {other.text}"
        return [f"for _ in range({self.between(10, 90)}):", step]

    def loop(self):
        """Its numbers change from turn to turn, as a plan that is kept must allow."""
        self.looping = True
        body = [line for _ in range(self.between(1, 5)) for line in self.statement()]
        self.looping = False
        body = [line.replace(" + 0.25)", " + 0.25 * turn)") for line in body]
        body = [line.replace(" * 0.5)", " * (0.5 - turn / 16))") for line in body]
        return [f"for turn in range({self.between(2, 5)}):", *(f"    {line}" for line in body)]

    def statement(self):
        weights = {self.define: 8, self.rebind: 4, self.name_view: 2, self.swap: 0.7}
        weights |= {self.assign: 5, self.update: 4, self.call_with_out: 3, self.assign_selected: 1}
        weights |= {self.see: 1.5, self.see_error: 0.3, self.sync: 0.2, self.update_mask: 0.4}
        weights |= {self.force_alone: 1.5, self.fold_with_out: 2}
        if self.names_reshapes:
            weights |= {self.name_reshape: 3}
        else:
            weights |= {self.write_alone: 2.5}
        if not self.looping:
            weights |= {self.drop: 2.5, self.loop: 2.5, self.long_chain: 0.4}
        if not self.looping and not self.names_reshapes:
            weights |= {self.hold_local: 1.5, self.use_local: 0.8}
        while True:
            try:
                return self.weighted(weights)()
            except UnsuitableError:
                continue


def generate(seed, large=False):
    with np.errstate(all="ignore"):
        program = Program(seed, large)
        body = [line for _ in range(program.between(4, 16)) for line in program.statement()]
    order = program.random.sample(program.arrays, len(program.arrays))
    return [*program.inputs, *body, *(f"run.see({name})" for name in order)]
