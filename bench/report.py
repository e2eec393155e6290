"""Measurements as Markdown tables and a chart."""

import re
import statistics
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.candidate import Candidate
from bench.measure import Row, Timings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NUMPY = "NumPy"
OTHER_BUILD = "other"
PAGE = Path(__file__).parent.parent / "docs" / "performance.md"


def table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(len(cells[i]) for cells in [header, *rows]) for i in range(len(header))]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    lines = (
        [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        for cells in [header, rule, *rows]
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def time_cell(row: Row, name: str) -> str:
    if name not in row.seconds:
        return "failed" if name in row.failures else "-"
    return duration(row.seconds[name])


def duration(seconds: float) -> str:
    scale, unit = (
        (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    )
    return f"{seconds * scale:.3g} {unit}"


def ratio(row: Timings, theirs: str | None, ours: str) -> float | None:
    if theirs not in row.seconds or ours not in row.seconds:
        return None
    return row.seconds[theirs] / row.seconds[ours]


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def fastest_peer(row: Row, candidates: list[Candidate]) -> str | None:
    peers = [each.name for each in candidates if not each.ours and each.name in row.seconds]
    return min(peers, key=row.seconds.__getitem__, default=None)


def short_name(candidate: Candidate) -> str:
    return candidate.name.removeprefix("rankwise ")


def times_table(rows: list[Row], candidates: list[Candidate], narrow: bool) -> str:
    """A narrow one has our ratios if NumPy is the only peer, and else our times."""
    peers = [each.name for each in candidates if not each.ours]
    ours = [each for each in candidates if each.ours and (peers == [NUMPY] or not narrow)]
    timed = [each for each in candidates if each not in ours or not narrow]
    header = ["Workload", *(each.name for each in timed)]
    header += [f"NumPy ÷ {short_name(each)}" for each in ours]
    cells = [
        [f"`{row.workload.title}`"]
        + [time_cell(row, each.name) for each in timed]
        + [number(ratio(row, NUMPY, each.name)) for each in ours]
        for row in rows
    ]
    return table(header, cells)


def builds_table(rows: list[Row], candidates: list[Candidate]) -> str:
    """The other build's time over ours, in the same layout."""
    layouts = [short_name(each) for each in candidates if each.name.startswith("rankwise")]
    cells = [
        [f"`{row.workload.title}`"]
        + [number(ratio(row, f"{OTHER_BUILD} {each}", f"rankwise {each}")) for each in layouts]
        for row in rows
    ]
    return table(["Workload", *(f"{OTHER_BUILD} ÷ {each}" for each in layouts)], cells)


def bandwidth_cell(row: Row, name: str, bandwidth: float) -> str:
    if not row.workload.traffic or name not in row.seconds:
        return "-"
    return f"{row.workload.traffic / row.seconds[name] / bandwidth:.0%}"


def peers_table(rows: list[Row], candidates: list[Candidate], bandwidth: float) -> str:
    ours = [each for each in candidates if each.ours]
    header = ["Workload", "Fastest peer", *(f"Peer ÷ {short_name(each)}" for each in ours), "Aim"]
    header += [f"Bandwidth, {short_name(each)}" for each in ours]
    cells = []
    for row in rows:
        peer = fastest_peer(row, candidates)
        cells.append(
            [f"`{row.workload.title}`", peer or "-"]
            + [number(ratio(row, peer, each.name)) for each in ours]
            + [number(row.workload.target)]
            + [bandwidth_cell(row, each.name, bandwidth) for each in ours]
        )
    counted = [row for row in rows if row.workload.in_mean]
    if len(counted) > 1:
        means = []
        for each in ours:
            ratios = [ratio(row, fastest_peer(row, candidates), each.name) for row in counted]
            known = [value for value in ratios if value is not None]
            means.append(number(statistics.geometric_mean(known) if known == ratios else None))
        label = f"Geometric mean of the first {len(counted)}"
        cells.append([label, "", *means, *[""] * (1 + len(ours))])
    return table(header, cells)


def failures(rows: list[Row]) -> str:
    return "\n".join(
        f"- {name} failed on `{row.workload.title}`: {message}"
        for row in rows
        for name, message in row.failures.items()
    )


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else "this machine"


def conditions(candidates: list[Candidate], size: int, cores: int, repeats: int) -> str:
    modules = dict.fromkeys(each.module for each in candidates if not each.ours)
    versions = "".join(f", {module} {metadata.version(module)}" for module in modules)
    return (
        f"{cores} cores of {processor()}{versions}. "
        f"Arrays have {size:,} float64 elements unless a row says otherwise. "
        f"Each time is the median of {repeats} turns."
    )


def write_section(name: str, text: str) -> None:
    start, end = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    before, _, rest = PAGE.read_text().partition(start)
    PAGE.write_text(f"{before}{start}\n{text}\n{end}{rest.partition(end)[2] or chr(10)}")


class Marks:
    """The style of each candidate's points in turn."""

    def __init__(self) -> None:
        self.shapes, self.colours = iter("s^vPX"), iter(["#c0392b", "#e67e22"])

    def next(self, ours: bool) -> dict[str, Any]:
        if ours:
            colour = next(self.colours)
            return {"marker": "o", "color": colour, "markersize": 9, "alpha": 0.85, "zorder": 3}
        return {"marker": next(self.shapes), "color": "#44546a", "fillstyle": "none"}


def label_axes(axes: "Axes", rows: list[str]) -> None:
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Times as fast as NumPy on one core")
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(alpha=0.3)


def write_chart(rows: list[Row], candidates: list[Candidate]) -> None:
    from matplotlib.figure import Figure  # slow to import, and only --write needs it

    rows = [row for row in rows if row.workload.traffic]
    figure = Figure(figsize=(8, 0.42 * len(rows) + 1.4), layout="constrained")
    axes, marks = figure.subplots(), Marks()
    for each in (each for each in candidates if each.name != NUMPY):
        points = [(x, y) for y, row in enumerate(rows) if (x := ratio(row, NUMPY, each.name))]
        style = marks.next(each.ours)
        axes.plot([x for x, _ in points], [y for _, y in points], ls="", label=each.name, **style)
    label_axes(axes, [row.workload.title for row in rows])
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=110)
