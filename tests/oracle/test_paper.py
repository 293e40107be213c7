"""Pen and paper, through the commands. Expected tables were worked from the book's rules, as the comments show."""

import contextlib
import json
import shlex
from fractions import Fraction as F
from pathlib import Path

import pytest
from bellcheck.algorithms import InputError, bellman, load_model, solve
from bellcheck.cli.main import app
from bellcheck.oracle.faults import FAULTS
from bellcheck.oracle.paper.problem import METHODS
from bellcheck.oracle.paper.sheets import read_sheet
from bellcheck.oracle.paper.sweeps import PLANNERS
from bellcheck.oracle.paper.transitions import read_episodes
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.main import get_command

COMMAND = get_command(app)
HEADER = "state,action,reward,next_state,terminated\n"
FILES = {
    "t.csv": HEADER + "A,x,1,B,0\nB,y,2,A,0\nA,x,4,T,1\n",
    "q.csv": "state,x,y\nA,4,0\nB,8,-4\n",
    "v.csv": "state,value\nA,4\nB,8\n",
    "m.csv": "state,action,next_state,probability,reward\nA,x,A,1/4,4\nA,x,B,3/4,0\nA,y,T,1,1\nB,x,A,1,2\n",
}
RATES = "--alpha 1/4 --gamma 0.5"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write(name, text)


def write(name, text):
    Path(name).write_bytes(text.encode())


@pytest.fixture
def bellcheck(capsys):
    """Runs a command line, and gives what it printed, parsed if it is JSON."""

    def run(line):
        run.status = COMMAND.main(shlex.split(line), standalone_mode=False) or 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return run


@pytest.mark.parametrize(
    ("algorithm", "a_x", "b_y"),
    [
        ("q-learning", "67/16", "-63/32"),  # 4 + ¼(1+4−4) = 17/4; −4 + ¼(2+17/8+4); 17/4 + ¼(4−17/4)
        ("sarsa", "49/16", "-69/32"),  # 4 + ¼(1−2−4) = 11/4; −4 + ¼(2+11/8+4); 11/4 + ¼(4−11/4)
        ("expected-sarsa --epsilon 0", "67/16", "-63/32"),
        ("expected-sarsa --epsilon 1", "29/8", "-73/32"),  # 4 + ¼(1+1−4) = 7/2; −4 + ¼(2+7/8+4)
        ("n-step-sarsa --n 1", "49/16", "-69/32"),
        ("n-step-sarsa --n 2", "61/16", "-2"),  # 4 + ¼(1+1+1−4) = 15/4; −4 + ¼(2+2+4)
        ("mc-control --visits every", "61/16", "-2"),  # returns 3, 4, 4
        ("mc-control", "15/4", "-2"),
        ("sarsa-lambda --lambda 0", "49/16", "-69/32"),
        ("watkins-q-lambda --lambda 1", "67/16", "-2"),  # cut at step 1; δ₃ = −¼ reaches (B,y) with z = ½
        ("sarsa-lambda --lambda 1 --trace replacing", "961/256", "-1083/512"),  # δ = −5, 59/8, 21/64
        ("sarsa-lambda --lambda 1", "3865/1024", "-1083/512"),  # the last trace of (A,x) is 5/4
    ],
)
def test_control_rules(bellcheck, algorithm, a_x, b_y):
    table = bellcheck(f"steps {algorithm} t.csv {RATES} --initial q.csv --json")["table"]
    assert table == {"A": {"x": a_x, "y": "0"}, "B": {"x": "8", "y": b_y}}


