import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
from scipy import signal
from scipy.fft import dct
from scipy.io import wavfile

SR = 16000
t = np.arange(6 * SR) / SR
noise = np.random.default_rng(440).standard_normal(t.size, dtype=np.float32)
pitch = np.interp(t, [0, 3, 6], [120, 220, 150])
phase = 2 * np.pi * np.cumsum(pitch) / SR
voice = np.sum([np.sin(h * phase) / h for h in range(1, 5)], axis=0)
voice *= np.tile(np.hanning(SR), 6)
audio = signal.lfilter([1], [1, -0.6], voice) + 0.01 * noise
audio /= np.max(np.abs(audio))

pcm = (audio * 32000).round().astype(np.int16)
wavfile.write("vowel.wav", SR, pcm)
raw = pcm.tobytes()
x = np.frombuffer(raw, dtype=np.int16) / 32768.0
print(len(raw), "bytes,", len(x) / SR, "s, rms %.2f dBFS" % (20 * np.log10(x.std())))

x = np.append(x[0], x[1:] - 0.97 * x[:-1])
win, hop = 512, 256
nframes = 1 + (len(x) - win) // hop
frames = np.lib.stride_tricks.as_strided(x, (nframes, win), (hop * x.strides[0], x.strides[0]))
power = np.abs(np.fft.rfft(frames * np.hamming(win))) ** 2
mel = 700 * (10 ** (np.linspace(0, 2840, 22) / 2595) - 1)
freqs = np.fft.rfftfreq(win, 1 / SR)
bank = np.zeros((20, len(freqs)))
for m in range(20):
    bank[m] = np.interp(freqs, mel[m : m + 3], [0, 1, 0])
mfcc = dct(np.log(power @ bank.T + 1e-10), norm="ortho")[:, :6]
print("mean MFCC", mfcc.mean(axis=0))
print("zero crossings", np.sum(np.signbit(audio[1:]) != np.signbit(audio[:-1])))

inst = np.diff(np.unwrap(np.angle(signal.hilbert(audio)))) * SR / (2 * np.pi)
print("median pitch per second", [round(float(np.median(c)), 2) for c in np.array_split(inst, 6)])
echo = np.concatenate([np.zeros(321), audio])[: len(audio)]
lags = signal.correlation_lags(len(echo), len(audio))
print("echo delay", lags[signal.correlate(echo, audio).argmax()])
plt.figure(figsize=(2, 1.5))
plt.specgram(audio, NFFT=512, Fs=SR)
plt.savefig("spectrogram.png", dpi=40)
plt.close()
