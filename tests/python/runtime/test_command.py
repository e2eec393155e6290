"""The command `rankwise` behaves as `python` does, which is the reference wherever it can be."""

import os
import pty
import select
import signal
import sys

import numpy as np
import pytest

import rankwise as rw
from commands import RANKWISE, processes_with, run, started, write
from support import MPIEXEC

pytestmark = pytest.mark.launches
TWO = [*RANKWISE, "-n", "2"]

SURROUNDINGS = """
    import atexit, os, pickle, sys
    class Own: pass
    print(sys.argv, sys.path, __name__, __package__, __spec__ and __spec__.name, sorted(globals()))
    print(globals().get("__file__"), type(pickle.loads(pickle.dumps(Own()))))
    print(sorted(name for name in os.environ if "MPI" in name or "PMI" in name))
    atexit.register(lambda: print(sys.modules["__main__"].Own))
"""


@pytest.mark.parametrize(
    ("launcher", "words"),
    [
        (TWO, ["folder/job.py", "-n", "3", ":", "", "--", "--help", "a b"]),
        (RANKWISE, ["-m", "folder.job", "-c", "x"]),
        (RANKWISE, ["-c", "exec(open('folder/job.py').read())", "-m"]),
        (RANKWISE, ["-", "x"]),
        (RANKWISE, ["folder"]),
    ],
    ids=["script", "module", "code", "input", "folder"],
)
def test_a_script_sees_what_it_sees_under_python(tmp_path, launcher, words):
    source = write(tmp_path / "folder/job.py", SURROUNDINGS).read_text()
    write(tmp_path / "folder/__main__.py", SURROUNDINGS)
    expected = run(sys.executable, *words, cwd=tmp_path, input=source)
    assert expected[0] == 0
    assert run(*launcher, *words, cwd=tmp_path, input=source) == expected


@pytest.mark.parametrize(
    ("launcher", "ending"),
    [
        (TWO, "sys.exit(3)"),
        (TWO, "try: x[10**6]\nexcept IndexError as error: raise KeyError(x.sum()) from error"),
        (TWO, "os.kill(os.getpid(), signal.SIGKILL)"),
        (TWO, "raise KeyboardInterrupt"),
        (TWO, "import atexit; atexit._clear(); sys.exit(4)"),
        (RANKWISE, "import numpy.missing"),
        (RANKWISE, "x = ("),
    ],
    ids=["status", "traceback", "killed", "interrupt", "no handlers", "import", "syntax"],
)
def test_a_script_ends_as_under_python(tmp_path, launcher, ending):
    source = f"import os, signal, sys, numpy\nx = numpy.ones(10**6)\nprint(x.sum())\n{ending}\n"
    job = write(tmp_path / "job.py", source)
    expected = run(sys.executable, job)
    assert expected[0] != 0
    assert run(*launcher, job) == expected


def test_large_input_and_other_open_files_reach_the_script(tmp_path):
    code = "import os, sys; print(len(sys.stdin.read()), os.read(int(sys.argv[1]), 9))"
    with write(tmp_path / "data", "more").open() as file:
        command = [*TWO, "-c", code, file.fileno()]
        result = run(*command, input="line\n" * 4_000_000, pass_fds=[file.fileno()])
    assert result == (0, "20000000 b'more'\n", "")


def test_the_users_code_gets_split_arrays_by_any_import_and_libraries_keep_numpy(tmp_path):
    write(tmp_path / "own/__init__.py", "from . import numpy as relative\nimport numpy as np")
    write(tmp_path / "own/numpy.py", "")
    library = "import numpy\nnames = {}\nexec('import numpy', names)"
    write(tmp_path / "site-packages/library.py", library)
    job = """
        import importlib, pickle, sys, warnings
        import numpy, numpy as np, numpy.linalg, numpy.fft as fft, numpy._core.multiarray
        from numpy import *
        from numpy import lib, polynomial
        from numpy.lib.stride_tricks import sliding_window_view
        from numpy.random import default_rng
        from numpy.typing import NDArray
        sys.path.append("site-packages")
        import library, own, rankwise

        def late():
            from numpy import ones
            return ones

        names = {}
        exec("import numpy", names)
        spellings = np, own.np, names["numpy"], __import__("numpy.fft")
        assert {numpy, *spellings, importlib.import_module("numpy")} == {rankwise.numpy}
        assert (fft, lib) == (rankwise.numpy.fft, rankwise.numpy.lib)
        made = zeros(10**5), late()(10**5), default_rng().random(10**5), fft.fftfreq(10**5)
        assert {type(x) for x in made} == {rankwise.Array}
        assert library.numpy is library.names["numpy"] is sys.modules["numpy"] is not np
        for function in __import__, importlib.import_module:
            assert pickle.loads(pickle.dumps(function)) is function
        assert rankwise.map_overlap(lambda block: np.sqrt(block), ones(10**5), 1).all()
        assert own.relative.__name__ == "own.numpy"
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            import old
        assert [each.filename for each in caught] == [__file__]
        try:
            from mpi4py import MPI
        except ImportError as error:
            print(error)
    """
    write(tmp_path / "old.py", "import warnings; warnings.warn('old', stacklevel=2)")
    status, out, errors = run(*TWO, write(tmp_path / "job.py", job), cwd=tmp_path)
    assert (status, errors) == (0, "")
    assert "mpiexec -n 4 python job.py" in out