@pytest.mark.parametrize(
    ("options", "table"),
    [
        (f"td0 {RATES} --initial v.csv", {"A": "67/16", "B": "225/32"}),
        (f"td-lambda {RATES} --lambda 0 --initial v.csv", {"A": "67/16", "B": "225/32"}),
        ("td0 --alpha 1/n --gamma 1", {"A": "5/2", "B": "3"}),
        ("td0 --alpha 1/t --gamma 1", {"A": "2", "B": "3/2"}),
        ("td0 --alpha 1/episode --gamma 0 --repeat 2 --v0 9", {"A": "13/4", "B": "2"}),
        ("mc-prediction --gamma 1", {"A": "7", "B": "6"}),
        ("mc-prediction --gamma 1 --visits every", {"A": "11/2", "B": "6"}),
        ("td-lambda --alpha 1/2 --gamma 1 --lambda 1/t", {"A": "55/16", "B": "29/16"}),  # δ = 1, 5/2, 9/4
    ],
)
def test_prediction_rules(bellcheck, options, table):
    assert bellcheck(f"steps {options} t.csv --json")["table"] == table


def test_double_q_picks_with_one_table_and_values_with_the_other(bellcheck):
    write("d.csv", "state,action,reward,next_state,table\nA,x,0,B,2\nA,y,0,B,1\n")
    write("i.csv", "table,state,x,y\n1,B,1,0\n2,B,2,9\n")
    result = bellcheck("steps double-q d.csv --alpha 1 --gamma 1 --initial i.csv --json")
    assert [table["A"] for table in result["tables"]] == [{"x": "0", "y": "2"}, {"x": "0", "y": "0"}]
    assert result["table"]["A"] == {"x": "0", "y": "1"}


def test_actions_never_taken_count_in_the_max_unless_not_offered(bellcheck):
    write("s.csv", "state,action,reward,next_state\nA,x,-4,A\nA,x,0,A\n")
    write("i.csv", "state,x,y\nA,0,-\n")
    line = "steps q-learning s.csv --alpha 1 --gamma 1/2 --json"
    assert bellcheck(line)["table"] == bellcheck(f"{line} --initial i.csv")["table"] == {"A": {"x": "-2"}}
    assert bellcheck(f"{line} --actions x,y")["table"] == {"A": {"x": "0", "y": "0"}}


def test_traces_and_next_actions_stop_at_the_end_of_an_episode(bellcheck):
    write("e.csv", "episode,state,reward,next_state\n1,A,0,B\n2,B,8,goal\n")
    line = "steps td-lambda e.csv --alpha 1 --gamma 1 --lambda 1 --terminal goal --v0 2 --json"
    assert bellcheck(line)["table"] == {"A": "2", "B": "8"}
    write("e.csv", "state,action,reward,next_state\nA,x,0,B\nA,y,0,B\n")
    with pytest.raises(InputError, match="line 2: the update needs the action taken next"):
        bellcheck(f"steps sarsa e.csv {RATES} --initial q.csv")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy table\r\n\r\nState;X;Y\r\na;4;0\r\nb;8,0;-4\r\n",
        ",x,y\nA,4,0\nB,8,-4\n",
        "Initial values\n\tx\ty\nA\t4\t0\nB\t8\t-4\n",
        "| | x | y |\n|---|---|---|\n| A | 4 | 0 |\n| B | 8 | -4 |\n",
        "state  x  y\nA  4  0\nB  8  -4\n",
        "x,y,state,best\n4,0e0,A,x\n8,-4,B,x\n",
        "Q,A,B\nx,4,8\ny,0,-4\n",
        's,a,"Q(s,a)"\nA,x,4\nB,x,8\nB,y,-4\n',
        '{"A": {"x": 4}, "B": {"x": "8", "y": -4.0}}',
    ],
)
def test_tables_of_values_in_any_layout(bellcheck, text):
    write("other.csv", text)
    line = f"steps q-learning t.csv {RATES} --json --initial"
    assert bellcheck(f"{line} other.csv")["table"] == bellcheck(f"{line} q.csv")["table"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q-learning t.csv --gamma 1", "needs --alpha"),
        (f"sarsa-lambda t.csv {RATES}", "needs --lambda"),
        (f"q-learning t.csv {RATES} --lambda 1", "no use for --lambda"),
        ("td0 t.csv --alpha 2/n --gamma 1", "α must lie between 0 and 1"),
        (f"td0 t.csv {RATES} --repeat 1000", "past the limit"),
        (f"td0 t.csv {RATES} --terminal A", "a step leaves it"),
        (f"td0 t.csv {RATES} --initial q.csv", "state, value"),
        (f"q-learning t.csv {RATES} --initial v.csv", "a value for each state and action"),
        ("value-iteration m.csv --gamma 1 --in-place --order B", "lacks 'A'"),
        ("value-iteration cliff --sweeps 100000", "past the limit"),
        ("dqn t.csv", "is not one of"),
    ],
)
def test_wrong_calls(bellcheck, line, message):
    with pytest.raises(InputError, match=message):
        bellcheck(f"steps {line}")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,left,0,A,0\nA,Left,0,A,0", "line 3: is the action 'Left' meant to be 'left'"),
        ("A,x,0,a,0", "line 2: is the state 'a' meant to be 'A'"),
        ("A,x,0,,no", "line 2: the next_state is blank"),
    ],
)
def test_slips_of_the_pen_in_transitions_are_refused(bellcheck, rows, message):
    write("s.csv", HEADER + rows)
    with pytest.raises(InputError, match=message):
        bellcheck(f"steps q-learning s.csv {RATES}")


