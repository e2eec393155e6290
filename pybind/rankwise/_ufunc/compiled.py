"""A Ufunc whose loops are compiled when a call needs them.

Each call goes to a plain Ufunc of just the loops that its own dtypes pick, so nothing depends on
earlier calls. The first such call on split arrays is an agreement: a rank may have compiled the
loop before, on its own, and a kernel that closes over the rank may fail on some ranks only.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.dtypes import is_opaque, native, read_signature
from rankwise._array.fallback import call_numpy
from rankwise._core import Array, Context, Ufunc
from rankwise._runtime.replay import replayed, replicate
from rankwise._types import AnyArray, DType
from rankwise._ufunc import override
from rankwise._ufunc.loops import DrawingLoop, Loop, make_ufunc, read_loop, refuse_repeated_draws
from rankwise._ufunc.numpy_fallback import operand

WEAK = (int, float, complex)
Input = DType | str  # the name of a Python number's type stands for a weak scalar
Outputs = tuple[DType | None, ...]  # None leaves one to the kernel
Compile = Callable[[tuple[DType, ...], Outputs], Loop]

_CATEGORIES = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 2}
_WEAK_VALUES = {"int": 0, "float": 0.0, "complex": 0j}


class Request(NamedTuple):
    """All that the choice of a loop depends on."""

    inputs: tuple[Input, ...]
    outputs: Outputs
    uniform: DType | None = None  # `dtype=`, which the inputs take too if they can
    fold: bool = False


class Ready(NamedTuple):
    ufunc: Ufunc
    dtypes: tuple[DType, ...]
    # None unless there are several ranks, and the kernel draws on one of them.
    drawing: list[DrawingLoop] | None


def _dtype_of(value: object) -> DType:
    return native(operand(value).dtype)


def _strong(inputs: Sequence[Input]) -> tuple[DType, ...]:
    return tuple(np.dtype(each) for each in inputs)


def _weakened(inputs: Sequence[Input]) -> tuple[DType, ...]:
    """Python numbers take the precision of the arrays, as in NumPy."""
    arrays = [each for each in inputs if isinstance(each, np.dtype) and not is_opaque(each)]
    scalars = [np.dtype(each) for each in inputs if isinstance(each, str)]
    highest = [max((_CATEGORIES[t.kind] for t in each), default=-1) for each in (arrays, scalars)]
    if not scalars or highest[0] < highest[1]:
        return _strong(inputs)
    return tuple(
        np.result_type(*arrays, _WEAK_VALUES[each]) if isinstance(each, str) else each
        for each in inputs
    )


def _candidates(request: Request) -> Iterator[tuple[DType, ...]]:
    """The input dtypes to try. The last serves a kernel that needs its integers to stay such."""
    natural, dtype = _weakened(request.inputs), request.uniform
    if dtype is not None and dtype.kind != "b":
        yield tuple(dtype if np.can_cast(t, dtype, "same_kind") else t for t in natural)
    yield natural
    yield _strong(request.inputs)


def _width(dtype: DType) -> tuple[int, int, bool, str]:
    """Sorts as NumPy's tables do, so that no dtype comes after one to which it casts safely."""
    kind = "bifc".find(dtype.kind.replace("u", "i")) % 5
    return kind, dtype.itemsize, dtype.kind == "u", str(dtype)


def _in_table_order(loops: Sequence[Loop], nin: int) -> list[Loop]:
    widest_outputs = sorted(loops, key=lambda loop: [*map(_width, loop.dtypes[nin:])], reverse=True)
    return sorted(widest_outputs, key=lambda loop: [*map(_width, loop.dtypes[:nin])])


