"""Heat flows through a square plate, from a hot ring and a hot bar towards its cold edges.

mpiexec -n 4 python heat.py [POINTS [STEPS [PICTURE]]]

Each step sends one row to each neighbouring rank. The picture needs matplotlib. The README's is
drawn by `python examples/heat.py 480 4000 docs/heat.png`.
"""

import sys

import rankwise.numpy as np

n = int(sys.argv[1]) if len(sys.argv) > 1 else 960
steps = int(sys.argv[2]) if len(sys.argv) > 2 else 1000

x, y = np.meshgrid(np.linspace(-1, 1, n), np.linspace(-1, 1, n))
ring = np.abs(np.hypot(x + 0.25, y - 0.2) - 0.4) < 0.07
bar = (np.abs(x - y - 0.95) < 0.12) & (np.abs(x + y) < 0.7)
u = np.where(ring | bar, 100.0, 0.0)

stride = -(-n // 240)
frames = {}
for step in range(steps + 1):
    if step in (0, steps // 16, steps // 4, steps):
        # A small array is whole on every rank, so matplotlib can draw it.
        frames[step] = np.empty(u[::stride, ::stride].shape)
        frames[step][...] = u[::stride, ::stride]
        print(f"step {step:5}: mean {u.mean():.6f}, peak {u.max():.6f}")
    if step < steps:
        u[1:-1, 1:-1] += 0.2 * (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        )

if len(sys.argv) > 3:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, len(frames), figsize=(10, 2.55), layout="constrained")
    for panel, (step, frame) in zip(panels, frames.items()):
        image = panel.imshow(frame, "inferno", vmin=0, vmax=100, origin="lower")
        panel.set(title=f"step {step}", xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="temperature (°C)", pad=0.015, shrink=0.95)
    figure.savefig(sys.argv[3], dpi=90)
