import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
from scipy import fft, ndimage

SIZE = 272


def phantom(n):
    y, x = np.ogrid[-1 : 1 : n * 1j, -1 : 1 : n * 1j]
    img = np.zeros((n, n))
    for value, a, b, x0, y0 in [
        (1, 0.7, 0.9, 0, 0),
        (-0.6, 0.62, 0.82, 0, 0),
        (0.4, 0.1, 0.25, 0.25, 0.1),
    ]:
        img[((x - x0) / a) ** 2 + ((y - y0) / b) ** 2 <= 1] += value
    return img


def to_uint8(img):
    if not isinstance(img, np.ndarray):
        raise TypeError("expected an array")
    if np.issubdtype(img.dtype, np.floating):
        img = np.uint8(np.clip(img, 0, 1) * 254.3)
    return img


def otsu(img):
    hist = np.bincount(img.ravel(), minlength=256) / img.size
    w, mu = hist.cumsum(), (hist * np.arange(256)).cumsum()
    with np.errstate(divide="ignore", invalid="ignore"):
        between = (mu[-1] * w - mu) ** 2 / (w * (1 - w))
    return int(np.nanargmax(between[:250]))


truth = phantom(SIZE)
angles = np.linspace(0, 180, 16, endpoint=False)
sino = np.array([ndimage.rotate(truth, a, reshape=False, order=1).sum(axis=0) for a in angles])
filtered = fft.irfft(fft.rfft(sino, axis=1) * fft.rfftfreq(SIZE), axis=1)
row, col = np.indices(truth.shape) - (SIZE - 1) / 2
recon = np.zeros_like(truth)
for proj, a in zip(filtered, np.radians(angles)):
    recon += np.interp(col * np.cos(a) + row * np.sin(a), col[0], proj, left=0, right=0)
recon *= np.pi / len(angles)
print("PSNR %.3f dB" % (-10 * np.log10(np.mean(np.square(recon - truth)))))

grey = to_uint8(recon)
level = otsu(grey)
print("Otsu level", level, grey.dtype, grey.shape)
rgb = np.dstack([grey] * 3)
rgb[grey > level] = (255, 0, 0)
print("channel means", rgb.mean(axis=(0, 1)))
thumb = grey.reshape(SIZE // 68, 68, SIZE // 68, 68).mean(axis=(1, 3))
print(np.rot90(thumb))
print("asymmetry", np.abs(recon - np.fliplr(recon)).mean())
plt.imsave("overlay.png", rgb)
