"""The claims, by topic. Every `Claim` that one of these modules holds is in the catalogue, in this order."""

from . import (
    exploration,
    generalisation,
    operators,
    optimism,
    planning,
    policy_iteration,
    propagation,
    q_learning,
    sarsa,
    step_sizes,
    td,
)

TOPICS = (
    operators,
    planning,
    policy_iteration,
    td,
    step_sizes,
    q_learning,
    sarsa,
    exploration,
    optimism,
    propagation,
    generalisation,
)
