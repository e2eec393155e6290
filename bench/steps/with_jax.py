"""The steps under `jax.jit`, in float64, with the buffers of changed arrays given up for reuse."""

import ast
import inspect
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.steps import with_numpy
from bench.steps.step import Step

jax.config.update("jax_enable_x64", True)


def bincount(x: jax.Array, weights: jax.Array | None = None, minlength: int = 0) -> jax.Array:
    return jnp.bincount(x, weights, length=minlength)  # a traced result needs a fixed length


NAMESPACE = SimpleNamespace(**vars(jnp) | {"bincount": bincount})


class WithoutWrites(ast.NodeTransformer):
    """Turns `a[i] = b` into `a = a.at[i].set(b)`, and likewise `a[i] += b`."""

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        target = node.targets[0]
        return self.update(target, node.value) if isinstance(target, ast.Subscript) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if not isinstance(node.target, ast.Subscript):
            return node
        return self.update(node.target, ast.BinOp(node.target, node.op, node.value))

    @staticmethod
    def update(target: ast.Subscript, value: ast.expr) -> ast.stmt:
        name = ast.unparse(target.value)
        key = ast.unparse(target).removeprefix(name)
        return ast.parse(f"{name} = {name}.at{key}.set({ast.unparse(value)})").body[0]


def without_writes(function: Callable[..., Any]) -> Callable[..., Any]:
    tree = WithoutWrites().visit(ast.parse(inspect.getsource(inspect.getmodule(function))))
    names: dict[str, Any] = {}
    exec(compile(tree, function.__code__.co_filename, "exec"), names)
    return names[function.__name__]


class Run(with_numpy.Run):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        traced, sample = partial(without_writes(step.function), NAMESPACE), step.inputs(2**12)
        changed = len(jax.eval_shape(traced, *sample))
        self.function = jax.jit(traced, donate_argnums=tuple(range(changed)))

    def load(self, inputs: list[np.ndarray]) -> None:
        self.arrays = [jnp.array(a) for a in inputs]

    def advance(self, steps: int) -> None:
        super().advance(steps)
        jax.block_until_ready(self.arrays)
