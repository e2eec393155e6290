"""Files of data that is not split, and memory maps, in rankwise.numpy."""

import errno
import fcntl
import gzip
import io
import os
import pickle
import shutil
import signal
import stat
import threading
import time

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from support import assert_same, barrier, counted, launch, several_ranks

RANK, SIZE = rw.world.rank, rw.world.size
A = np.arange(6.0)


def from_archive(path):
    with np.load(path) as archive:
        return archive["arr_0"]


WRITERS = [
    ("a.npy", rnp.save, np.load),
    ("b.npy", rw.save, np.load),
    ("c.txt", rnp.savetxt, np.loadtxt),
    ("d.txt.gz", rnp.savetxt, np.loadtxt),
    ("e.npz", rnp.savez, from_archive),
    ("f.npz", rnp.savez_compressed, from_archive),
    ("g.raw", lambda path, a: rnp.array(a).tofile(path), np.fromfile),
    ("h.pickle", lambda path, a: rnp.array(a).dump(path), lambda p: np.load(p, allow_pickle=True)),
]
every_writer = pytest.mark.parametrize(("name", "write", "read"), WRITERS, ids=range(len(WRITERS)))


@pytest.fixture
def own_tmp(shared_tmp):
    (shared_tmp / str(RANK)).mkdir()
    return shared_tmp / str(RANK)


@every_writer
def test_one_rank_each_rank_and_all_ranks_may_write(shared_tmp, name, write, read):
    def write_all():
        if RANK == SIZE - 1:
            write(shared_tmp / f"last-{name}", A)
        write(shared_tmp / f"{RANK}-{name}", A + RANK)
        write(shared_tmp / name, A)

    assert counted("agreements", write_all) == 0
    assert_same(read(shared_tmp / name), A)
    barrier()
    assert_same(read(shared_tmp / f"last-{name}"), A)
    for rank in range(SIZE):
        assert_same(read(shared_tmp / f"{rank}-{name}"), A + rank)
    assert len(os.listdir(shared_tmp)) == SIZE + 2


@every_writer
def test_a_file_keeps_its_links_and_mode(own_tmp, name, write, read):
    path, link, other = own_tmp / "real", own_tmp / name, own_tmp / f"other-{name}"
    link.symlink_to("real")
    write(link, A)
    path.chmod(0o604)
    with open(path, "rb") as reader:
        old = path.read_bytes()
        write(link, A + 1)
        assert reader.read() == old
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o604
    os.link(path, other)
    for values in (A[:2], np.arange(50.0)):
        write(link, values)
        assert_same(read(other), values)


def test_a_writer_that_fails_leaves_the_old_file(own_tmp):
    for name, fail, error in [
        ("a.npy", lambda p: rnp.save(p, [[1], [2, 3]]), ValueError),
        ("b.npy", lambda p: rnp.save(p, [{}], allow_pickle=False), ValueError),
        ("c.npy", lambda p: rw.save(p, [{}]), ValueError),
        ("d.txt", lambda p: rnp.savetxt(fname=p, X=["text"]), TypeError),
        ("e.npz", lambda p: rnp.savez(p, A, [[1], [2, 3]]), ValueError),
        ("f.raw", lambda p: rnp.array([{}]).tofile(p), OSError),
    ]:
        (own_tmp / name).write_text("old")
        with pytest.raises(error):
            fail(own_tmp / name)
        assert (own_tmp / name).read_text() == "old"
    assert len(os.listdir(own_tmp)) == 6
    with pytest.raises(FileNotFoundError, match="missing/a.txt"):
        rnp.savetxt(own_tmp / "missing/a.txt", A)
    with pytest.raises(IsADirectoryError):
        rnp.savetxt(own_tmp, A)


def test_a_list_of_split_arrays_is_saved(shared_tmp):
    x = rw.asarray(A)
    for save in (rnp.save, rw.save):
        save(shared_tmp / "a.npy", [x, -x])
        assert_same(np.load(shared_tmp / "a.npy"), np.array([A, -A]))
    barrier()
    np.save(shared_tmp / "a.npy", [x, x])
    assert_same(np.load(shared_tmp / "a.npy"), np.array([A, A]))


