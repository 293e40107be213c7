import numpy as np
def value_iteration(P, cost, alpha=0.95, tol=1e-6):
    J = np.zeros(P.shape[1])
    while True:
        J_new = np.min(cost + alpha * np.einsum("ast,t->sa", P, J), axis=1)
        if np.max(np.abs(J_new - J)) < tol:
            return J_new, np.argmin(cost + alpha * np.einsum("ast,t->sa", P, J), axis=1)
        J = J_new
