import matplotlib

matplotlib.use("Agg")
import numpy as np
import scipy.signal as sig
import scipy.sparse as sp
from matplotlib import pyplot as plt

# ---- leaky integrate-and-fire network ----
rs = np.random.RandomState(11)
N, K = 70000, 3
pre = rs.randint(0, N, N * K)
post = np.repeat(np.arange(N), K)
W = sp.csr_matrix((np.where(pre < 0.8 * N, 0.5, -2.0), (post, pre)), shape=(N, N))
v = rs.uniform(-65, -50, N)
drive = 18 + 2 * rs.randn(N)
refractory = np.zeros(N, int)
spike_t, spike_i = [], []
for step in range(25):
    fired = v >= -50
    idx = fired.nonzero()[0]
    spike_i.append(idx)
    spike_t.extend([step] * len(idx))
    v[fired] = -65
    refractory[idx] = 3
    active = refractory == 0
    v[active] += (-65 - v[active] + drive[active]) / 10
    v += W @ fired.astype(float)
    refractory = np.maximum(refractory - 1, 0)
spike_i = np.concatenate(spike_i)
spike_t = np.asarray(spike_t)
print("spikes:", spike_i.size, " silent cells:", len(np.setdiff1d(np.arange(N), spike_i)))
print("PSTH", np.bincount(spike_t))

# ---- extracellular trace ----
fs = 20000
t = np.arange(0, 5, 1 / fs)
trace = 20 * np.sin(2 * np.pi * 8 * t) + rs.normal(0, 4, t.shape)
for onset in range(1500, len(t) - 100, 4100):
    trace[onset : onset + 20] -= 60 * np.hanning(20)
b, a = sig.butter(2, 300, "high", fs=fs)
hp = sig.filtfilt(b, a, trace)
thr = 5 * np.median(np.abs(hp)) / 0.6745
peaks, _ = sig.find_peaks(-hp, height=thr, distance=40)
waveforms = np.stack([trace[p - 10 : p + 10] for p in peaks])
print(len(peaks), "units; mean waveform", waveforms.mean(0).round(2))
f, pxx = sig.welch(trace, fs, nperseg=8192)
print("LFP peak %.2f Hz" % f[pxx.argmax()])
plt.figure(figsize=(3, 1.5))
plt.plot(t, trace, lw=0.3)
plt.plot(t[peaks], trace[peaks], "r.")
plt.savefig("trace.png", dpi=40)
plt.close()
