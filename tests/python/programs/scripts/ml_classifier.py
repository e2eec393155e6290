"""A small neural network by hand against scikit-learn's baselines."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

rng = np.random.default_rng(0)
n, d, k = 5000, 24, 3
y = rng.integers(k, size=n)
X = rng.normal(size=(k, d))[y] * 0.5 + rng.normal(size=(n, d))
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
clf = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
print("logistic regression:", accuracy_score(y_test, clf.predict(X_test)))
print("PCA:", PCA(3, svd_solver="full").fit(X).explained_variance_ratio_)


def softmax(z):
    e = np.exp(z - z.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


class MLP:
    def __init__(self, *sizes):
        self.W = [rng.standard_normal(s) * np.sqrt(2 / s[0]) for s in zip(sizes, sizes[1:])]
        self.b = [np.zeros(s) for s in sizes[1:]]

    def __call__(self, x):
        self.h = np.maximum(0, x @ self.W[0] + self.b[0])
        return softmax(self.h @ self.W[1] + self.b[1])

    def step(self, x, target, lr=0.5):
        p = self(x)
        loss = -np.log(p[np.arange(len(x)), target]).mean()
        g = (p - np.eye(k)[target]) / len(x)
        gh = g @ self.W[1].T
        gh[self.h <= 0] = 0
        for param, grad in zip(self.W + self.b, [x.T @ gh, self.h.T @ g, gh.sum(0), g.sum(0)]):
            param -= lr * grad
        return loss


net = MLP(d, 32, k)
Xn = (X - X.mean(0)) / X.std(0, ddof=1)
for epoch in range(6):
    order = rng.permutation(n)
    losses = [net.step(Xn[batch], y[batch]) for batch in np.array_split(order, 1 + epoch % 2)]
    print(f"epoch {epoch}  loss {np.mean(losses):.6f}")
print(confusion_matrix(y, net(Xn).argmax(1)))
np.savez("weights.npz", *net.W)
