"""rankwise --profile."""

import re

import pytest

from commands import RANKWISE, run, write
from rankwise._launcher.profile import Line, hint

pytestmark = pytest.mark.launches

SCRIPT = """
    import sys, time, numpy as np
    from model import costly
    x = np.linspace(1, 2, 1_000_000)
    for step in range(10):
        y = costly(x)
        z = y + 1
        total = z.sum()
    for i in range(20_000):
        total += x[i * 50]
    square = x.reshape(1000, 1000)
    np.linalg.slogdet(square[:300, :300])
    x[:1000].tolist()
    time.sleep(0.1)
    sys.exit(4)
"""
MODEL = """
    import numpy as np
    def costly(x):
        return np.tan(np.sin(np.exp(np.cos(x))) ** x)
"""


def test_work_is_charged_to_the_lines_that_asked_for_it(tmp_path):
    write(tmp_path / "model.py", MODEL)
    job = write(tmp_path / "job.py", SCRIPT)
    status, out, errors = run(*RANKWISE, "-n", 2, "--profile", job)
    assert (status, out) == (4, ""), errors
    table, hints = errors.split("\n\n")
    title, *lines = table.splitlines()
    assert re.fullmatch(r"rankwise profile: [\d.]+ s on 2 ranks, \d+% of it in .*", title)
    head, *cells = (re.split(" {2,}", line) for line in lines)
    rows = {row[0]: dict(zip(head, row, strict=True)) for row in cells}
    assert {place.partition(":")[0] for place in rows} == {"job.py", "model.py"}

    # That line only records its work, which the sum then runs.
    costly = rows["model.py:3"]
    assert (costly["runs"], costly["passes"]) == ("10", "-")
    assert float(costly["seconds"]) > 5 * float(rows.get("job.py:6", {"seconds": 0})["seconds"])
    assert rows["job.py:9"]["elements"] == "20,000"
    assert (rows["job.py:11"]["fallbacks"], rows["job.py:11"]["gathered"]) == ("1", "703.1 KiB")
    assert (rows["job.py:12"]["fallbacks"], rows["job.py:12"]["gathered"]) == ("-", "7.812 KiB")
    assert float(rows["job.py:13"]["seconds"]) >= 0.1
    assert "job.py:11: numpy.linalg.slogdet" in hints


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ({}, None),
        ({"gathered": 1 << 20, "gathered_for": "scipy"}, "1 MiB was gathered for scipy"),
        ({"elements": 5000, "calls": 50_000}, "5,000 single elements"),
        ({"calls": 50_000}, "too short"),
        ({"sent": 80 << 20}, "sends 8 MiB each time"),
        ({"waiting": 0.8}, "mostly waits"),
        ({"calls": 0}, "another library"),
    ],
)
def test_a_line_gets_the_hint_for_what_slows_it(figures, words):
    healthy = Line("job.py", 1, 10, 1.0, 0.99, 0.01, 20, 10, 8000, 0, 0, 0, "")
    text = hint(healthy._replace(**figures))
    assert words in text if words else text is None