class Compiled(Ufunc):
    _compile: Compile
    _identity: object
    _algebra: str | None
    _loops: dict[tuple[tuple[DType, ...], Outputs], Loop]
    _table: list[Loop]  # without the loops that `dtype=` asked for
    _frozen: bool
    # For the launcher, whose ranks each compile a copy.
    _recipe: Callable[[], Sequence[Loop]] | None = None
    _replica: "Compiled | None" = None
    _has_addresses = False
    # By context, which a kernel must not keep open; the type itself stands for none.
    _ready: WeakKeyDictionary[object, dict[Request | None, Ready]]

    def __new__(
        cls,
        name: str,
        nin: int,
        nout: int,
        identity: object,
        algebra: str | None,
        signature: str | None,
        compile: Compile,
    ) -> Self:
        # A tuple is the fields of a record, whose dtype is not known yet.
        placeholder = 0 if isinstance(identity, tuple) else identity
        self = super().__new__(cls, name, nin, nout, placeholder, algebra, signature)
        self._compile, self._identity, self._algebra = compile, identity, algebra
        self._loops, self._table, self._frozen, self._ready = {}, [], False, WeakKeyDictionary()
        return self

    @property
    def identity(self) -> Any:
        return self._identity if isinstance(self._identity, tuple) else super().identity

    @property
    def types(self) -> list[str]:
        return [loop.text(self.nin) for loop in self._ordered()]

    @property
    def ntypes(self) -> int:
        return len(self._table)

    def _ordered(self) -> list[Loop]:
        return self._table if self._frozen else _in_table_order(self._table, self.nin)

    def freeze_to(self, recipe: Callable[[], Sequence[Loop]]) -> None:
        """Makes its loops the whole table. Of those with the same dtypes, the first is kept."""
        self._freeze(recipe())
        self._recipe = recipe

    def _freeze(self, loops: Sequence[Loop]) -> None:
        firsts: dict[tuple[DType, ...], Loop] = {}
        for loop in loops:
            firsts.setdefault(loop.dtypes, loop)
        table = list(firsts.values())
        for loop in table:
            loop.add_to(self)
        super().disable_compile()
        self._table, self._frozen, self._replica = table, True, None
        self._ready.clear()

    def disable_compile(self) -> None:
        """Freezes the table, narrowest loop first. Calls are then coerced to the best loop."""
        if not self._frozen:
            self._freeze(self._ordered())

    def add_loop(self, types: str | Sequence[DTypeLike], pointer: object, **keywords: Any) -> None:
        """Gives the loop to use, in place of a compiled one, for exactly these inputs."""
        loop = read_loop(self, types, pointer, **keywords)
        inputs, outputs = loop.dtypes[: self.nin], loop.dtypes[self.nin :]
        if self._frozen:
            raise ValueError(f"{self.__name__}.add_loop: the table is frozen")
        if any(other.dtypes[: self.nin] == inputs for other in self._table):
            raise ValueError(f"{self.__name__}.add_loop: a loop has these input dtypes already")
        self._table.append(loop)
        self._has_addresses, self._replica = True, None
        self._loops[inputs, outputs] = self._loops[inputs, (None,) * self.nout] = loop

    def find_loop(self, dtypes: Sequence[DTypeLike], /) -> str | None:
        """The entry of `types` that a call would use, or None if it would have to compile one."""
        found = super().find_loop(dtypes)  # which also checks the argument
        if self._frozen:
            return found
        inputs = [t.__name__ if any(t is w for w in WEAK) else native(t) for t in dtypes]  # type: ignore[union-attr]
        wanted = _weakened(inputs)
        known = (loop for (given, _), loop in self._loops.items() if given == wanted)
        return next((loop.text(self.nin) for loop in known if loop in self._table), None)

    def _loop(self, inputs: tuple[DType, ...], outputs: Outputs) -> Loop:
        if (inputs, outputs) not in self._loops:
            loop = self._loops[inputs, outputs] = self._compile(inputs, outputs)
            listed = self.signature or all(dtype is None for dtype in outputs)
            if listed and all(other.dtypes != loop.dtypes for other in self._table):
                self._table.append(loop)
        return self._loops[inputs, outputs]

    def _fold_loop(self, request: Request) -> Loop:
        """Widens the dtype until the kernel can take its own result: Numba sums int8 as int64."""
        dtype = np.dtype(request.inputs[0])
        while True:
            loop = self._loop((dtype, dtype), request.outputs)
            if loop.dtypes[2] == loop.dtypes[0] or request.outputs[0] is not None:
                return loop
            if not np.can_cast(dtype, loop.dtypes[2]):
                raise TypeError(
                    f"{self.__name__}: the kernel gives {loop.dtypes[2]} for {dtype}, so it cannot "
                    "take its own results as input; choose another `dtype`"
                )
            dtype = loop.dtypes[2]

    def choose(self, request: Request) -> Loop:
        """The loop for a call while the table is open. Local."""
        if request.fold:
            return self._fold_loop(request)
        errors = []
        for inputs in dict.fromkeys(_candidates(request)):
            try:
                return self._loop(inputs, request.outputs)
            except Exception as error:
                errors.append(error)
        raise errors[0]

    def _build(self, loops: list[Loop]) -> Ufunc:
        identity = self._identity
        if isinstance(identity, tuple):
            records = [loop.dtypes[-1] for loop in loops if loop.dtypes[-1].names]
            identity = np.array(identity, records[0]) if records else None
        return make_ufunc(self, loops, identity, self._algebra)

    def _prepare(self, ctx: Context | None, request: Request | None) -> Ready:
        try:
            loops = self._table if request is None else [self.choose(request)]
        except Exception as error:
            if ctx is not None:
                _agree_on_failure(ctx, error)
            raise
        if ctx is None or ctx.size == 1:
            return Ready(self._build(loops), loops[0].dtypes, None)
        dtypes = "; ".join(" ".join(map(str, loop.dtypes)) for loop in loops)
        _core.agree(ctx, f"compiling {self.__name__} for {dtypes}")
        drawing = [loop for loop in loops if isinstance(loop, DrawingLoop)]
        mine = np.array([[bool(drawing), *(loop.can_fail for loop in loops)]])
        draws, *can_fail = map(any, _core.from_local(ctx, mine, 0, True).gather().T)
        loops = [replace(loop, can_fail=fails) for loop, fails in zip(loops, can_fail)]
        return Ready(self._build(loops), loops[0].dtypes, drawing if draws else None)

    def _call_request(
        self, name: str, args: tuple[object, ...], keywords: dict[str, Any]
    ) -> Request:
        weak = name == "__call__" and self.nin > 1
        inputs = [type(x).__name__ if weak and type(x) in WEAK else _dtype_of(x) for x in args]
        outputs: list[DType | None] = [None] * self.nout
        if self.signature and type(keywords.get("out")) is tuple:
            outputs = [None if x is None else _dtype_of(x) for x in keywords["out"]]
        uniform = None
        if "signature" in keywords:
            fixed = read_signature(keywords["signature"], self.nin, self.nout)
            chosen = [t if f is None else native(f) for f, t in zip(fixed, inputs + outputs)]
            return Request(tuple(chosen[: self.nin]), tuple(chosen[self.nin :]))  # type: ignore[arg-type]
        if keywords.get("dtype") is not None:
            outputs = [native(keywords["dtype"])] * self.nout
            uniform = None if self.signature else outputs[0]
        return Request(tuple(inputs), tuple(outputs), uniform)

    def _request(self, name: str, args: tuple[object, ...], keywords: dict[str, Any]) -> Request:
        if name in ("__call__", "outer"):
            return self._call_request(name, args, keywords)
        if name == "at":
            return Request(tuple(map(_dtype_of, args[:1] + args[2:])), (None,))
        if keywords.get("dtype") is not None:
            return Request((native(keywords["dtype"]),), (native(keywords["dtype"]),), fold=True)
        dtypes = [
            _dtype_of(x)
            for x in override.flatten([args[0], keywords.get("out", ())])
            if x is not ... and x is not None
        ]
        dtype = dtypes[0] if any(map(is_opaque, dtypes)) else np.result_type(*dtypes)
        return Request((dtype,), (None,), fold=True)

    def _fits(self, name: str, args: tuple[object, ...]) -> bool:
        if name == "at":
            return not self.signature and self.nin <= 2 and len(args) == self.nin + 1
        return name == "__call__" or (not self.signature and self.nin == 2)

    def _run(self, name: str, args: tuple[object, ...], keywords: dict[str, Any]) -> Any:
        if not self._fits(name, args):  # the library has the right error for it
            return getattr(Ufunc, name)(self, *args, **keywords)
        args, keywords = override.normalise(self, name, args, keywords)
        operands = override.flatten((*args, *keywords.values()))
        if override.overriders(operands):
            return override.method(self, name)(*args, **keywords)
        ctx = next((x.ctx for x in operands if type(x) is Array), None)
        request = None if self._frozen else self._request(name, args, keywords)
        if ctx is not None and _core.controls():
            return self._run_under_launcher(request, name, args, keywords)
        ready = self._ready.setdefault(ctx or Context, {})
        if request not in ready:
            ready[request] = self._prepare(ctx, request)
        ufunc, dtypes, drawing = ready[request]
        if ctx is not None and drawing is not None:
            refuse_repeated_draws(self.__name__, ctx, [loop.fingerprints() for loop in drawing])
        if request and request.fold:
            keywords["dtype"] = dtypes[-1]
        elif request and ("signature" in keywords or keywords.pop("dtype", None) is not None):
            keywords["signature"] = dtypes
        return getattr(ufunc, name)(*args, **keywords)

    def _run_under_launcher(
        self, request: Request | None, name: str, args: tuple[object, ...], keywords: dict[str, Any]
    ) -> Any:
        loops = self._table if request is None else [self.choose(request)]
        if any(isinstance(loop, DrawingLoop) for loop in loops):  # only rank 0 has the seed
            return call_numpy(getattr(self, name), args, keywords, f"{self.__name__}, which draws,")
        # Rank 0 runs a copy too, since this one may have compiled other values of the globals.
        self._replica = self._replica or replicate(self)
        return _run(self._replica, name, *args, **keywords)

    def reduce_by_value(self) -> tuple[object, ...]:
        """For the launcher. Otherwise it is pickled by its name, as a function is."""
        if self._has_addresses:
            raise TypeError(f"{self.__name__} has a loop that is an address in this process")
        described = (
            self.__name__,
            self.nin,
            self.nout,
            self._identity,
            self._algebra,
            self.signature,
        )
        table = [loop.dtypes for loop in self._table] if self._frozen else None
        return _rebuild, ((*described, self._compile), self._recipe, table)

    def __call__(self, *args: object, **keywords: object) -> Any:
        return self._run("__call__", args, keywords)

    def outer(self, *args: object, **keywords: object) -> Any:
        return self._run("outer", args, keywords)

    def reduce(self, *args: object, **keywords: object) -> Any:
        return self._run("reduce", args, keywords)

    def accumulate(self, *args: object, **keywords: object) -> Any:
        return self._run("accumulate", args, keywords)

    def reduceat(self, *args: object, **keywords: object) -> Any:
        return self._run("reduceat", args, keywords)

    def at(self, a: AnyArray, indices: object, b: object = None, /) -> None:
        self._run("at", (a, indices) if b is None else (a, indices, b), {})


def _rebuild(
    arguments: tuple[Any, ...],
    recipe: Callable[[], Sequence[Loop]] | None,
    table: list[tuple[DType, ...]] | None,
) -> Compiled:
    made = Compiled(*arguments)
    if recipe:
        made.freeze_to(recipe)
    elif table is not None:
        nin, free = made.nin, (None,) * made.nout
        made._freeze([made._loop(t[:nin], t[nin:] if made.signature else free) for t in table])
    return made


@replayed
def _run(ufunc: Compiled, name: str, /, *args: object, **keywords: Any) -> Any:
    return ufunc._run(name, args, keywords)


def _agree_on_failure(ctx: Context, error: Exception) -> None:
    """Tells the other ranks, but leaves this one its own exception, which is not cut short."""
    try:
        _core.agree(ctx, "compiling", error)
    except _core.CollectiveError:
        raise
    except Exception:
        return