@pytest.mark.parametrize(
    ("options", "a", "b"),
    [
        ("value-iteration --sweeps 2", "15/8", "5/2"),  # (1, 2), then ¼(4+½) + ¾·1 and 2 + ½
        ("value-iteration --sweeps 1 --in-place", "1", "5/2"),
        ("value-iteration --sweeps 1 --in-place --order B,A", "7/4", "2"),
        ("value-iteration --sweeps 1 --initial v.csv", "9/2", "4"),
        ("policy-evaluation --sweeps 1 --initial v.csv", "11/4", "4"),
        ("policy-iteration --sweeps 1 --policy y", "1", "5/2"),
        ("policy-iteration --sweeps 9 --policy y", "28/11", "36/11"),
        ("policy-iteration --sweeps 2 --policy y --evaluation-sweeps 1", "15/8", "5/2"),
    ],
)
def test_sweeps(bellcheck, options, a, b):
    assert bellcheck(f"steps {options} m.csv --gamma 1/2 --json")["table"] == {"A": a, "B": b, "T": "0"}


def test_sweeps_on_a_grid_agree_with_the_operators(bellcheck):
    mdp = load_model("russell-norvig", exact=True)
    values = mdp.zeros(mdp.n_states)
    for sweep in bellcheck("steps value-iteration russell-norvig --sweeps 3 --json")["history"]:
        assert [*map(F, sweep.values())] == values.tolist()
        values = bellman.optimality_v(mdp, values)
    last = bellcheck("steps policy-iteration russell-norvig --sweeps 9 --json")["table"]
    assert [*map(F, last.values())] == solve(mdp).values.tolist()
    write("map.txt", "-0.04 -0.04 0.76 +1\n-0.04 # -0.04 -1\n-0.04 -0.04 -0.04 -0.04")
    line = "steps value-iteration russell-norvig --sweeps 1 --fixed-ends --answer map.txt --json"
    assert bellcheck(line)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("a_x", "b_y", "verdict", "slip"),
    [
        ("67/16", "-63/32", "pass", None),
        ("4.19", "-1.97", "pass", None),
        ("4.2", "-2", "pass", None),
        ("4.188", "−1 31/32", "pass", None),
        ("4.18", "-1.97", "fail", None),
        ("4.19", "-2", "fail", None),
        ("4", "-2", "fail", None),
        ("67/16", "", "fail", None),
        ("3.06", "-2.16", "fail", ("wrong-algorithm", None)),
        ("79/16", "-19/16", "fail", ("missing-discount", None)),  # 21/4, then −4 + ¼(2+21/4+4)
        ("67/16", "-23/16", "fail", ("missing-discount", 2)),
        ("17/4", "-63/32", "fail", ("terminal-update-skipped", None)),
    ],
)
def test_marking_at_the_precision_written(bellcheck, a_x, b_y, verdict, slip):
    write("a.csv", f"state,action,value\nA,x,{a_x}\nB,y,{b_y}\n")
    result = bellcheck(f"steps q-learning t.csv {RATES} --initial q.csv --answer a.csv --json")
    assert (result["verdict"], bellcheck.status) == (verdict, int(verdict == "fail"))
    if slip:
        assert (result["findings"][0]["id"], result["findings"][0]["step"]) == slip


