"""The measurements of one size, as Markdown tables."""

import statistics
from dataclasses import dataclass

from bench import report
from bench.candidate import Candidate
from bench.measure import Timings

COUNTERS = ("passes", "agreements", "messages")


@dataclass
class Row:
    step: str
    timings: Timings
    counters: dict[str, list[dict[str, float]]]  # by candidate, and then by rank


def milliseconds(timings: Timings, name: str) -> str:
    if name not in timings.seconds:
        return "failed"
    ms = timings.seconds[name] * 1e3
    return f"{ms:.3g}" if ms < 100 else f"{ms:.0f}"


def times(rows: list[Row], candidates: list[Candidate]) -> str:
    names = [each.name for each in candidates]
    cells = [[row.step, *(milliseconds(row.timings, name) for name in names)] for row in rows]
    return report.table(["ms a step", *names], cells)


def ratios(rows: list[Row], candidates: list[Candidate]) -> str:
    """Each peer's time over ours. Another build and the launcher are in the same layout."""
    columns = {}
    for ours in (each for each in candidates if each.name.startswith("rankwise")):
        layout = report.short_name(ours)
        for peer in candidates:
            if not peer.ours or peer.name in (
                f"{report.OTHER_BUILD} {layout}",
                f"launcher {layout}",
            ):
                title = f"{peer.name.split()[0]} ÷ {layout}"
                columns[title] = [report.ratio(row.timings, peer.name, ours.name) for row in rows]
    if not columns:
        return ""
    for values in columns.values():
        values.append(None if None in values else statistics.geometric_mean(values))
    labels = [*(row.step for row in rows), "Geometric mean"]
    lines = zip(labels, *(map(report.number, values) for values in columns.values()))
    return report.table(["Speed of rankwise", *columns], [list(line) for line in lines])


def counters_cell(by_rank: list[dict[str, float]] | None) -> str:
    if by_rank is None:
        return "-"
    return " / ".join(f"{round(max(rank[name] for rank in by_rank), 1):g}" for name in COUNTERS)


def counters(rows: list[Row], candidates: list[Candidate]) -> str:
    names = [each.name for each in candidates if each.ours]
    cells = [[row.step, *(counters_cell(row.counters.get(name)) for name in names)] for row in rows]
    return report.table([" / ".join(COUNTERS), *names], cells) if names else ""


def failures(rows: list[Row]) -> str:
    return "\n".join(
        f"- {name} failed on {row.step}: {message}"
        for row in rows
        for name, message in row.timings.failures.items()
    )


def tables(rows: list[Row], candidates: list[Candidate]) -> str:
    parts = [table(rows, candidates) for table in (times, ratios, counters)]
    return "\n\n".join(filter(None, [*parts, failures(rows)]))
