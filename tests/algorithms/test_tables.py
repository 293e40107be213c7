"""Files as people save them: the table reader, and the readers of models and policies built on it."""

import contextlib
import json
from fractions import Fraction as F

import numpy as np
import pytest
from bellcheck.algorithms import InputError, evaluate, load_model, models, solve
from bellcheck.algorithms.grid_maps import parse_grid
from bellcheck.algorithms.model_files import from_json
from bellcheck.algorithms.numbers import parse_number, to_fraction
from bellcheck.algorithms.policy_files import load_policy
from bellcheck.algorithms.tables import parse_table, read_table, read_text
from hypothesis import given, settings
from hypothesis import strategies as st

CLEAN = "state,action,next_state,probability,reward,terminated\nNA,+1,NA,0.25,1.5,false\nNA,+1,é,0.75,-2,true\n"
ROWS = [("NA", "+1", "NA", F(1, 4), F(3, 2), False), ("NA", "+1", "é", F(3, 4), -2, True)]
HEADER = "state,action,next_state,probability,reward\n"
FUZZ = settings(max_examples=150, deadline=None, derandomize=True, database=None)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="model.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(tmp_path / name)

    return save


SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.25", '"0,25"').replace("0.75", '"0,750"'),
    "accents as macOS stores them": CLEAN.replace("é", "e\u0301"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces only": CLEAN.replace(",", "   "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "other case": CLEAN.replace("next_state", "Next State").replace("reward", "REWARD").replace("true", "TRUE"),
    "short names": "s,a,s′,p,r,done" + CLEAN[CLEAN.index("\n") :],
    "spaces": CLEAN.replace(",", " , "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
    "title": 'My "robot, with state and action,,,\nsep=,\n' + CLEAN,
    "spare columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "header again": CLEAN.replace("false\n", "false\n" + CLEAN.splitlines()[0] + "\n"),
    "fractions": CLEAN.replace("0.25", "1/4").replace("0.75", "75%").replace("1.5", "1½").replace("-2", "−2"),
    "markdown": "".join(f"| {x} |\n" for x in CLEAN.replace("\n", "\n---,---\n", 1).replace(",", " | ").splitlines()),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("exact", [True, False])
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, text, exact):
    assert list(load_model(saved(text), 0.5, exact).rows()) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no outcomes"),
        (CLEAN.replace("reward", "prize"), "has no column reward"),
        (CLEAN.replace("terminated", "terminatd"), "did you mean terminated"),
        (CLEAN.replace("terminated", "Reward"), "two columns called"),
        (CLEAN.replace("0.25", "0,25"), "line 2: there are more cells"),
        (CLEAN.replace("-2", "two"), "line 3: the reward is 'two'"),
        (CLEAN.replace("-2", "nan"), "line 3: the reward is 'nan'"),
        (CLEAN.replace("-2", "1e999"), "line 3: the reward is '1e999'"),
        (CLEAN.replace("-2", ""), "line 3: the reward is blank"),
        (CLEAN.replace("true", "maybe"), "line 3: terminated is 'maybe'"),
        (CLEAN.replace("0.25", "0.2"), r"state 'NA', action '\+1': the probabilities sum to 0.95"),
        (HEADER + 'a,x,a,1,"1,250"\n', "line 2: 1,250 could mean 1.2500 or 1250"),
        (HEADER.replace(",", ";") + "a;x;a;0,5;1.250\na;x;a;0,5;0\n", "line 2: 1.250 could mean"),
        (HEADER + "A,x,a,1,0\n", "'a' has no rows, but 'A' has"),
        (HEADER + "1,x,1.0,1,0\n", "'1.0' has no rows, but '1' has"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ('{"outcomes": [{"state": 0}]}', "outcome 1 has no action"),
        ('{"outcomes": [], "gama": 1}', "did you mean gamma"),
        ('{"outcomes": [], "schema": 2}', "its schema is 2"),
        ('{"outcomes": ' + "[" * 100_000, "not valid JSON"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
@pytest.mark.parametrize("exact", [True, False])
def test_a_bad_or_ambiguous_file_gets_a_message_naming_the_cause(saved, text, message, exact):
    with pytest.raises(InputError, match=message):
        load_model(saved(text), 0.5, exact)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,250", "0,5"], ["5/4", "1/2"]),
        (["1,250", "0.5"], [1250, "1/2"]),
        (["1.250", "3"], ["5/4", 3]),
        (["1.234,5", "1 000", "-2.000.000"], ["1234.5", 1000, -2_000_000]),
        (["1,234.5", "1 1/2"], ["1234.5", "3/2"]),
    ],
)
def test_other_numbers_decide_what_a_comma_means(cells, values):
    assert parse_table("k;v\n" + "".join(f"x;{cell}\n" for cell in cells), ["k", "v"]).numbers("v") == [*map(F, values)]


def test_printed_floats_stand_for_simple_fractions(saved):
    text = HEADER + "a,x,a,0.333333333333333,0\na,x,b,0.66666666666666674,0.123456789\n"
    assert [row[3:5] for row in load_model(saved(text), 1, True).rows()] == [(F(1, 3), 0), (F(2, 3), F("0.123456789"))]
    assert to_fraction(0.1) == F(1, 10)


def test_a_table_of_unknown_columns_is_found_below_its_title(saved):
    text = '\ufeffKurs 1, Übung\r\nID;Name;Note\r\n1;"Zoë; Å";\r\n2;"a, b, c, d\nline";1,5\r\n'
    table = read_table(saved(text), ())
    assert (table.header, table.lines, table.numbers("note")) == (["ID", "Name", "Note"], [3, 4], [None, F(3, 2)])


def test_a_file_past_the_limit_is_refused(saved):
    assert read_text(saved("x" * 10), limit=10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_text(saved("x" * 11), limit=10)


def test_gamma_comes_from_the_call_then_the_file_and_is_never_assumed(saved):
    outcomes = [{"state": s, "action": 0, "next_state": s, "probability": 1, "reward": s} for s in (1, 2)]
    path = saved(json.dumps({"outcomes": outcomes, "gamma": "1/2", "start": 2}), "model.json")
    assert solve(load_model(path, default_gamma=0)).start_value == 4
    assert solve(load_model(path, 0)).start_value == 2
    with pytest.raises(InputError, match="--gamma"):
        load_model(saved(CLEAN))


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("gamma: 1\nliving reward = -0,04\nnoise: 20%\n. . . +1\n. # . −1 // pit\nS . . .", models.russell_norvig),
        (
            "γ=1\nstep: -1\npaid: entering\nC = -100 cliff\nG = -1\n" + ("." * 12 + "\n") * 3 + "SCCCCCCCCCCG",
            models.cliff,
        ),
    ],
)
def test_maps_reproduce_the_built_in_models(saved, text, model):
    assert load_model(saved(text, "map.txt"), exact=True).to_json() == model().to_json()