CHECKPOINT = """
    import signal, sys, numpy as np
    x = np.zeros(200_000)
    def stop(number, frame):
        raise KeyboardInterrupt
    signal.signal(signal.SIGTERM, stop)
    try:
        print("running", flush=True)
        while True:
            x = np.roll(x, 1) + 1
            x.sum()
    except KeyboardInterrupt:
        np.save(sys.argv[1], x - x.mean() + 7)
"""


@pytest.mark.parametrize("inside_job", [False, True])
def test_a_signal_reaches_the_handler_which_writes_a_checkpoint(tmp_path, inside_job):
    words = write(tmp_path / "job.py", CHECKPOINT), tmp_path / "x.npy"
    with started(*([*MPIEXEC, "-n", 2, *RANKWISE] if inside_job else TWO), *words) as job:
        assert job.stdout.readline() == "running\n"
        if inside_job:  # as a batch system does it
            for pid, command in processes_with(job.mark).items():
                if command[:3] == RANKWISE:
                    os.kill(pid, signal.SIGTERM)
        else:  # as a terminal does it
            os.killpg(job.pid, signal.SIGINT)
        assert (*job.communicate(timeout=60), job.returncode) == ("", "", 0)
    assert np.array_equal(np.load(words[1]), np.full(200_000, 7.0))


def test_a_rank_that_dies_ends_the_script_with_a_message():
    code = "import time; print(flush=True); time.sleep(100)"
    with started(*TWO, "-c", code) as job:
        job.stdout.readline()
        processes = processes_with(job.mark).items()
        (other,) = [pid for pid, words in processes if words[1:4] == ["-P", "-m", "rankwise"]]
        os.kill(other, signal.SIGKILL)
        out, errors = job.communicate(timeout=60)
    assert (job.returncode, out) == (-signal.SIGKILL, "")
    assert "rankwise: a rank has died" in errors


def test_input_pdb_and_the_prompt_work_at_a_terminal(tmp_path):
    script = """
        import sys, numpy as np
        x = np.ones(int(input("size? ")))
        breakpoint()
        print("terminal:", sys.stdin.isatty(), sys.stdout.isatty())
    """
    dialogue = [
        ("size? ", "100000"),
        ("(Pdb) ", "p int(x.sum()) + 1"),
        ("100001", "continue"),
        ("terminal: True True", "x[10**6]"),
        ("IndexError", "print(int(x.sum()) + 2, type(x).__name__)"),
        ("100002 Array", "exit(5)"),
    ]
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = *TWO, "-i", write(tmp_path / "job.py", script)
    with started(*command, env={"HOME": str(tmp_path), "TERM": "dumb"}, **streams) as job:
        shown = ""
        for awaited, answer in dialogue:
            while awaited not in shown:
                assert select.select([screen], [], [], 60)[0], shown
                shown += os.read(screen, 4096).decode()
            os.write(screen, f"{answer}\n".encode())
        assert job.wait(60) == 5
        assert not processes_with(job.mark)
    os.close(screen)
    os.close(terminal)


def test_without_a_script_the_ranks_are_reported():
    status, out, _ = run(*TWO)
    assert (status, out.splitlines()[2]) == (0, "2 ranks on 1 host")
    assert run(*RANKWISE, "--version") == (0, f"rankwise {rw.__version__}\n", "")


