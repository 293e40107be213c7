from fractions import Fraction
from random import Random

import pytest
from bellcheck.algorithms import InputError, bellman, solve
from bellcheck.theory.display import show
from bellcheck.theory.strategies import mdps, policies, q_tables, trajectories, v_tables
from hypothesis import find, given, settings
from hypothesis import strategies as st

FEW = settings(max_examples=40, deadline=None, derandomize=True)


def smallest(strategy, condition):
    return find(
        strategy, condition, random=Random(0), settings=settings(max_examples=500, deadline=None, database=None)
    )


@FEW
@given(mdps(ragged=True), st.booleans(), st.data())
def test_tables_policies_and_trajectories_fit_their_mdp(mdp, floats, data):
    mdp = mdp.as_float() if floats else mdp
    q, v, policy = data.draw(q_tables(mdp)), data.draw(v_tables(mdp)), data.draw(policies(mdp))
    assert q.dtype == v.dtype == mdp.reward.dtype
    assert not q[~mdp.available].any() and not v[mdp.terminal].any() and not policy[~mdp.available].any()
    assert bellman.policy_q(mdp, policy, q).shape == mdp.shape
    steps = data.draw(trajectories(mdp))
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        possible = [outcome[1:] for outcome in mdp.outcomes(step.state, step.action)]
        assert (step.next_state, step.reward, step.terminated) in possible
        assert not following or step.terminated or following[:2] == (step.next_state, step.next_action)


@FEW
@given(mdps(max_states=4, max_outcomes=1, terminating=False, self_loops=False, communicating=True))
def test_options_are_honoured(mdp):
    assert mdp.exact and mdp.most_outcomes == 1 and mdp.reachable.all()
    assert not mdp.terminated.any() and (mdp.source != mdp.next_state).all()


def test_an_mdp_shrinks_to_one_line():
    assert show(smallest(mdps(), lambda mdp: solve(mdp).values.max() > 0)) == "γ = 1/2\ns=0 a=0 → s′=0 r=1"


@pytest.mark.parametrize(
    "awkward",
    [
        lambda mdp: mdp.terminal.any(),
        lambda mdp: solve(mdp).optimal.sum(axis=1).max() > 1 and mdp.reward.all(),
        lambda mdp: mdp.reward.max() < 0 and mdp.gamma > Fraction(1, 2),
        lambda mdp: any(len({o.next_state for o in mdp.outcomes(0, a)}) < len(mdp.outcomes(0, a)) for a in [0]),
    ],
    ids=["terminal state", "tie", "only costs", "repeated successor"],
)
def test_awkward_mdps_are_drawn(awkward):
    assert awkward(smallest(mdps(max_states=2, max_actions=2, ragged=True), awkward))


@pytest.mark.parametrize("options", [{"max_states": 0}, {"min_actions": 4}, {"communicating": True, "ragged": True}])
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError):
        smallest(mdps(**options), bool)
