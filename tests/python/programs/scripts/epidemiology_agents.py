"""Agent-based SEIR model compared with the ODE."""

from enum import IntEnum

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp


class State(IntEnum):
    S = 0
    E = 1
    I = 2
    R = 3


POP = 90_000
rng = np.random.default_rng(2020)
age = rng.integers(0, 90, POP)
group = np.digitize(age, [18, 45, 65])
household = np.sort(rng.integers(0, POP // 3, POP))
state = np.full(POP, State.S, dtype=np.int8)
state[rng.choice(POP, 300, replace=False)] = State.I
onset = np.full(POP, np.datetime64("NaT", "D"))
susceptibility = np.array([0.6, 1.0, 1.1, 1.4])[group]

days = np.arange("2020-03-01", "2020-03-21", dtype="datetime64[D]")
history = []
for day in days:
    infectious = state == State.I
    at_home = np.zeros(POP // 3)
    np.add.at(at_home, household[infectious], 1)
    force = susceptibility * (0.6 * infectious.mean() + 0.1 * at_home[household])
    u = rng.random(POP)
    exposed = (state == State.S) & (u < -np.expm1(-force))
    ill = np.logical_and(state == State.E, u < 1 / 3)
    state = np.select([exposed, ill, infectious & (u < 0.2)], [State.E, State.I, State.R], state)
    onset[ill] = day
    history.append(np.bincount(state, minlength=4))

curve = pd.DataFrame(np.vstack(history), index=days, columns=[s.name for s in State])
print(curve.tail())
cases = ~np.isnat(onset)
print("first onset", onset[cases].min(), "on weekdays", np.is_busday(onset[cases]).sum())
people = pd.DataFrame({"group": group, "case": cases, "age": age})
print(people.groupby("group").agg(attack=("case", "mean"), age=("age", "median")))


def seir(t, y):
    s, e, i, r = y
    return np.array([-0.8 * s * i, 0.8 * s * i - e / 3, e / 3 - i / 5, i / 5])


ode = solve_ivp(seir, (0, 20), [1 - 300 / POP, 0, 300 / POP, 0], rtol=1e-8)
print("ODE:", np.rint(ode.y[:, -1] * POP).astype(int))
np.savez("population.npz", state=state, onset=onset, age=age)
