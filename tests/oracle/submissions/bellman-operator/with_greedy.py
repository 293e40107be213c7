import numpy as np
def apply_bellman(values, transition_probs, rewards, discount):
    q = np.einsum("ijk,ijk->ij", transition_probs, rewards + discount * values[None, None, :])
    return q.max(axis=1), q.argmax(axis=1)
