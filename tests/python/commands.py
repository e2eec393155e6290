"""Runs the command `rankwise` as a user would, and finds the processes that it has started."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import time
import uuid
from pathlib import Path

RANKWISE = [sys.executable, "-m", "rankwise"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def write(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip("\n"))
    return path


def new_mark():
    """A variable for the environment, which every process of a job inherits."""
    return {"TEST_JOB": uuid.uuid4().hex}


def processes_with(mark):
    """The command line of each, by its ID."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark["TEST_JOB"].encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_text().split("\0")[:-1]
    return found


def assert_all_end(mark, seconds=15):
    deadline = time.monotonic() + seconds
    while (left := processes_with(mark)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left


@contextlib.contextmanager
def started(*command, env=None, **options):
    """A Popen with a `mark`. It fails unless all of its processes end by themselves."""
    mark = new_mark()
    environment = os.environ | mark | (env or {})
    environment.pop("PYTHONUNBUFFERED", None)
    options = PIPES | {"text": True, "start_new_session": True} | options
    with subprocess.Popen([*map(str, command)], env=environment, **options) as job:
        job.mark = mark
        try:
            yield job
            assert_all_end(mark)
        finally:
            for pid in processes_with(mark):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def run(*command, input="", **options):
    """The exit status, standard output and standard error."""
    with started(*command, **options) as job:
        out, errors = job.communicate(input, timeout=90)
    return job.returncode, out, errors
