"""An update rule of your own: bellcheck run examples/own_rule.py::cautious cliff"""


def cautious(estimate, reward, discount, next_values, next_action, alpha):
    """Q-learning that expects the worst action to be taken one time in twenty."""
    next_value = 0.95 * max(next_values) + 0.05 * min(next_values)
    return estimate + alpha * (reward + discount * next_value - estimate)
