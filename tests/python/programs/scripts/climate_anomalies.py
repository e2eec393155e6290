# Monthly temperature anomalies, trends and the leading EOF
import numpy as np
import pandas as pd
import xarray as xr

np.random.seed(1850)
time = pd.date_range("2000-01-01", periods=120, freq="MS")
lat = np.linspace(-85, 85, 24)
lon = np.arange(0, 360, 10.0)
years = np.arange(len(time)) / 12

season = np.cos(2 * np.pi * years)[:, None, None] * np.sin(np.deg2rad(lat))[None, :, None]
pattern = np.outer(np.exp(-((lat / 20) ** 2)), np.sin(np.deg2rad(lon)))
tas = 288 - 30 * np.sin(np.deg2rad(lat))[:, np.newaxis] ** 2 - 10 * season
tas = tas + 0.5 * np.random.randn(len(time), lat.size, lon.size)
tas += 0.03 * years.reshape(-1, 1, 1)
tas += np.einsum("t,yx->tyx", 2 * np.sin(2 * np.pi * years / 3.7), pattern)

da = xr.DataArray(
    tas, coords={"time": time, "lat": lat, "lon": lon}, dims=("time", "lat", "lon"), name="tas"
)
clim = da.groupby("time.month").mean("time")
anom = da.groupby("time.month") - clim
weights = np.cos(np.deg2rad(da.lat))
gmst = anom.weighted(weights).mean(("lat", "lon"))
print(gmst.resample(time="YS").mean().to_series().round(4))

# the same by hand, as a check
by_month = tas.reshape(10, 12, *tas.shape[1:])
anom_np = (by_month - by_month.mean(axis=0)).reshape(tas.shape)
np.testing.assert_allclose(anom_np, anom.values, atol=1e-9)
zonal = np.average(anom_np.mean(axis=2), axis=1, weights=weights.values)
print("agree:", np.allclose(zonal, gmst))

X = anom_np.reshape(len(time), -1)
slope, intercept = np.polyfit(years, X, 1)
trend = slope.reshape(lat.size, lon.size) * 10
print("trend, K/decade: %.4f (%.4f to %.4f)" % (trend.mean(), trend.min(), trend.max()))
s = np.linalg.svd(X - X.mean(0), compute_uv=False)
print("explained variance", np.round(s[:3] ** 2 / np.sum(s**2), 5))
hot = (anom_np > np.quantile(anom_np, 0.9, axis=0)).sum(axis=(1, 2))
print("hottest month", time[hot.argmax()].strftime("%Y-%m"))
print(tas)
np.savez_compressed("trend.npz", trend=trend, lat=lat, lon=lon, first_year=tas[:12])