def test_rounding_at_each_step_is_accepted(bellcheck):
    write("s.csv", "state,reward,next_state\nA,1,B\nB,0,A\nB,0,A\n")
    write("a.csv", "A,B\n0.33,0.18\n")  # exactly 5/27 = 0.185…; by way of 0.33 and 0.11 it is 0.183…
    assert "rounded to 2 decimal" in bellcheck("steps td0 s.csv --alpha 1/3 --gamma 1 --answer a.csv")
    assert bellcheck.status == 0


def test_names_stay_text(bellcheck):
    write("s.csv", "state,reward,next_state\n\\input{x}_$|<b>\x1b,1/2,end\n")
    line = f"steps td0 s.csv {RATES} --format"
    assert "\x1b" not in bellcheck(f"{line} text")
    assert r"\\input{x}\_\$\|\<b\>" in bellcheck(f"{line} markdown")
    latex = bellcheck(f"{line} latex")
    assert r"\input{" not in latex and r"$0 + \frac{1}{4}\cdot (\frac{1}{2} -  0)$" in latex
    assert latex.isascii()


@pytest.mark.parametrize("algorithm", [*METHODS, *PLANNERS])
def test_an_exercise_passes_its_key_and_fails_each_common_slip(bellcheck, algorithm):
    first, second = bellcheck(f"exercise {algorithm} --count 2 --json")["exercises"]
    assert first["table"] != second["table"] and len(first["slips"]) >= 3
    for name, text in first["files"].items():
        write(name, text)
    line = first["command"].removeprefix("bellcheck ") + " --json"
    assert bellcheck(line)["table"] == first["table"]
    assert {slip["id"] for slip in first["slips"]} <= FAULTS.keys()
    for slip in [first, *first["slips"]]:
        write("a.json", json.dumps({"schema": 1} | slip))
        result = bellcheck(f"{line} --answer a.json")
        assert result["verdict"] == ("pass" if slip is first else "fail")
        assert slip is first or slip["id"] in [finding["id"] for finding in result["findings"]]


def test_exercises_are_repeatable_keep_keys_apart_and_overwrite_nothing(bellcheck):
    for _ in range(2):
        bellcheck("exercise sarsa --count 2 --out set --format markdown")
    problems = sorted(Path("set/problems").iterdir())
    assert len(problems) == 2 and "Result" not in problems[0].read_text("utf-8")
    assert "Result" in Path("set/keys/key-001.md").read_text("utf-8")
    with pytest.raises(InputError, match="already holds"):
        bellcheck("exercise sarsa --count 2 --out set --format markdown --seed 1")


PIECES = [HEADER, "state,x\n", "state;value\n", "table", "A,x,1,B,0\n", "0.5", *'AB1,;|\t\n\r "-{}:=e/']


@settings(max_examples=200, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), st.booleans())
def test_fuzz_sheets_and_transitions(text, of_states):
    write("fuzz.csv", text)
    with contextlib.suppress(InputError):
        assert read_sheet(Path("fuzz.csv"), of_states, ["A", "B"])
    with contextlib.suppress(InputError):
        assert all(read_episodes(Path("fuzz.csv"), of_states, ())[0])
