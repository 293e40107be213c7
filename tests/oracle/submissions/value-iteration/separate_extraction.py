import gymnasium as gym
import numpy as np

env = gym.make("FrozenLake-v1")


def value_iteration(env, gamma=0.9):
    value_table = np.zeros(env.observation_space.n)
    threshold = 1e-20
    for i in range(100000):
        updated_value_table = np.copy(value_table)
        for state in range(env.observation_space.n):
            Q_value = []
            for action in range(env.action_space.n):
                next_states_rewards = []
                for next_sr in env.unwrapped.P[state][action]:
                    trans_prob, next_state, reward_prob, _ = next_sr
                    next_states_rewards.append(trans_prob * (reward_prob + gamma * updated_value_table[next_state]))
                Q_value.append(np.sum(next_states_rewards))
            value_table[state] = max(Q_value)
        if np.sum(np.fabs(updated_value_table - value_table)) <= threshold:
            print("converged at iteration %d" % (i + 1))
            break
    return value_table


def extract_policy(value_table, gamma=0.9):
    policy = np.zeros(env.observation_space.n)
    for state in range(env.observation_space.n):
        Q_table = np.zeros(env.action_space.n)
        for action in range(env.action_space.n):
            for trans_prob, next_state, reward_prob, _ in env.unwrapped.P[state][action]:
                Q_table[action] += trans_prob * (reward_prob + gamma * value_table[next_state])
        policy[state] = np.argmax(Q_table)
    return policy


print(extract_policy(value_iteration(env)))
