def get_action_value(mdp, state_values, state, action, gamma):
    return sum(p * (mdp.get_reward(state, action, s2) + gamma * state_values[s2]) for s2, p in mdp.get_next_states(state, action).items())
def get_new_state_value(mdp, state_values, state, gamma):
    if mdp.is_terminal(state):
        return 0
    return max(get_action_value(mdp, state_values, state, a, gamma) for a in mdp.get_possible_actions(state))
def value_iteration(mdp, state_values=None, gamma=0.9, num_iter=1000, min_difference=1e-5):
    state_values = state_values or {s: 0 for s in mdp.get_all_states()}
    for i in range(num_iter):
        new_state_values = {s: get_new_state_value(mdp, state_values, s, gamma) for s in mdp.get_all_states()}
        diff = max(abs(new_state_values[s] - state_values[s]) for s in mdp.get_all_states())
        state_values = new_state_values
        if diff < min_difference:
            break
    return state_values
