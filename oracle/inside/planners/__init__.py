"""Finds planners, calls them on a model and reads back their tables. The judging is done by `oracle.planners`."""

RETURNED, KEPT, LOCAL = range(3)  # how plainly a table is the result
SUM_SLACK = 0.011  # people write a third as 0.33
