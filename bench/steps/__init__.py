"""Whole time steps, as a scientist writes them in NumPy. `./dev bench steps` times them."""

from bench.steps import grids, points
from bench.steps.step import Step

STEPS: dict[str, Step] = {step.name: step for step in [*grids.STEPS, *points.STEPS]}
