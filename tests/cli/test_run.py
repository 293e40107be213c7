import json

import numpy as np
import pytest
from bellcheck.algorithms import InputError, learn, load_model
from bellcheck.algorithms.learners import ALGORITHMS
from bellcheck.cli.main import app
from typer.testing import CliRunner


def text(command):
    result = CliRunner().invoke(app, ["run", *command.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def fields(command):
    return json.loads(text(f"{command} --json"))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, content: (tmp_path / name).write_text(content, encoding="utf-8")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_learner_improves_on_its_initial_table(algorithm):
    before, after = (fields(f"{algorithm} corridor:3 --gamma 0.5 --steps {n} --seeds 5") for n in (1, "2e4"))
    assert after["rms_error"]["median"] < before["rms_error"]["median"] / 2
    assert ALGORITHMS[algorithm].title in text(f"{algorithm} corridor:3 --steps 10")


def test_the_figures_are_those_of_the_python_interface():
    result = fields(
        "sarsa cliff --gamma 0.9 --steps 900 --seeds 40 --epsilon 0.2 --alpha 1/n^0.7"
        " --q0 -1/2 --episode-limit 50 --jobs 2 --seed 3"
    )
    options = {"epsilon": 0.2, "alpha": "1/n^0.7", "q0": -0.5, "episode_limit": 50, "seed": 3}
    runs = learn(load_model("cliff", 0.9), "sarsa", steps=900, seeds=40, **options)
    errors = np.sort(runs.error[:, -1])
    assert result["schema"] == 1
    assert result["error"] == {"median": np.median(errors), "low": errors[1], "high": errors[37]}
    assert result["limit_error"]["median"] == np.median(runs.error_against(runs.learner.limit))
    assert result["reward"]["median"] == np.median(runs.reward)
    assert result["reward_per_episode"]["median"] == np.median(runs.finished_reward / runs.episodes[:, -1])
    assert "n counts visits to the state-action pair" in result["settings"]["alpha"]


@pytest.mark.parametrize(
    "algorithm, options",
    [
        ("q-learning", {"temperature": 0.3, "bonus": "count", "bonus_scale": 0.4, "bonus_on": "choice", "groups": 2}),
        ("sarsa-lambda", {"lam": 0.4, "trace": "dutch", "ties": "first", "q0": "optimistic"}),
        ("n-step-sarsa", {"n": 2, "policy": "right", "epsilon": 0.5}),
        ("replay", {"planning": 2, "buffer": 5, "episodes": 3}),
        ("r-max", {"known": 2}),
        ("mc-prediction", {"visit": "every"}),
        ("linear-td", {"features": "polynomial:1", "weights": 2, "target": "right"}),
    ],
)
def test_each_option_reaches_the_learner(algorithm, options):
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    runs = learn(load_model("corridor:4"), algorithm, steps=200, **options)
    assert fields(f"{algorithm} corridor:4 --steps 200 --seeds 1 {flags}")["rms_error"]["median"] == runs.rms[0, -1]


def test_divergence_and_untried_pairs_are_said_in_words():
    command = "linear-td baird-star --features baird --target solid --weights 1,1,1,1,1,1,10,1 --alpha 0.5 --seeds 2"
    assert fields(command)["error"] == {"median": None, "low": None, "high": None}
    assert "2 of 2 runs diverged" in text(command)
    shown = text("q-learning combination-lock:30 --steps 100 --episodes 1 --seeds 3")
    assert "3 of 3 runs never tried" in shown and "3 of 3 runs ran out of steps" in shown


def test_fitted_value_iteration(files):
    assert fields("fitted-value-iteration corridor:4+irrelevant:3 --groups 3")["error"]["median"] < 1e-9
    files("pair.csv", "state,action,next_state,probability,reward\nA,go,B,1,0\nB,go,B,1,0")
    files("phi.csv", "State;x\nB;2,0\nA;1,0")
    command = "fitted-value-iteration pair.csv --gamma 0.9 --features phi.csv --weights 1 --steps"
    assert fields(f"{command} 3")["error"]["median"] == pytest.approx(2 * 1.08**3)
    assert "diverged" in text(f"{command} 1e5")


def test_groups_initial_values_and_rules_come_from_files(files):
    files("groups.csv", "state,group\n2,far\n0,near\n1,near")
    assert text("td0 corridor:3 --steps 99 --groups groups.csv") == text("td0 corridor:3 --steps 99 --groups 2")
    files("q.csv", "state,action,value\n2,right,-9")
    files("v.csv", "state,value\n0,1e3")
    files("idle.py", "def idle(estimate, reward, discount, next_values, next_action, alpha):\n    return estimate")
    assert fields("idle.py::idle corridor:3 --steps 9 --q0 q.csv")["error"]["median"] == pytest.approx(10)
    assert fields("td0 corridor:3 --gamma 0 --steps 9 --q0 v.csv --rule idle.py::idle")["error"]["median"] == 1000


@pytest.mark.parametrize(
    "options, content, message",
    [
        ("td0 corridor:2 --groups f", "state,group\n0,a", "no row for state '1'"),
        ("td0 corridor:2 --groups f", "state,group\n0,a\n1,a\n0,b", "line 4 repeats the entry of line 2"),
        ("td0 corridor:2 --q0 f", "state,value\n9,1", "'9' is not one of"),
        ("td0 corridor:2 --q0 f", "state,value\n0,", "value is blank"),
        ("td0 corridor:2 --groups f", "state,group\n0,a\n1,A", "the groups 'a' and 'A'"),
        ("td0 corridor:2 --q0 high", "", "not a number"),
        ("linear-td corridor:2 --features f", "state,x,x\n0,1,2\n1,1,2", "a name of its own"),
        ("fitted-value-iteration corridor:2 --alpha 1", "", "takes only"),
        ("td0 corridor:2 --steps inf", "", "steps must be"),
    ],
)
def test_bad_input_is_named(files, options, content, message):
    files("f", content)
    with pytest.raises(InputError, match=message):
        text(options)
