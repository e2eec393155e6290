"""docs/numpy.md lists exactly what is there."""

import re

import numpy as np

import rankwise.numpy as rnp
from support import ROOT

PAGE = (ROOT / "docs/numpy.md").read_text()


def section(title):
    return PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def test_every_replaced_name_is_described():
    replaced = {
        name for name in np.__all__ if vars(rnp).get(name, own := vars(np).get(name)) is not own
    }
    assert len(replaced) > 30
    assert replaced <= set(re.findall(r"\w+", section("`rankwise.numpy`")))
