"""The claims of tabular reinforcement learning, and the means to check them."""