def test_pipes_descriptors_and_open_files_are_written_directly(own_tmp):
    os.mkfifo(pipe := own_tmp / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    rnp.array(A).dump(pipe)
    reader.join()
    assert received == [A.dumps()] and pipe.is_fifo()
    with open(own_tmp / "out", "w+") as out:
        rnp.savetxt(f"/dev/fd/{out.fileno()}", [1], "%d")
        assert out.read() == "1\n"
    rnp.savetxt(stream := io.StringIO(), [2], "%d")
    assert stream.getvalue() == "2\n"
    rnp.savetxt(own_tmp / "a.gz", [3], "%d")
    assert gzip.decompress((own_tmp / "a.gz").read_bytes()) == b"3\n"


def test_extended_attributes_outlast_a_save(shared_tmp):
    path = shared_tmp / "a.npy"
    rw.save(path, rw.asarray(A))
    try:
        os.setxattr(path, "user.origin", b"run 7")
    except OSError as error:
        assert error.errno == errno.ENOTSUP
        pytest.skip("the file system has no extended attributes")
    for x in (rw.asarray(A), A):
        barrier()
        rw.save(path, x)
        assert os.getxattr(path, "user.origin") == b"run 7"


def test_a_file_under_a_lease_is_loaded_once_its_holder_lets_go(shared_tmp):
    path = shared_tmp / "a.npy"
    rw.save(path, rw.asarray(A))
    if RANK == 0:
        holder = os.open(path, os.O_RDWR)
        fcntl.fcntl(holder, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored
        fcntl.fcntl(holder, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        threading.Timer(0.2, os.close, [holder]).start()
    assert_same(rw.load(path), A)


@several_ranks
def test_a_writable_map_is_refused_on_several_ranks(shared_tmp):
    from rankwise.numpy.lib.format import open_memmap

    path = shared_tmp / "a.npy"
    rw.save(path, rw.asarray(A))
    for attempt in (
        lambda: rnp.load(path, mmap_mode="r+"),
        lambda: rnp.load(path, "w+"),
        lambda: rnp.memmap(path),
        lambda: rnp.memmap(path, mode="write", shape=3),
        lambda: rnp.lib.format.open_memmap(path),
        lambda: open_memmap(path, "w+", "f8", (3,)),
    ):
        with pytest.raises(ValueError, match="np.load and np.save"):
            attempt()
    assert_same(np.load(path), A)


def test_other_maps_are_numpys(shared_tmp):
    path = shared_tmp / "a.npy"
    rw.save(path, rw.asarray(A))
    mode = "c" if SIZE > 1 else "r+"
    for mapped in (rnp.load(path, mode), rnp.memmap(path, "f8", mode, offset=128)):
        assert type(mapped) is np.memmap and isinstance(mapped, rnp.memmap)
        mapped[0] = 7
        assert mapped.sum() == 22
    assert not isinstance(A, rnp.memmap)
    assert rnp.lib.stride_tricks.as_strided == np.lib.stride_tricks.as_strided


@pytest.mark.launches
def test_a_slow_rank_reads_the_version_that_its_script_expects(tmp_path):
    np.save(tmp_path / "count.npy", [0])
    script = """
        import os, sys, time
        import rankwise as rw, rankwise.numpy as np
        os.chdir(sys.argv[1])
        rank = rw.world.rank
        def refuse(*args, **keywords):
            raise OSError(95, "no extended attributes")
        for step in range(6):
            if step == 3:
                os.setxattr = refuse
            time.sleep(0.03 * (rank == step % 3))
            count = np.load("count.npy")
            assert count[0] == step, (rank, count, step)
            np.save("count.npy", count + 1)
        time.sleep(0.03 * (rank == 1))
        np.savetxt("twice.txt", [1])
        time.sleep(0.06 * (rank == 1))
        np.savetxt("twice.txt", [2])
        time.sleep(0.06 * (rank != 1))
        assert np.loadtxt("twice.txt") == 2
        def count_alone(name, owner):
            for step in range(3 * (rank == owner)):
                np.savetxt(name, [np.loadtxt(name) + 1 if step else 0])
        count_alone("log.txt", 0)
        assert rw.ones(5).sum() == 5
        count_alone("last.txt", 1)
    """
    job = launch(script, 3, args=[tmp_path])
    assert job.returncode == 0, job.stderr
    assert np.load(tmp_path / "count.npy") == 6
    assert np.loadtxt(tmp_path / "log.txt") == np.loadtxt(tmp_path / "last.txt") == 2


@several_ranks
@every_writer
@pytest.mark.parametrize("stamps", [True, False])
def test_a_slow_rank_undoes_no_later_write(shared_tmp, monkeypatch, stamps, name, write, read):
    def refuse(*args, **keywords):
        raise OSError(errno.ENOTSUP, "no extended attributes")

    if not stamps:  # as on NFS
        monkeypatch.setattr(os, "setxattr", refuse)
        monkeypatch.setattr(fcntl, "flock", refuse)
    barrier()
    time.sleep(0.1 * (RANK > 0))
    for step in range(3):
        write(shared_tmp / name, A + step)
    if RANK == 0:
        write(shared_tmp / name, -A)
    barrier()
    assert_same(read(shared_tmp / name), -A)


@several_ranks
def test_a_slow_rank_writes_over_its_own_earlier_write(shared_tmp):
    barrier()
    if RANK == 1:
        time.sleep(0.05)
        rnp.save(shared_tmp / "a.npy", 1)
    rnp.save(shared_tmp / "a.npy", 2)
    barrier()
    assert np.load(shared_tmp / "a.npy") == 2


@every_writer
def test_a_copy_that_stops_halfway_keeps_the_data_and_does_not_look_whole(
    own_tmp, monkeypatch, name, write, read
):
    def stop(source, file):
        file.write(source.read(100))
        raise OSError("the disk has gone")

    path, values = own_tmp / name, np.random.default_rng(0).random(99)
    write(path, -values)
    os.link(path, own_tmp / "other")
    size = path.stat().st_size
    with monkeypatch.context() as patch, pytest.raises(OSError, match="has gone"):
        patch.setattr(shutil, "copyfileobj", stop)
        write(path, values)
    (kept,) = own_tmp.glob(".rankwise-*.new")
    assert path.read_bytes().endswith(b"%b\n" % bytes(kept)) and path.stat().st_size > size
    if read is not np.fromfile:
        with pytest.raises((ValueError, OSError, pickle.UnpicklingError)):
            read(path)
    assert_same(read(kept.rename(path)), values)


def test_a_write_is_made_again_after_an_agreement(shared_tmp):
    for rank in range(SIZE):
        for step in range(SIZE - rank if rank == RANK else 0):
            rnp.save(shared_tmp / "a.npy", step)
        barrier()
    assert np.load(shared_tmp / "a.npy") == 0


@pytest.mark.launches
def test_a_rank_that_read_from_its_future_raises_and_one_that_takes_its_turn_writes(tmp_path):
    script = """
        import os, sys
        from mpi4py import MPI
        import rankwise as rw, rankwise.numpy as np, rankwise._interop.versions as versions
        os.chdir(sys.argv[1])
        versions.CATCH_UP_SECONDS = 0.1
        np.save("count.npy", 0)
        rw.bcast(0)
        refusals = 0
        for turn in range(2):
            if turn == rw.world.rank:
                np.save("turn.npy", turn)
                try:
                    np.save("count.npy", np.load("count.npy") + 1)
                except RuntimeError as error:
                    refusals += "different versions" in str(error)
            MPI.COMM_WORLD.Barrier()
        assert refusals == rw.world.rank
    """
    for _ in range(2):  # the stamps of one job mean nothing to the next
        job = launch(script, 2, args=[tmp_path])
        assert job.returncode == 0, job.stderr
        assert np.load(tmp_path / "count.npy") == np.load(tmp_path / "turn.npy") == 1


@pytest.mark.launches
def test_a_writer_goes_on_while_the_others_wait_for_it_in_mpi4py(tmp_path):
    script = """
        import os, sys, time
        from mpi4py import MPI
        import rankwise as rw, rankwise.numpy as np, rankwise._interop.versions as versions
        os.chdir(sys.argv[1])
        first = rw.world.rank == 0
        versions.CATCH_UP_SECONDS = 1000  # a mere write must not wait at all
        for step in range(3 * first):
            np.savetxt("log.txt", [step])
        MPI.COMM_WORLD.Barrier()
        versions.CATCH_UP_SECONDS = 0.2
        for then in (lambda: rw.ones(5).sum(), lambda: 5):
            start = time.monotonic()
            for step in range(50 * first):
                np.savetxt("log.txt", [np.loadtxt("log.txt") + 1])
            assert time.monotonic() - start < 50 * 0.2
            MPI.COMM_WORLD.Barrier()
            assert then() == 5
    """
    job = launch(script, 2, args=[tmp_path])
    assert job.returncode == 0, job.stderr
    assert np.loadtxt(tmp_path / "log.txt") == 102


@pytest.mark.launches
def test_a_user_writes_what_the_permissions_allow_and_no_more(tmp_path):
    script = """
        import os, sys, pytest
        import rankwise.numpy as np
        os.chdir(sys.argv[1])
        for name, mode in (("open.txt", 0o666), ("protected.txt", 0o444)):
            np.savetxt(name, [1])
            os.chmod(name, mode)
        np.savetxt("open.txt", [2])
        assert np.loadtxt("open.txt") == 2  # the next user may be unable to import its codec
        os.chmod(".", 0o555)
        if os.geteuid() == 0:
            os.seteuid(65534)
        np.savetxt("open.txt", [3, 4])
        assert np.loadtxt("open.txt").tolist() == [3, 4]
        for name in ("protected.txt", "new.txt"):
            with pytest.raises(PermissionError, match=name):
                np.savetxt(name, [5])
        assert np.loadtxt("protected.txt") == 1
    """
    job = launch(script, args=[tmp_path])
    tmp_path.chmod(0o755)
    assert job.returncode == 0, job.stderr


@pytest.mark.launches
def test_load_needs_no_address_space_for_the_whole_file(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "u1", (240 << 20,))[-1] = 7
    script = """
        import resource, sys
        import rankwise.numpy as np
        np.ones(10**5).sum()
        with open("/proc/self/statm") as status:
            limit = int(status.read().split()[0]) * resource.getpagesize() + (200 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        assert np.load(sys.argv[1])[-1] == 7
    """
    job = launch(script, 2, args=[tmp_path / "a.npy"], env={"OMP_NUM_THREADS": "1"})
    assert job.returncode == 0, job.stderr
