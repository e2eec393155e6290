"""docs/numpy.md lists exactly what is there."""

import ast
import inspect
import re

import numpy as np

import rankwise.numpy as rnp
from support import ROOT

PAGE = (ROOT / "docs/numpy.md").read_text()


def section(title):
    return PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def test_every_replaced_name_is_described():
    imports = [x for x in ast.walk(ast.parse(inspect.getsource(rnp))) if isinstance(x, ast.alias)]
    replaced = {x.name for x in imports} & set(np.__all__)
    assert len(replaced) > 30
    assert replaced <= set(re.findall(r"\w+", section("`rankwise.numpy`")))
