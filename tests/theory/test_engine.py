"""The machinery that runs claims, on small claims of its own."""

import math
import random
from fractions import Fraction

import hypothesis
import numpy as np
import pytest
import sympy as sp
from bellcheck.algorithms import InputError, bellman, rules
from bellcheck.theory import Claim, verify
from bellcheck.theory.case import Case, Risk, Undecided, Violation, at_most, equal, identical, plausible, require
from bellcheck.theory.engine import CASES, MANY, Options, check_claims, drop_hypothesis
from hypothesis import strategies as st


@pytest.fixture
def claim():
    return Claim("small", "Test", "Numbers are small.", {"bounded": "x ≤ 9."}, "By assumption.")


def check_claim(claim, options):
    return check_claims([claim], options)[0]


def add_property(claim):
    @claim.for_all("exact")
    def small(case):
        x = case.draw("x", st.integers(-(10**6), 9 if case.assumes("bounded") else 10**6))
        at_most("x", x, "9", 9)


def test_dropping_a_hypothesis_gives_the_smallest_counterexample(claim):
    add_property(claim)
    claim.fails_without("bounded", "Large.", {"x": 1000})
    assert check_claim(claim, Options()).witnesses[0].shown == "x = 1000 exceeds 9"
    assert drop_hypothesis(claim, "bounded", Options()).counterexample.values == {"x": "10"}


def test_a_witness_that_shows_nothing_is_a_violation(claim):
    add_property(claim)
    claim.fails_without("bounded", "Not large.", {"x": 3})
    result = check_claim(claim, Options())
    assert (result.status, result.counterexample.message) == ("violated", "the witness for `bounded` shows no failure")


def test_a_witness_that_crashes_shows_nothing(claim):
    add_property(claim)
    claim.fails_without("bounded", "Not a number.", {"x": None})
    assert check_claim(claim, Options()).status == "violated"


def test_a_limit_is_shown_by_its_witness():
    (result,) = verify("q-learning-converges", drop="steps-diverge")
    assert result.status == "violated"
    assert "501/1001" in result.counterexample.message
    assert "no search" in result.notes[0]


def test_thorough_runs_at_least_twenty_times_the_cases(claim):
    add_property(claim)
    seeds = []
    claim.symbolic(lambda case: None)
    claim.in_runs("pathwise")(lambda case: seeds.append(case.seed))
    usual, thorough = (check_claim(claim, Options(thorough=flag)).cases for flag in (False, True))
    assert thorough >= 20 * usual
    assert len(set(seeds)) >= 20


def test_the_users_hypothesis_profile_changes_nothing(claim):
    add_property(claim)
    before = hypothesis.settings.get_current_profile_name()
    hypothesis.settings.register_profile("idle", max_examples=1, phases=[], derandomize=True)
    hypothesis.settings.load_profile("idle")
    try:
        assert check_claim(claim, Options()).cases == CASES
    finally:
        hypothesis.settings.load_profile(before)


def test_the_seed_decides_the_cases(claim):
    drawn = []
    claim.for_all("exact")(lambda case: drawn.append(case.draw("x", st.tuples(*[st.integers(0, 50)] * 3))))
    for seed in (1, 1, 2):
        check_claim(claim, Options(seed))
    assert drawn[:CASES] == drawn[CASES : 2 * CASES] != drawn[2 * CASES :]


def test_many_claims_get_the_results_that_each_gets_alone(claim):
    add_property(claim)
    claim.in_runs("statistical")(lambda case: case.remarks.append(f"{case.seed} {case.false_alarm()}"))
    options, reports = Options(false_alarm=0.5), []
    results = check_claims([claim] * MANY, options, lambda done, total: reports.append(done / total))
    assert results == [check_claim(claim, options)] * MANY
    assert reports == sorted(reports) and reports[-1] == 1


def test_the_false_alarm_budget_cannot_be_overspent():
    risk = Risk(1e-6)
    total = math.fsum(risk.take() for _ in range(10_000))
    assert total == pytest.approx(risk.spent, rel=1e-12)
    assert total < 1e-6


@pytest.mark.parametrize("add", [lambda claim: claim.for_all("exact"), lambda claim: claim.in_runs("pathwise")])
def test_only_a_statistical_check_can_risk_a_false_alarm(claim, add):
    add(claim)(lambda case: case.false_alarm())
    assert "only a check added with" in check_claim(claim, Options(false_alarm=1)).counterexample.message


def test_the_binomial_test_keeps_its_level():
    def rejected(count):
        try:
            plausible(Case(risk=Risk(0.1)), "heads", count, 40, 0.3)
        except Violation:
            return True
        return False

    level = sum(math.comb(40, k) * 0.3**k * 0.7 ** (40 - k) for k in range(41) if rejected(k))
    assert 0.02 < level <= 0.05
    assert rejected(0) and rejected(40)


