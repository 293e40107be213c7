import json
from pathlib import Path

import pytest
from bellcheck.algorithms import InputError
from bellcheck.cli.main import app
from bellcheck.oracle.faults import FAULTS
from bellcheck.theory import CLAIMS
from typer.testing import CliRunner

OWN = Path(__file__).parents[2] / "examples/own_rule.py"


def call(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def statuses(result):
    return {claim["id"]: claim["status"] for claim in json.loads(result.stdout)["claims"]}


@pytest.fixture
def rule(tmp_path):
    def write(body, parameters="q, r, g, row, a, alpha"):
        (tmp_path / "rule.py").write_text(f"print('loading')\ndef f({parameters}):\n    return {body}\n")
        return f"{tmp_path}/rule.py::f"

    return write


def test_json_has_the_fixed_keys_and_repeats():
    first, second = (call("verify", "step-sum-must-diverge", "--json", "--seed", 3) for _ in range(2))
    assert first.exit_code == 0 and first.stdout == second.stdout
    (claim,) = json.loads(first.stdout)["claims"]
    assert (claim["id"], claim["status"], claim["methods"]) == ("step-sum-must-diverge", "holds", ["symbolic", "exact"])
    assert claim["cases"] > 1
    assert "501/1001" in claim["witnesses"][1]["shown"]


def test_dropping_a_hypothesis_prints_the_smallest_case():
    result = call("verify", "bellman-optimality-contraction", "--drop", "discount")
    assert result.exit_code == 1
    assert "    MDP:\n      γ = 1\n      s=0 a=0 → s′=0 r=0\n    Q: [[0]]\n" in result.stdout


def test_a_function_is_taken_for_what_its_arguments_say(rule):
    claims = "bellman-monotone-and-shift", "greedy-sarsa-same-update", "td0-converges"
    for function, applicable in (
        (f"{OWN}::mellowmax", claims[0]),
        (f"{OWN}::blended", claims[1]),
        (rule("v + alpha * (r + g * following - v)", "v, r, g, following, alpha"), claims[2]),
    ):
        result = call("verify", *claims, function, "--json")
        assert result.exit_code == 0
        assert statuses(result) == dict.fromkeys(claims, "not-applicable") | {applicable: "holds"}


def test_a_wrong_rule_exits_with_1(rule):
    result = call("verify", "greedy-sarsa-same-update", "--as", "sarsa", "--rule", rule("q + alpha * (r + row[a] - q)"))
    assert result.exit_code == 1
    assert "VIOLATED" in result.stdout and "Counterexample" in result.stdout


def test_an_inconclusive_claim_exits_with_3(rule):
    result = call("verify", "q-learning-off-policy", rule("q + alpha * (r + g * max(row) - q) / 2"))
    assert result.exit_code == 3
    assert "may still converge" in " ".join(result.stdout.split())


def test_a_rules_error_cannot_steer_the_terminal(rule):
    result = call("verify", "step-sum-must-diverge", rule("getattr(q, '\\x1b[2J')"))
    assert result.exit_code == 1 and "\x1b" not in result.stdout


def test_two_rules_are_refused():
    with pytest.raises(InputError, match="only one rule"):
        call("verify", f"{OWN}::blended", f"{OWN}::clipped")


def test_explain_executes_a_claims_witnesses():
    text = call("explain", "glie-schedule").stdout
    assert "with probability 0.791" in text
    assert "bellcheck verify glie-schedule --drop own-clock" in text


def test_explain_knows_every_claim_and_fault():
    assert not CLAIMS.keys() & FAULTS.keys()
    assert {*CLAIMS, *FAULTS} <= set(call("explain").stdout.split())
    assert "γ" in call("explain", "Missing_Discount").stdout
    with pytest.raises(InputError, match="Did you mean missing-discount"):
        call("explain", "mising-discount")
