#!/usr/bin/env python
# toy association study + k-mer counts
from collections import Counter

import numpy as np
import pandas as pd
from scipy import stats

rng = np.random.default_rng(2001)
n_ind, n_snp = 200, 800
maf = rng.beta(2, 5, n_snp).clip(0.02, 0.5)
G = rng.binomial(2, maf, size=(n_ind, n_snp)).astype(np.int8)
G[rng.random(G.shape) < 0.01] = -1
print(G)
print("missing calls:", np.count_nonzero(G == -1), "bytes:", G.nbytes)

dosage = G.astype(float)
dosage[G < 0] = np.nan
freq = np.nanmean(dosage, axis=0) / 2
rows, cols = np.where(np.isnan(dosage))
dosage[rows, cols] = np.take(2 * freq, cols)
keep = freq > 0.05
Z = stats.zscore(dosage[:, keep])
causal = rng.choice(Z.shape[1], 4, replace=False)
y = Z[:, causal] @ [0.9, -0.7, 0.6, 0.5] + rng.standard_normal(n_ind)
kinship = Z @ Z.T / Z.shape[1]
print("top eigenvalues", np.linalg.eigvalsh(kinship)[::-1][:3])
r = Z.T.dot(y - y.mean()) / n_ind / y.std()
pval = 2 * stats.t.sf(np.abs(r) * np.sqrt((n_ind - 2) / (1 - r**2)), n_ind - 2)
hits = pd.DataFrame(
    {"snp": np.char.add("rs", np.nonzero(keep)[0].astype(str)), "r": r, "logp": -np.log10(pval)}
)
print(hits.nlargest(5, "logp").to_string(index=False))
ld = np.corrcoef(Z[:, :300], rowvar=False) ** 2
print("max LD", np.triu(ld, 1).max())

genome = rng.choice(list("ACGT"), size=100_000, p=[0.3, 0.2, 0.2, 0.3])
print("".join(genome[:40]))
gc = np.isin(genome, ["G", "C"])
print("GC by window", gc.reshape(10, -1).mean(1))
letters, code = np.unique(genome, return_inverse=True)
kmers = np.lib.stride_tricks.sliding_window_view(code, 4) @ 4 ** np.arange(4)
spectrum = np.bincount(kmers, minlength=256)
print("commonest 4-mers", np.argsort(-spectrum, kind="stable")[:5])
print(sorted(Counter(genome[:500].tolist()).items()))
np.savetxt("genotypes.tsv", G, fmt="%d", delimiter="\t")
