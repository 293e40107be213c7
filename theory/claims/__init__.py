"""The claims, by topic. Every `Claim` that one of these modules holds is in the catalogue, in this order."""

from . import (
    error_bounds,
    exploration,
    generalisation,
    operators,
    optimism,
    planning,
    policy_iteration,
    propagation,
    q_learning,
    sarsa,
    short_cuts,
    step_sizes,
    td,
)

TOPICS = (
    operators,
    planning,
    policy_iteration,
    short_cuts,
    error_bounds,
    td,
    step_sizes,
    q_learning,
    sarsa,
    exploration,
    optimism,
    propagation,
    generalisation,
)
