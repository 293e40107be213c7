import numpy as np
def policy_improvement(Q):
    policy = np.zeros_like(Q)
    policy[np.arange(len(Q)), Q.argmax(axis=1)] = 1
    return policy
