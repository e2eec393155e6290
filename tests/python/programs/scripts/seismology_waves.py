"""2-D acoustic finite differences with a sponge, then STA/LTA picks."""

import numpy as np
from scipy import signal

nz, nx = 240, 320
dx, dt, nt = 10.0, 1.5e-3, 90
f0 = 30.0

vp = np.ones((nz, nx)) * 2500.0
vp[nz // 2 :, :] = 3400.0
vp[100:110, 150:170] *= 0.8
print("CFL =", vp.max() * dt / dx)

taper = np.exp(-((0.015 * np.arange(20, 0, -1)) ** 2))
sponge = np.ones_like(vp)
sponge[:20] *= taper[:, None]
sponge[-20:] *= taper[::-1, None]
sponge[:, :20] *= taper
sponge[:, -20:] *= taper[::-1]

t = np.arange(nt) * dt
arg = (np.pi * f0 * (t - 1 / f0)) ** 2
ricker = (1 - 2 * arg) * np.exp(-arg)
isz, isx = 115, 160
rec_x = np.arange(148, 173, 4)
seis = np.zeros((nt, len(rec_x)))

p, pold, lap = (np.zeros((nz, nx)) for _ in range(3))
c2 = (vp * dt / dx) ** 2
for it in range(nt):
    lap[1:-1, 1:-1] = p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1]
    pnew = 2 * p - pold + c2 * lap
    pnew[isz, isx] += ricker[it]
    pold, p = p * sponge, pnew * sponge
    seis[it] = p[108, rec_x]
    if it % 30 == 29:
        print("step {:4d}  max |p| = {:.6e}".format(it, np.abs(p).max()))

sos = signal.butter(4, [5, 80], "bandpass", fs=1 / dt, output="sos")
envelope = np.abs(signal.hilbert(signal.sosfiltfilt(sos, seis, axis=0), axis=0))
print("picks (s):", t[np.argmax(envelope > 0.5 * envelope.max(axis=0), axis=0)])

day = np.random.RandomState(7).standard_normal(100_000)
day[60_000:60_500] *= 8
csum = np.cumsum(day**2)
sta = (csum[1000:] - csum[950:-50]) / 50
lta = (csum[1000:] - csum[:-1000]) / 1000
print("trigger on at sample", np.where(sta / lta > 4)[0][0] + 1000)
p.astype("<f4").tofile("snapshot.bin")
back = np.fromfile("snapshot.bin", dtype="<f4").reshape(nz, nx)
print("snapshot ok:", np.allclose(back, p, atol=1e-6))
