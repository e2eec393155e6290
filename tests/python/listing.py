"""The tables of docs/functions.md. To renew one, run its test with RW_WRITE_PAGES=1 on one rank."""

import os
import re

from support import NUMPY, ROOT

PAGE = ROOT / "docs/functions.md"


def check_page(title, header, rows):
    """The table under a heading must be these rows."""
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    before = re.search(
        rf"^## {title}\n.*?^((?:\|[^\n]*\n)+)", text := PAGE.read_text(), re.M | re.S
    )
    if os.environ.get("RW_WRITE_PAGES"):
        PAGE.write_text(text[: before.start(1)] + table + text[before.end(1) :])
    elif (NUMPY.major, NUMPY.minor) == (2, 4):  # the page says so
        assert before[1] == table


def divided(distributed, others):
    """Two cells, of which only the shorter has its names."""
    if len(distributed) > len(others):
        return ["the rest" if others else "all", listed(others)]
    return [listed(distributed), "the rest" if distributed else "all"]


def listed(names):
    return f"`{' '.join(names)}`" if names else ""
