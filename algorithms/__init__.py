"""MDPs, Bellman operators, planners, update rules and the many-seed runner."""
