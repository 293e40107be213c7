"""Finds planners, calls them on a model and reads back their tables. The judging is done by `oracle.planners`."""
