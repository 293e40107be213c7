import gym
import numpy as np


def one_step(env, state, V, discount_factor):
    A = np.zeros(env.nA)
    for a in range(env.nA):
        for prob, next_state, reward, done in env.P[state][a]:
            A[a] += prob * (reward + discount_factor * V[next_state])
    return A


def value_iteration(env, theta=0.0001, discount_factor=1.0):
    V = np.zeros(env.nS)
    while True:
        delta = 0
        for s in range(env.nS):
            best_action_value = np.max(one_step(env, s, V, discount_factor))
            delta = max(delta, np.abs(best_action_value - V[s]))
            V[s] = best_action_value
        if delta < theta:
            break
    policy = np.zeros([env.nS, env.nA])
    for s in range(env.nS):
        policy[s, np.argmax(one_step(env, s, V, discount_factor))] = 1.0
    return policy


def evaluate_policy(env, policy, episodes=100):
    wins = 0
    for _ in range(episodes):
        state, done = env.reset(), False
        while not done:
            state, reward, done, _ = env.step(np.argmax(policy[state]))
        wins += reward
    return wins / episodes


env = gym.make("FrozenLake-v0")
print(evaluate_policy(env, value_iteration(env, discount_factor=0.99)))
