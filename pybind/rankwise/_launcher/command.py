"""The command `rankwise`: its options, and the part that each rank plays."""

import argparse
import atexit
import contextlib
import io
import os
import signal
import sys

import rankwise as rw
from rankwise import _core
from rankwise._launcher import control, hosting, imports, jupyter, profile, report, script

_USAGE = """\
rankwise [-n RANKS] [--profile] [-i] [-u] (SCRIPT | -m MODULE | -c CODE | -) [ARG ...]
       rankwise [-n RANKS] [-i | --install-kernel]"""

_DESCRIPTION = """\
Runs a NumPy script once, as python would, with its large arrays split over MPI ranks.
Without a script, reports each rank's host, threads, instruction set and binding."""

_EXAMPLES = """\
examples:
  rankwise -n 4 job.py input.npy     start four ranks
  srun rankwise job.py               use the ranks of a job; likewise under mpiexec

RW_MPIEXEC replaces the command that starts the ranks, as in "mpiexec -f hosts"."""

# A batch system sends these to every rank. They are meant for the script, whose handler may need
# the other ranks to write a checkpoint.
_FOR_THE_SCRIPT = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of ranks from 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "rankwise",
        _USAGE,
        _DESCRIPTION,
        _EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-V", "--version", action="version", version=f"rankwise {rw.__version__}")
    add("-n", "-np", dest="ranks", type=_count, help="start RANKS ranks; the default is one")
    source = parser.add_mutually_exclusive_group().add_argument
    source("-m", dest="module", action="store_true", help="run a module, as python -m does")
    source("-c", dest="code", action="store_true", help="run code, as python -c does")
    add("-i", dest="prompt", action="store_true", help="go on at Python's prompt")
    add("-u", dest="unbuffered", action="store_true", help="do not buffer the output")
    add("--profile", action="store_true", help="report the time of each line, with hints")
    add("--install-kernel", action="store_true", help="install a Jupyter kernel with RANKS ranks")
    add("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _read_options() -> tuple[argparse.Namespace, script.Script | None]:
    parser = _parser()
    options = parser.parse_args()
    words = options.words[options.words[:1] == ["--"] :]
    if (options.module or options.code) and not words:
        parser.error("-m needs a module" if options.module else "-c needs code")
    if options.install_kernel and (words or options.prompt or options.profile):
        parser.error("--install-kernel goes with -n only")
    if options.profile and not words:
        parser.error("--profile needs a script")
    if not words:
        return options, script.Script("-c", "", [""]) if options.prompt else None
    kind = "-m" if options.module else "-c" if options.code else None
    return options, script.Script(kind, words[0], [kind or words[0], *words[1:]])


def _start_ranks(ranks: int, program: script.Script | None) -> None:
    # With -P, a file in the working directory cannot hide one of Python's modules.
    command = [sys.executable, "-P", "-m", "rankwise"]
    hosting.start_job(ranks, [*command, "-c", "pass"] if program else command)


def _reconfigure_output(unbuffered: bool, forwarded: bool) -> None:
    for stream in (sys.stdout, sys.stderr):
        # Behind mpiexec or srun, a pipe may well lead to a terminal.
        if isinstance(stream, io.TextIOWrapper) and (unbuffered or forwarded):
            stream.reconfigure(line_buffering=True, write_through=unbuffered or None)


def _run_pending_work(process: int) -> None:
    """NumPy warns of a result even if nothing reads it."""
    if os.getpid() == process:
        with contextlib.suppress(RuntimeError, rw.CollectiveError):
            # A warning names the line that runs the work, and the script has none left.
            line = compile("sync()", "<end of the script>", "exec")
            exec(line, {"__name__": "__main__", "sync": rw.sync})


def _run(options: argparse.Namespace, program: script.Script) -> None:
    # A failure or a Ctrl-C is the script's own business: no other rank is left in the middle of it.
    sys.excepthook = sys.__excepthook__
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # takes the watchdog off
    atexit.register(_run_pending_work, os.getpid())
    program.set_path()
    script.run(
        program, profile.by_line() if options.profile else contextlib.nullcontext(), options.prompt
    )


def main() -> None:
    options, program = _read_options()
    if options.install_kernel:
        jupyter.install_kernel(options.ranks or 1)
        return
    rank = _core.rank_among_peers()
    for number in _FOR_THE_SCRIPT if rank and program else ():
        signal.signal(number, signal.SIG_IGN)
    if rank is None and (options.ranks or 1) > 1:
        _start_ranks(options.ranks, program)
    size = hosting.open_world(rank)
    if options.ranks not in (None, size):
        message = f"rankwise: this job has {size} ranks, not {options.ranks}; leave out -n"
        sys.exit(1 if rw.world.rank else message)
    if not program:
        report.print_report()
        return
    imports.redirect_numpy(program.package())
    _reconfigure_output(options.unbuffered, forwarded=rank is not None)
    control.run(lambda: _run(options, program))
