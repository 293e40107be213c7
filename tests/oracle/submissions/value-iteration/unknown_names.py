import numpy as np


def oplossen(kansen, winst, korting, drempel):
    n, m = winst.shape
    w = np.zeros(n)
    while True:
        oud = w
        w = np.array([max(winst[i, j] + korting * np.dot(kansen[i, j], oud) for j in range(m)) for i in range(n)])
        if np.abs(w - oud).max() < drempel:
            return w