def test_state_rewards_bumps_and_other_slips(saved):
    mdp = load_model(saved("back: 1/4\nstay: 1/4\nbump: -5\nM = 3\n(-2) M 7", "line.grid"), 1, True)
    right = [row[::2] + row[3:4] for row in mdp.rows() if row[1] == "right"]
    assert right[:3] == [("r0c0", "r0c1", -2, F(1, 2)), ("r0c0", "r0c0", -5, F(1, 4)), ("r0c0", "r0c0", -2, F(1, 4))]
    assert [row[2] for row in right[3:]] == [3, 3, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (". .\n. . .", "line 2 has 3 cells"),
        ("slop: 0.1\n. 1", "line 1: 'slop' is not"),
        (". Z 1", "'Z' is not a cell"),
        ("slip: 0.8\nstay: 0.3\n. 1", "more than 1"),
        ("0 0 1", "every cell is a wall or an end"),
        ("step: 1", "a map needs from 1"),
        ("." * 300_000, "250,000 cells"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_maps(text, message):
    with pytest.raises(InputError, match=message):
        parse_grid(text)


def test_policies_as_names_tables_and_arrows(saved):
    mdp = load_model(saved("step: -1\n. . 8", "line.grid"), 1, True)
    for policy, first in [
        ("right", 6),
        (saved("→ > G", "arrows.txt"), 6),
        (saved("State;Action\nr0c0;RIGHT\nr0c1;right", "plain.csv"), 6),
        (saved("state,action,probability\nr0c0,right,1/4\nr0c0,up,3/4\nr0c1,right,1", "mixed.csv"), 3),
        (saved("^> R .", "tied.txt"), 5),
    ]:
        assert evaluate(mdp, load_policy(mdp, policy)).values[0] == first
    for text, message in [("r0c0,right", "no action for state 'r0c1'"), ("r0c0,exit", "not offered"), ("x,up", "'x'")]:
        with pytest.raises(InputError, match=message):
            load_policy(mdp, saved(f"state,action\n{text}"))


@pytest.mark.parametrize(
    "text",
    ["left, right, G", "←,→,\r\n", "L;R;exit", "// a policy\nWest east end", "['left', 'right', 'exit']"],
)
def test_a_map_of_arrows_may_be_words_or_come_from_a_spreadsheet(text, saved):
    mdp = load_model(saved(". . 8", "line.grid"), 1)
    assert load_policy(mdp, saved(text, "map.txt")).tolist() == np.eye(5)[[3, 1, 4]].tolist()


def test_a_word_in_a_map_is_not_read_letter_by_letter(saved):
    mdp = load_model(saved(". . 8", "line.grid"), 1)
    assert load_policy(mdp, saved("left/up > G", "map.txt"))[0].tolist() == [0.5, 0, 0, 0.5, 0]
    with pytest.raises(InputError, match="map.txt gives no action for state 'r0c0'"):
        load_policy(mdp, saved("stay > G", "map.txt"))


def test_a_policy_saved_by_numpy_names_its_states(saved, tmp_path):
    np.savetxt(tmp_path / "policy.csv", [[s, s % 2] for s in range(12)], delimiter=",", header="state,action")
    assert load_policy(load_model("random:12,2"), str(tmp_path / "policy.csv")).argmax(axis=1).tolist() == [0, 1] * 6


@pytest.mark.parametrize(
    ("second", "message"), [("0.33", "line 2: .* sum to 0.66,"), ("", "sum to 1.33,"), ("-1", "line 3: .* below 0")]
)
def test_bad_probabilities_of_a_policy_are_located(second, message, saved):
    with pytest.raises(InputError, match=message):
        load_policy(load_model("random:1,2"), saved(f"state,action,probability\n0,0,0.33\n0,1,{second}"))


def scraps(*pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=30).map("".join)


@FUZZ
@given(st.fractions(max_denominator=10**6, min_value=-(10**9), max_value=10**9), scraps(*"0123456789./-e% ½"))
def test_fuzz_numbers(fraction, text):
    assert parse_number(str(fraction)) == fraction
    with contextlib.suppress(InputError):
        assert isinstance(parse_number(text), F)


@FUZZ
@given(scraps("a,b\n", "a;b\n", "1", "000", *',;"\n\r\t|. -#\0'), st.sampled_from([(), ("a",), ("a", "b")]))
def test_fuzz_tables(text, required):
    with contextlib.suppress(InputError):
        table = parse_table(text, required)
        assert all(len(row) == len(table.header) for row in table.rows)
        assert len(table.numbers("b")) == len(table.lines)


@FUZZ
@given(scraps(". ", "# ", "S ", "1 ", "(2) ", "M ", "\n", "\nM = 1", " cliff\n", "\nslip: ", "0.5\n", "=", "//"))
def test_fuzz_maps(text):
    with contextlib.suppress(InputError):
        assert solve(parse_grid(text)[0].mdp("1/2")).error_bound == 0


ATOMS = st.sampled_from([0, 1, 1, 0.5, "a", "1/2", None, True, [], {}, {"a": 1}, [[1]], 10**400, float("inf")])
KEYS = ("state", "action", "next_state", "probability", "reward", "terminated")
OUTCOME = st.fixed_dictionaries({name: st.just(1) | ATOMS for name in KEYS})
OTHERS = dict.fromkeys(("start", "gamma", "states"), ATOMS)


@FUZZ
@given(st.fixed_dictionaries({"outcomes": st.lists(OUTCOME, max_size=2)}, optional=OTHERS), st.booleans())
def test_fuzz_json(document, exact):
    with contextlib.suppress(InputError):
        assert from_json(document, exact=exact, default_gamma=0.5).start.sum() == 1
