import numpy as np


def iteracion_de_valor(entorno, factor=0.95, margen=1e-6):
    tabla = np.zeros(entorno.observation_space.n)
    while True:
        anterior = tabla.copy()
        for e in range(entorno.observation_space.n):
            tabla[e] = max(
                sum(p * (r + (0 if fin else factor * anterior[sig])) for p, sig, r, fin in entorno.unwrapped.P[e][a])
                for a in range(entorno.action_space.n)
            )
        if np.max(np.abs(tabla - anterior)) < margen:
            return tabla
