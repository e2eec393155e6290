"""The Jupyter kernel, with a real client."""

import os
import time

import pytest

from commands import RANKWISE, assert_all_end, new_mark, processes_with, run

pytestmark = pytest.mark.launches


def execute(client, code, on_output=None):
    """What a cell shows, as pairs of the kind of message and its content."""
    shown = []

    def note(message):
        if message["msg_type"] in ("stream", "execute_result", "display_data", "error"):
            shown.append((message["msg_type"], message["content"]))
            if on_output and len(shown) == 1:
                on_output()

    client.execute_interactive(code, timeout=90, output_hook=note, stop_on_error=False)
    return shown


def value(client, code):
    ((kind, content),) = execute(client, code)
    assert kind == "execute_result", content
    return content["data"]["text/plain"]


def test_a_notebook_plots_fails_is_interrupted_and_restarts(tmp_path, monkeypatch):
    from jupyter_client import KernelManager

    for name in ("JUPYTER_DATA_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    status, out, _ = run(*RANKWISE, "-n", 2, "--install-kernel")
    assert (status, '"rankwise (2 ranks)"' in out) == (0, True)

    mark = new_mark()
    manager = KernelManager(kernel_name="rankwise-2", transport="ipc", ip=str(tmp_path / "k"))
    manager.start_kernel(env=os.environ | mark, cwd=tmp_path)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(90)
        code = "import numpy as np\nx = np.arange(200_000.0)\nx.counts"
        assert value(client, code) == "(100000, 100000)"
        assert value(client, "x[::50_000] / 50_000") == "array([0., 1., 2., 3.])"

        plot = execute(client, "import matplotlib.pyplot as plt\nplt.plot(x[::100]);")
        assert ["image/png" in content["data"] for kind, content in plot if kind != "stream"] == [
            True
        ]

        assert execute(client, "x + x[1:]")[0][1]["ename"] == "ValueError"
        assert value(client, "int(x.max())") == "199999"

        def interrupt():
            time.sleep(0.1)
            manager.interrupt_kernel()

        loop = "print(flush=True)\nwhile True:\n    np.roll(x, 1).sum()"
        assert execute(client, loop, interrupt)[-1][1]["ename"] == "KeyboardInterrupt"
        assert value(client, "int(x.max())") == "199999"

        before = processes_with(mark).keys()
        manager.restart_kernel(now=True)
        client.wait_for_ready(90)
        assert value(client, code) == "(100000, 100000)"
        assert not before & processes_with(mark).keys()
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    assert_all_end(mark)
