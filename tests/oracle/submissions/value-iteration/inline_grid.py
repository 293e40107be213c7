import numpy as np

GAMMA = 0.9
grid = ["...G", ".#.X", "...."]
prize = {"G": 1, "X": -1}
directions = [(-1, 0), (0, 1), (1, 0), (0, -1)]
V = np.zeros((3, 4))

while True:
    delta = 0
    for i in range(3):
        for j in range(4):
            if grid[i][j] != ".":
                continue
            best = -np.inf
            for a in range(4):
                total = 0
                for turn, prob in ((0, 0.8), (1, 0.1), (3, 0.1)):
                    di, dj = directions[(a + turn) % 4]
                    ni, nj = i + di, j + dj
                    if not (0 <= ni < 3 and 0 <= nj < 4) or grid[ni][nj] == "#":
                        ni, nj = i, j
                    total += prob * (prize.get(grid[ni][nj], -0.04) + GAMMA * V[ni, nj])
                best = max(best, total)
            delta = max(delta, abs(best - V[i, j]))
            V[i, j] = best
    if delta < 1e-6:
        break
print(V)
