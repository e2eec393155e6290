"""The table of docs/performance.md and the chart of the README."""

import statistics

from bench import report
from bench.steps.tables import Row, milliseconds

LAYOUTS = ("rankwise 1x2", "rankwise 2x1")
PEERS = (report.NUMPY, "JAX", "C")


def speeds(rows: list[Row], peer: str, ours: str) -> list[float]:
    """The peer's time over ours for each step, and last their geometric mean."""
    ratios = [row.timings.seconds[peer] / row.timings.seconds[ours] for row in rows]
    return [*ratios, statistics.geometric_mean(ratios)]


def labels(rows: list[Row]) -> list[str]:
    return [*(row.step for row in rows), "Geometric mean"]


def size_name(size: int) -> str:
    return f"2^{size.bit_length() - 1}"


def table(size: int, rows: list[Row]) -> str:
    """The second layout is in brackets."""
    both = "{} ({})".format
    times = ([milliseconds(row.timings, ours) for row in rows] for ours in LAYOUTS)
    columns = {"ms": [*map(both, *times), ""]}
    for peer in PEERS:
        ratios = (map(report.number, speeds(rows, peer, ours)) for ours in LAYOUTS)
        columns[peer] = list(map(both, *ratios))
    lines = [list(line) for line in zip(labels(rows), *columns.values())]
    return report.table([size_name(size), *columns], lines)


def write_chart(measured: dict[int, list[Row]]) -> None:
    from matplotlib.figure import Figure  # slow to import, and only --write needs it

    figure = Figure(figsize=(9, 6), layout="constrained")
    for axes, (size, rows) in zip(figure.subplots(1, 2, sharey=True), measured.items()):
        marks = report.Marks()
        for name in (*LAYOUTS, "JAX", "C"):
            values, style = speeds(rows, report.NUMPY, name), marks.next(name in LAYOUTS)
            axes.plot(values, range(len(values)), ls="", label=name, **style)
        axes.set_title(f"{size_name(size)} elements")
        report.label_axes(axes, labels(rows))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(report.PAGE.with_name("steps.png"), dpi=110)


def write(measured: dict[int, list[Row]], conditions: str) -> None:
    tables = (table(size, rows) for size, rows in measured.items())
    report.write_section("steps", "\n\n".join([conditions, *tables]))
    write_chart(measured)
