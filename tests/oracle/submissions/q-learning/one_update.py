def q_learning_update(Q, state, action, reward, next_state, done, alpha, gamma):
    future = 0.0 if done else Q[next_state].max()
    return Q[state, action] + alpha * (reward + gamma * future - Q[state, action])
