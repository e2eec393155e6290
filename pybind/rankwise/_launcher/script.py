"""Runs a script, a module or code as `python` does."""

import builtins
import code
import contextlib
import importlib.machinery
import os
import pkgutil
import runpy
import sys
from types import ModuleType, TracebackType
from typing import NamedTuple

from rankwise import _core


class Script(NamedTuple):
    option: str | None  # "-m" or "-c"
    name: str  # a path, a module, the code, or "-" for standard input
    argv: list[str]

    def _is_importable(self) -> bool:
        """Whether it is a folder or a ZIP file."""
        return not self.option and pkgutil.get_importer(self._path()) is not None

    def _path(self) -> str:
        return os.path.join(os.getcwd(), self.name)

    def _first_path(self) -> str:
        """What Python would put first in `sys.path`."""
        if self.option == "-m":
            return os.getcwd()
        if self.option == "-c" or self.name == "-":
            return ""
        return (
            self._path() if self._is_importable() else os.path.dirname(os.path.realpath(self.name))
        )

    def set_path(self) -> None:
        if not sys.flags.safe_path:
            sys.path[0] = self._first_path()
        elif self._is_importable():
            sys.path.insert(0, self._first_path())
        else:
            return
        _make_way_for_modules_in(sys.path[0])

    def package(self) -> str | None:
        return self.name.partition(".")[0] if self.option == "-m" else None

    def execute(self, main: ModuleType) -> None:
        if self.option == "-m" or self._is_importable():
            # What the interpreter calls. `run_module` would drop the module when its code ends.
            name = self.name if self.option else "__main__"
            runpy._run_module_as_main(name, alter_argv=bool(self.option))  # type: ignore[attr-defined]
            return
        source: str | bytes
        if self.option == "-c":
            source, file = self.name, "<string>"
        elif self.name == "-":
            source, file = sys.stdin.buffer.read(), "<stdin>"
        else:
            source, file = _read(self._path()), self._path()
            main.__loader__ = importlib.machinery.SourceFileLoader("__main__", file)
        if not self.option:
            vars(main).update(__file__=file, __cached__=None)
        exec(compile(source, file, "exec", dont_inherit=True), vars(main))


def _make_way_for_modules_in(folder: str) -> None:
    """A `queue.py` beside the script is what `import queue` gives, though we have used Python's."""
    for name in sys.stdlib_module_names & sys.modules.keys() - {"encodings"}:
        ours = getattr(sys.modules[name], "__spec__", None)
        theirs = importlib.machinery.PathFinder.find_spec(name, [folder])
        if ours and ours.has_location and theirs and theirs.origin not in (None, ours.origin):
            for each in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[each]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        text = f"rankwise: can't open file {path!r}: [Errno {error.errno}] {error.strerror}"
        print(text, file=sys.stderr)
        raise SystemExit(2) from None


def _is_ours(entry: TracebackType) -> bool:
    return str(entry.tb_frame.f_globals.get("__name__")).partition(".")[0] == "rankwise"


def _hide_our_frames(error: BaseException | None, seen: set[int]) -> None:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    entries, entry = [], error.__traceback__
    while entry:
        entries += [] if _is_ours(entry) else [entry]
        entry = entry.tb_next
    error.__traceback__ = None
    for entry in reversed(entries):
        entry.tb_next, error.__traceback__ = error.__traceback__, entry
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for other in (error.__cause__, error.__context__, *members):
        _hide_our_frames(other, seen)


def _show(error: BaseException) -> None:
    if os.environ.get("RW_DEBUG", "0") in ("", "0"):
        _hide_our_frames(error, set())
    details = type(error), error, error.__traceback__
    sys.last_type, sys.last_value, sys.last_traceback = details  # for pdb.pm()
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    sys.excepthook(*details)


class _Prompt(code.InteractiveConsole):
    def showtraceback(self) -> None:
        if error := sys.exc_info()[1]:
            if error.__traceback__:  # its first frame is the console's
                error.__traceback__ = error.__traceback__.tb_next
            _show(error)


def _interact(main: ModuleType) -> None:
    if sys.stdin.isatty() and hasattr(sys, "__interactivehook__"):
        sys.__interactivehook__()  # line editing and history
    _Prompt(vars(main), "<stdin>").interact(banner="", exitmsg="")


def run(script: Script, around: contextlib.AbstractContextManager[None], prompt: bool) -> None:
    """Leaves by SystemExit if the script fails. With `prompt`, goes on at the prompt instead."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.argv[:] = script.argv
    failure = None
    with around:
        try:
            script.execute(main)
        except BaseException as error:
            if isinstance(error, SystemExit) and not prompt:
                raise
            failure = type(error)
            _show(error)
    if prompt:
        _interact(main)
    elif failure and issubclass(failure, KeyboardInterrupt):
        _core.interrupt_at_exit()
        raise SystemExit(130)
    elif failure:
        raise SystemExit(1)