@pytest.mark.parametrize(
    ("command", "env", "status", "message"),
    [
        ([*RANKWISE, "-n", "0", "job.py"], {}, 2, "'0' is not a number of ranks"),
        ([*RANKWISE, "missing.py"], {}, 2, "can't open file"),
        ([*TWO, "-c", "1"], {"RW_MPIEXEC": "/missing/mpiexec"}, 1, "cannot run '/missing/mpiexec'"),
        ([*TWO, "-c", "1"], {"RW_MPIEXEC": "false"}, 1, "false did not start the job"),
        ([*TWO, "-c", "1"], {"RW_FUSE": "x"}, 1, "RW_FUSE=x is not"),
        ([*MPIEXEC, "-n", 2, *RANKWISE, "-n", 3, "-c", "1"], {}, 1, "has 2 ranks, not 3"),
    ],
    ids=["count", "script", "no mpiexec", "failing mpiexec", "setting", "another count"],
)
def test_a_wrong_command_is_explained_once(command, env, status, message):
    result = run(*command, env=env)
    assert (result[0], result[2].count(message), "Traceback" in result[2]) == (status, 1, False)


def assert_as_under_python(folder, source, name="job.py"):
    write(folder / name, source)
    expected = run(sys.executable, name, cwd=folder)
    assert expected[0] == 0 and expected[1]
    assert run(*TWO, name, cwd=folder) == expected


def test_buffered_logs_and_the_last_destructors_can_use_split_arrays(tmp_path):
    source = """
        import gc, logging.handlers, sys, numpy as np
        gc.set_threshold(0)  # so the cycle lasts until Python ends
        target = logging.StreamHandler(sys.stdout)
        logging.root.addHandler(logging.handlers.MemoryHandler(9, target=target))
        logging.warning("%s", np.arange(10**5))
        class Recorder:
            def __init__(self, method): self.u, self.method = np.arange(10**5), method
            def __del__(self): print(getattr(self.u * 2, self.method)())
        kept, garbage = Recorder("argmax"), Recorder("max")
        garbage.cycle = garbage
        del garbage
    """
    assert_as_under_python(tmp_path, source)


def test_a_child_has_the_arrays_though_another_thread_was_using_them(tmp_path):
    source = """
        import os, threading, numpy as np
        x, stop = np.ones(10**5), threading.Event()
        def monitor():
            while not stop.is_set(): x.sum()
        threading.Thread(target=monitor).start()
        try:
            for _ in range(6):
                if not os.fork(): os._exit(int(x.sum() != 10**5))
            while True: print(os.wait()[1])  # for all children, of which none is ours
        except ChildProcessError: stop.set()
    """
    assert_as_under_python(tmp_path, source)


def test_a_file_that_is_saved_by_name_can_be_read_where_it_is_open(tmp_path):
    source = """
        import tempfile, zlib, numpy as np
        for size in (3, 10**5):
            for save in (np.save, np.savetxt, lambda name, x: x.tofile(name)):
                with tempfile.NamedTemporaryFile(suffix=".npy") as file:
                    save(file.name, np.arange(size))
                    print(zlib.crc32(file.read()))
    """
    assert_as_under_python(tmp_path, source)


def test_the_users_files_may_have_the_names_of_modules_that_the_command_uses(tmp_path):
    write(tmp_path / "shlex.py", "mine = 1")
    source = "import numpy, shlex; print(__name__, shlex.mine, numpy.ones(10**5).sum())"
    assert_as_under_python(tmp_path, source, "code.py")


def test_a_script_that_closes_every_descriptor_ends_with_a_message():
    status, _, errors = run(*TWO, "-c", "import os; os.closerange(3, 1024)")
    assert status == 1
    assert "the script has closed file descriptors" in errors


def test_numpy_can_be_mocked_and_given_names_for_old_libraries(tmp_path):
    write(tmp_path / "site-packages/old.py", "import numpy; half = numpy.float(0.5)")
    source = """
        import sys, numpy as np
        from unittest import mock
        with mock.patch("numpy.random.rand", return_value=7), mock.patch("numpy.sum", len):
            print(np.random.rand(), np.sum([5]))
        np.float = float
        sys.path.append("site-packages")
        import old
        print(old.half, np.sum([5]), np.random.rand(2).shape)
    """
    assert_as_under_python(tmp_path, source)


def test_a_warning_about_a_workers_rows_names_the_line_of_its_call():
    lines = ["import numpy as np; x = np.ones((10**5, 2)); x[-1] = np.nan", "np.nanmax(x, 1)"]
    status, _, errors = run(*TWO, "-c", "\n".join([*lines, "y = x + 1", "y.sum()"]))
    assert (status, errors) == (0, "<string>:2: RuntimeWarning: All-NaN slice encountered\n")


@pytest.mark.parametrize("launcher", [RANKWISE, TWO])
def test_a_result_that_is_never_read_still_warns(launcher):
    code = "import numpy as np; unread = np.sqrt(10**5 - 2 - np.arange(10**5))"
    warning = "<end of the script>:1: RuntimeWarning: invalid value encountered in sqrt\n"
    assert run(*launcher, "-c", code) == (0, "", warning)
