"""docs/numpy.md lists exactly what is there."""

import re

import numpy as np

import rankwise.numpy as rnp
from rankwise._array.dispatch import implementations
from support import ROOT

PAGE = (ROOT / "docs/numpy.md").read_text()


def section(title):
    return PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def test_the_supported_functions_are_those_that_are_registered():
    listed = set()
    for kind, names in re.findall(r"^\| (.+) \| `(.+)` \|$", section("Supported functions"), re.M):
        module = getattr(np, kind.strip("`")) if kind.startswith("`") else np
        # Older versions of NumPy lack a few.
        listed |= {getattr(module, name) for name in names.split() if hasattr(module, name)}
    assert listed == set(implementations)


def test_every_replaced_name_is_described():
    replaced = {
        name for name in np.__all__ if vars(rnp).get(name, own := vars(np).get(name)) is not own
    }
    assert len(replaced) > 30
    assert replaced <= set(re.findall(r"\w+", section("`rankwise.numpy`")))
