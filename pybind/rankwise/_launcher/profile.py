"""`rankwise --profile`: what each line of the user's source cost on rank 0, and what to do."""

import contextlib
import linecache
import os
import sys
import textwrap
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import NamedTuple

from rankwise import _core
from rankwise._array.gathering import size_text
from rankwise._launcher.imports import is_users_module

_MOST_LINES, _MOST_HINTS = 20, 5
_LEAST_SHARE = 0.02  # of the whole time, for a hint
_MANY = 1000  # of calls or elements, for a loop
_SHORT_CALL = 50e-6  # seconds, with the Python around it


class Line(NamedTuple):
    """The figures are those of `rw_account`, with times in seconds."""

    file: str
    number: int
    runs: int
    seconds: float
    in_calls: float
    waiting: float
    calls: int
    passes: int
    sent: int
    elements: int
    fallbacks: int
    gathered: int
    gathered_for: str

    def place(self) -> str:
        inside = self.file.removeprefix(os.path.join(sys.path[0], "")) if sys.path else self.file
        return f"{inside}:{self.number}"

    def source(self) -> str:
        return linecache.getline(self.file, self.number).strip()


def hint(line: Line) -> str | None:
    if line.fallbacks:
        return (
            f"{line.gathered_for} has no distributed form, so NumPy ran it on "
            f"{size_text(line.gathered)} of gathered data. Give it a slice or a reduced array, or "
            "work along an axis that is not split."
        )
    if line.gathered:
        return (
            f"{size_text(line.gathered)} was gathered for {line.gathered_for}, which runs on rank "
            "0 alone. Slice or reduce first, as in x[::10], or use a NumPy function."
        )
    if line.elements >= _MANY:
        return (
            f"A loop reads or sets {line.elements:,} single elements of a split array. Use slices, "
            "an index array or np.add.at, or loop over rw.gather(x)."
        )
    if line.calls >= _MANY and line.seconds < _SHORT_CALL * line.calls:
        return (
            f"{line.calls:,} calls are each too short to gain from ranks. Work on whole arrays "
            "instead of rows or pieces, or keep these arrays whole by raising RW_SPLIT_FROM."
        )
    if line.sent >= line.runs << 20:
        return (
            f"Rank 0 sends {size_text(line.sent // max(line.runs, 1))} each time. Transposes, "
            "reshapes, index arrays, sorts and large NumPy operands move data: do that once, "
            "outside loops, if you can."
        )
    if line.waiting > line.seconds / 2:
        return (
            "Rank 0 mostly waits here, for ranks that have more work or no free core. `rankwise` "
            "without a script shows whether cores are shared."
        )
    if not line.calls and not line.source().startswith(("import ", "from ")):
        return (
            "This is Python, small arrays or another library, which more ranks do not speed up. "
            "A function of single numbers can be compiled with rw.vectorize."
        )
    return None


def _table(lines: Sequence[Line], total: float) -> Iterator[str]:
    head = "line seconds share runs passes sent gathered fallbacks elements"
    rows = [(head.split(), "source")]
    for line in lines:
        figures = [f"{line.seconds:.3f}", f"{line.seconds / total:.0%}", f"{line.runs:,}"]
        figures.append(f"{line.passes:,}" if line.passes else "-")
        figures += [size_text(size) if size else "-" for size in (line.sent, line.gathered)]
        figures += [f"{count:,}" if count else "-" for count in (line.fallbacks, line.elements)]
        source = line.source()
        rows.append(([line.place(), *figures], source[:57] + "..." if source[60:] else source))
    widths = [max(map(len, column)) for column in zip(*(cells for cells, _ in rows))]
    for (place, *figures), source in rows:
        cells = [place.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), source]
        yield "  ".join(cells).rstrip()


def report(lines: Sequence[Line], ranks: int) -> Iterator[str]:
    total = sum(line.seconds for line in lines) or 1e-9
    in_calls = sum(line.in_calls for line in lines)
    yield (
        f"rankwise profile: {total:.3f} s on {ranks} rank{'s' * (ranks > 1)}, "
        f"{in_calls / total:.0%} of it in calls on split arrays"
    )
    # What gathers is shown however quick it is, since it limits the size of the problem.
    slowest = sorted(lines, key=lambda line: -line.seconds)
    shown = [line for line in slowest[:_MOST_LINES] if line.seconds >= total / 200]
    shown += [line for line in slowest[len(shown) :] if line.gathered][:_MOST_LINES]
    yield from _table(shown, total)
    hints = [
        f"{line.place()}: {text}"
        for line in shown
        if (line.seconds >= _LEAST_SHARE * total or line.gathered) and (text := hint(line))
    ]
    if hints:
        yield ""
    for text in hints[:_MOST_HINTS]:
        yield textwrap.fill(text, 100, subsequent_indent="    ")


def _is_users(frame: FrameType) -> bool:
    """Generated code, as of a dataclass, has no source, and counts for the line that called it."""
    file, name = frame.f_code.co_filename, frame.f_globals.get("__name__")
    if file.startswith("<"):
        return name == "__main__" and frame.f_code.co_name == "<module>"
    return is_users_module(name, file)


@contextlib.contextmanager
def by_line() -> Iterator[None]:
    """Prints the report to standard error, however the block ends."""
    process, ranks = os.getpid(), _core.world.size
    _core.start_lines(_is_users)
    try:
        yield
    finally:
        lines = [Line(*row) for row in _core.stop_lines()]
        if lines and os.getpid() == process:
            with contextlib.suppress(AttributeError, OSError, ValueError):
                sys.stdout.flush()
            print(*report(lines, ranks), sep="\n", file=sys.__stderr__)
