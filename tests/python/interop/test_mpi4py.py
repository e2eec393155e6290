"""rankwise inside a program that uses mpi4py."""

import numpy as np
import pytest

import rankwise as rw
from samples import T
from support import assert_same, launch


@pytest.fixture(scope="module")
def half():
    """The even ranks, or the odd ones, in reverse order."""
    from mpi4py import MPI

    comm = MPI.COMM_WORLD.Split(rw.world.rank % 2, -rw.world.rank)
    ctx = rw.Context(comm)
    assert (ctx.rank, ctx.size) == (comm.rank, comm.size)
    comm.Free()
    return ctx


def test_sub_communicators_do_different_work_at_once(half, shared_tmp):
    colour = rw.world.rank % 2
    members = rw.from_local([rw.world.rank], ctx=half)
    assert_same(members, np.arange(colour, rw.world.size, 2)[::-1])
    a = np.arange(10.0 + colour)
    x = rw.scatter(a if half.rank == 0 else None, ctx=half)
    if colour:
        x = rw.route(x, np.zeros(len(a), int))
    else:
        grid = (half.size,), (2,)
        x = rw.from_blockcyclic(rw.to_blockcyclic(x, *grid), x.shape, *grid, ctx=half)
    rw.save(shared_tmp / f"{colour}.npy", x)
    assert_same(rw.load(shared_tmp / f"{colour}.npy", ctx=half) + x, 2 * a)
    assert rw.bcast(np.array([str(colour)], T), ctx=half).tolist() == [str(colour)]


def test_the_users_messages_are_not_taken_for_ours():
    from mpi4py import MPI

    comm, box = MPI.COMM_WORLD, np.zeros(1, int)
    waiting = comm.Irecv(box, MPI.ANY_SOURCE, MPI.ANY_TAG)
    assert_same(rw.arange(50)[::-1].redistribute(), np.arange(50)[::-1])
    comm.Send(np.array([42]), comm.rank)
    waiting.Wait()
    assert box[0] == 42


def test_arrays_of_different_contexts_do_not_mix(half):
    x, y = rw.zeros(4, int), rw.zeros(4, int, ctx=half)
    s, t = rw.asarray(["a"] * 4, T), rw.asarray(["a"] * 4, T, ctx=half)
    attempts = [
        lambda: x + y,
        lambda: x.__setitem__(..., y),
        lambda: rw.route(x, y),
        lambda: rw.asarray(x, ctx=half),
        lambda: s == t,
        lambda: s[y == 0],
        lambda: rw.asarray(s, ctx=half),
    ]
    for attempt in attempts:
        with pytest.raises(ValueError, match="context"):
            attempt()


def test_what_is_not_a_communicator_is_refused():
    from mpi4py import MPI

    with pytest.raises(ValueError, match="null"):
        rw.Context(MPI.COMM_NULL)
    with pytest.raises(TypeError, match="mpi4py communicator"):
        rw.Context(MPI.COMM_WORLD.group.size)


OPENINGS = {
    "mpi4py first": "from mpi4py import MPI; import rankwise as rw",
    "rankwise first": "import rankwise as rw; from mpi4py import MPI",
    "rankwise starts MPI": "import rankwise as rw; rw.ones(3); from mpi4py import MPI",
    "the user ends MPI": "import atexit, rankwise as rw; from mpi4py import MPI; "
    "atexit.register(MPI.Finalize)",
}


@pytest.mark.launches
@pytest.mark.parametrize("opening", OPENINGS.values(), ids=OPENINGS)
def test_either_import_order_starts_and_ends_mpi_once(opening):
    script = f"""
        {opening}
        kept = rw.mpi_datatype("i4,f8"), rw.asarray(["a", "b"], "T"), rw.arange(10)
        alone = rw.arange(4, ctx=rw.Context(MPI.COMM_SELF))
        assert MPI.COMM_WORLD.allreduce(alone.sum()) + kept[2].sum() == 57
        print("done", end="")
    """
    job = launch(script, 2)
    assert (job.returncode, job.stdout, job.stderr) == (0, "donedone", "")


@pytest.mark.launches
def test_no_thread_of_ours_calls_mpi_when_mpi4py_ends_it_with_a_halo_on_its_way():
    script = """
        import atexit, os, time
        def threads():
            return set(os.listdir("/proc/self/task"))
        def after_ours():
            end = time.monotonic() + 10
            while started & threads() and time.monotonic() < end:
                time.sleep(0.01)
            os.write(1, f"{len(started)} {len(started & threads())};".encode())
        atexit.register(after_ours)
        from mpi4py import MPI
        import rankwise as rw
        u = rw.ones((40, 10_000), ctx=rw.Context(threads=1))
        rw.sync(u.ctx)
        before = threads()
        if u.ctx.rank == 1:
            MPI.COMM_WORLD.recv(source=0)
        shifted = u[2:] - u[:-2]
        started = threads() - before
        if u.ctx.rank == 0:
            MPI.COMM_WORLD.send(None, 1)
    """
    job = launch(script, 2)
    assert (job.returncode, job.stderr) == (0, "")
    assert sorted(job.stdout.split(";")) == ["", "1 0", "1 0"]


@pytest.mark.launches
@pytest.mark.parametrize(
    ("opening", "finalize"),
    [
        (OPENINGS["mpi4py first"], "MPI.Finalize"),
        (OPENINGS["rankwise starts MPI"], "MPI.Finalize"),
        (f"from mpi4py.MPI import Finalize; {OPENINGS['mpi4py first']}", "Finalize"),
    ],
    ids=["mpi4py first", "rankwise starts MPI", "the name is taken first"],
)
def test_a_programs_own_finalize_stops_our_thread_first_and_sends_what_is_held_back(
    opening, finalize
):
    script = f"""
        import os, time
        {opening}
        def threads():
            return set(os.listdir("/proc/self/task"))
        def inside_finalize(*_):
            end = time.monotonic() + 10
            while started & threads() and time.monotonic() < end:
                time.sleep(0.01)
            os.write(1, f"{{len(started)}} {{len(started & threads())}};".encode())
        u = rw.ones((40, 10_000), ctx=rw.Context(threads=1))
        before = threads()
        shifted = u[2:] - u[:-2]
        started = threads() - before
        # Set last, so MPI calls it before any callback of ours.
        MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=inside_finalize), 0)
        assert u.ctx.rank == 1 or not shifted.local.any()
        {finalize}()
    """
    job = launch(script, 2)
    assert (job.returncode, job.stdout, job.stderr) == (0, "1 0;1 0;", "")
