"""A Jupyter kernel is ipykernel under the launcher, with the notebook's cells as its script."""

import json
import sys
import tempfile
from pathlib import Path


def install_kernel(ranks: int) -> None:
    """For this user, so that a Jupyter from any environment finds it."""
    try:
        import ipykernel  # noqa: F401
        from jupyter_client.kernelspec import KernelSpecManager
    except ImportError:
        sys.exit(f"rankwise: a kernel needs ipykernel: {sys.executable} -m pip install ipykernel")
    launcher = [sys.executable, "-m", "rankwise", "-n", str(ranks)]
    title = f"rankwise ({ranks} rank{'s' * (ranks > 1)})"
    spec = {
        "argv": [*launcher, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": title,
        "language": "python",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.json").write_text(json.dumps(spec, indent=1))
        home = KernelSpecManager().install_kernel_spec(folder, f"rankwise-{ranks}", user=True)
    print(f'Installed the kernel "{title}" in {home}')