def test_fractions_get_no_slack_and_nan_never_passes():
    equal("x", 0.1 + 0.2, "y", Fraction(3, 10))
    for compare, value in ((equal, Fraction(1, 10**30)), (at_most, Fraction(1, 10**30)), (at_most, math.nan)):
        with pytest.raises(Violation):
            compare("x", value, "0", 0)


def test_an_identity_that_sympy_cannot_prove_is_not_refuted():
    x, y = sp.symbols("x y", real=True)
    with pytest.raises(Undecided):
        identical("the maximum", sp.floor(x) + sp.floor(x + sp.S.Half), sp.floor(2 * x))
    with pytest.raises(Violation):
        identical("the maximum", sp.Max(x, y), x)


def test_an_inconclusive_check_does_not_hide_a_violation(claim):
    @claim.computed
    def undecided(case):
        raise Undecided("too wide")

    assert check_claim(claim, Options()).status == "inconclusive"
    claim.computed(lambda case: require(False, "wrong"))
    assert check_claim(claim, Options()).status == "violated"


SOME = ["bellman-optimality-contraction", "q-update-identity", "q-learning-converges", "greedy-sarsa-same-run"]


def statuses(**own):
    return [result.status for result in verify(SOME, shrink=False, **own)]


def test_a_correct_rule_in_floats_holds_and_other_claims_do_not_apply():
    def in_floats(q, r, g, row, a, alpha):
        return (1.0 - alpha) * q + alpha * (r + g * np.log(np.exp(row.max())))

    assert statuses(rule=lambda q, r, g, row, a, alpha: (1.0 - alpha) * q + alpha * (r + g * max(row))) == [
        "not-applicable",
        *["holds"] * 3,
    ]
    (result,) = verify("q-update-identity", rule=in_floats)
    assert (result.status, result.methods) == ("holds", ["exact", "pathwise"])
    assert "can't take symbols" in result.notes[0]


def test_a_rule_that_converges_at_its_own_rate_is_not_said_to_diverge():
    def half_step(q, r, g, row, a, alpha):
        return rules.q_learning(q, r, g, row, a, alpha / 2)

    assert statuses(rule=half_step)[1:3] == ["violated", "inconclusive"]


def test_a_soft_operator_contracts_but_has_another_fixed_point():
    def mellowmax(mdp, q):
        return bellman.q_from_v(mdp, np.log(np.exp(q).mean(axis=1)))

    names = ["bellman-optimality-contraction", "bellman-monotone-and-shift", "optimal-fixed-point-unique"]
    assert [result.status for result in verify(names, operator=mellowmax, shrink=False)] == [
        "holds",
        "holds",
        "violated",
    ]


def test_an_operator_may_write_to_its_argument():
    def in_place(mdp, q):
        q[:] = bellman.optimality_q(mdp, q)
        return q

    assert verify("residual-bounds-error", operator=in_place)[0].status == "holds"


def test_a_fault_is_shrunk_to_a_case_of_two_pairs():
    (result,) = verify("q-update-identity", rule=lambda q, r, g, row, a, alpha: q + alpha * (r + g * min(row) - q))
    assert result.counterexample.values["MDP"] == "γ = 1/2\ns=0 a=0 → s′=0 r=0\ns=0 a=1 → s′=0 r=0"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda q, r, g, row, a, alpha: None, "must return the new estimate"),
        (lambda q, r, g, row, a, alpha: row, "must return the new estimate"),
        (lambda q, r, g, row, a, alpha: math.nan, "returned nan"),
        (lambda q, r, g, row, a, alpha: row[99], "IndexError"),
    ],
)
def test_a_broken_rule_is_named(rule, message):
    assert message in verify("q-iterates-bounded", rule=rule, shrink=False)[0].counterexample.message


def test_a_rule_that_is_not_a_function_of_its_arguments_is_refused():
    calls = iter(range(10**9))
    with pytest.raises(InputError, match="different results on the same input"):
        verify("q-iterates-bounded", rule=lambda q, r, g, row, a, alpha: q if next(calls) else 10**9)


def test_verify_leaves_the_random_state_alone():
    state = random.getstate()
    verify("greedy-sarsa-same-update")
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ids": "q-learning-converge"}, "Did you mean q-learning-converges"),
        ({"drop": "discount"}, "name the claim"),
        ({"ids": "q-update-identity", "drop": "discount"}, "it has terminal-rule"),
        ({"ids": "q-update-identity", "drop": "terminal-rule", "rule": rules.sarsa}, "built-in code only"),
        ({"rule": lambda q: q}, r"must take \(estimate, reward, discount, next_values, next_action, alpha\)"),
        ({"operator": rules.sarsa}, r"must take \(mdp, q\)"),
        ({"rule": rules.sarsa, "rule_as": "dyna"}, "can stand in for q-learning, sarsa, td0"),
        ({"rule_as": "sarsa"}, "give the rule"),
    ],
)
def test_bad_calls_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        verify(**arguments)
