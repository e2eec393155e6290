"""Mixed layer depth and transport from a gridded hydrography, saved as HDF5."""

import warnings

import h5py
import numpy as np

rng = np.random.default_rng(35)
depth = np.concatenate(([0], np.cumsum(np.linspace(5, 150, 23))))
lat, lon = np.linspace(20, 50, 60), np.linspace(-70, -10, 80)
Z, LAT, LON = np.meshgrid(depth, lat, lon, indexing="ij")
floor = 2500 * np.sin(np.pi * (lon + 70.5) / 61) * np.ones((lat.size, 1)) - 200

temp = 4 + (22 - 0.4 * (LAT - 20)) * np.exp(-Z / 500) + 0.02 * rng.standard_normal(Z.shape)
salt = 35 + 0.8 * np.exp(-Z / 300) * np.cos(np.radians(3 * LON))
land = Z > floor
temp[land] = np.nan
np.putmask(salt, land, np.nan)


def density(t, s):
    t, s = np.broadcast_arrays(np.atleast_1d(t), s)
    return 1027 * (1 - 2e-4 * (t - 10) + 7.6e-4 * (s - 35))


rho = density(temp, salt)
print("reference density", density(10.0, 35.0))
with warnings.catch_warnings():
    warnings.simplefilter("ignore", RuntimeWarning)
    profile = np.nanmean(temp, axis=(1, 2))
    spread = np.nanstd(temp.reshape(len(depth), -1), axis=1)
    n2 = 9.81 / 1027 * np.gradient(rho, depth, axis=0)
    print("median N^2 %.4e" % np.nanmedian(n2))
for z, t, s in list(zip(depth, profile, spread))[::6]:
    print(f"{z:7.1f} m {t:7.3f} {s:6.3f}")
mld = depth[np.argmax(rho - rho[0] > 0.125, axis=0)]
print("mean MLD", mld[~land[0]].mean())

f = 2 * 7.292e-5 * np.sin(np.deg2rad(LAT))
shear = -9.81 / (1027 * f) * np.diff(rho, axis=2, append=np.nan) / 7e4
dz = np.gradient(depth)[:, None, None]
v = np.nancumsum((shear * dz)[::-1], axis=0)[::-1]
print("transport, Sv", np.nansum(v * dz * 7e4, axis=(0, 2))[::15] / 1e6)
tm = np.ma.masked_invalid(temp)
print("volume mean T", np.ma.average(tm, weights=np.broadcast_to(dz, tm.shape)))

with h5py.File("section.h5", "w") as h5:
    h5.create_dataset("temp", data=temp, compression="gzip", compression_opts=1)
    h5["v"] = v
    h5.create_dataset("rho", rho.shape, "f4")[...] = rho
    h5.attrs["max_depth"] = Z.max()
with h5py.File("section.h5") as h5:
    again = np.array(h5["temp"])
print("round trip", np.array_equal(again, temp, equal_nan=True), np.nan_to_num(again).sum())
