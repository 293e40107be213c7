import json
from pathlib import Path

from bellcheck.cli.main import app
from typer.testing import CliRunner

EXAMPLES = Path(__file__).parents[2] / "examples"


def solve(*arguments):
    return CliRunner().invoke(app, ["solve", *map(str, arguments)], catch_exceptions=False).stdout


def test_exact_values_are_strings():
    result = json.loads(solve("gym:FrozenLake-v1", "--gamma", 1, "--exact", "--json"))
    assert (result["schema"], result["start_value"], result["error_bound"]) == (1, "14/17", 0)
    assert result["q"]["6"] == {"0": "9/17", "1": "13/51", "2": "9/17", "3": "14/51"}
    assert result["optimal_actions"]["6"] == ["0", "2"]


def test_each_state_lists_only_its_own_actions():
    result = json.loads(solve(EXAMPLES / "robot.csv", "--gamma", "0", "--exact", "--json"))
    assert result["values"] == {"high": "3", "low": "1"}
    assert [list(row) for row in result["q"].values()] == [["search", "wait"], ["search", "wait", "recharge"]]


def test_a_given_policy_and_a_horizon():
    result = json.loads(solve("gridworld-4x4", "--policy", "uniform", "--horizon", 2, "--exact", "--json"))
    assert [result["values"][f"r0c{column}"] for column in range(4)] == ["0", "-7/4", "-2", "-2"]
    assert result["q"]["r0c0"] == {} and result["greedy_actions"]["r0c1"] == ["left"]


def test_a_grid_is_drawn():
    text = solve(EXAMPLES / "four-by-three.grid")
    assert "0.762      #  0.660  -1.000" in text and "↑  ←  ←  ←" in text


def test_ties_that_can_loop_list_a_safe_action_first(tmp_path):
    (tmp_path / "m.csv").write_text("state,action,next_state,probability,reward\na,wait,a,1,0\na,go,\x1b[2J,1,1")
    text = solve(tmp_path / "m.csv", "--gamma", 1)
    assert "go, wait" in text and "can loop for ever" in text
    assert "\x1b" not in text and r"\x1b[2J" in text
