import re
from contextlib import suppress
from pathlib import Path

import pytest
from bellcheck.algorithms.errors import InputError
from bellcheck.oracle.catalogue import ALGORITHMS
from bellcheck.oracle.grading.assignment import PART_KEYS, TOP_KEYS, from_document, read_assignment
from bellcheck.oracle.grading.template import write_template
from hypothesis import given, settings
from hypothesis import strategies as st

PART = '[[part]]\nalgorithm = "sarsa"\n'


def test_settings_at_the_top_are_defaults_for_each_part(write):
    text = (
        f'ties = "random"\nstarter = "given"\n{PART}points = 2.5\n{PART}name = "B"\nTies = "First"\nfeedback = "cause"'
    )
    folder = write({"hw.toml": "\ufeff" + text.replace("\n", "\r\n"), "given/a.py": ""})
    assignment = read_assignment(folder / "hw.toml")
    assert (assignment.title, assignment.points, assignment.supplied) == ("hw", 3.5, [folder / "given"])
    described = [(part.name, part.course.ties, part.feedback) for part in assignment.parts]
    assert described == [("sarsa", "random", "all"), ("B", "first", "cause")]


@pytest.mark.parametrize(
    "text, message",
    [
        (PART + "pionts = 3", "part 1: unknown key 'pionts'. Did you mean 'points'"),
        ("titel = 'x'\n" + PART, "Did you mean 'title'"),
        (PART + "seed = 1", "belongs above"),
        ("points = 1\n" + PART, "belongs under"),
        ("ties = 'last'\n" + PART, "hw.toml: unknown ties 'last'"),
        ('[[part]]\nalgorithm = "Q_learning"', "Did you mean 'q-learning'"),
        ('[part]\nalgorithm = "sarsa"', "double brackets"),
        ("[[part]]\npoints = 1", "names no algorithm"),
        (PART + PART, "its own name"),
        (PART + "points = nan", "points must be a number"),
        (PART + "points = '3'", "points must be a number"),
        (PART + "allow = ['missing-discont']", "Did you mean 'missing-discount'"),
        (PART + "credit = { update-rules = 1 }", "Did you mean 'update-rule'"),
        (PART + "credit = { update-rule = 2 }", "at most the part's 1 points"),
        (PART + "rewards = { terminal = 2 }", "unknown kind of reward"),
        (PART + "starter = 'absent'", "does not exist"),
        (PART + "environment = 'FrozenLake-v9'", "Did you mean 'FrozenLake-v1'"),
        (PART + "environment = 'FrozenLake-v1'\nenvironment_options = { slipery = true }", "slipery"),
        ("format = 2\n" + PART, "format 2 is not known"),
        ("title = Homework", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_assignment(write({"hw.toml": text}) / "hw.toml")


def test_the_template_is_valid_as_written_and_with_every_setting_switched_on(write):
    path = write({"starter/a.py": "", "adapter.py": ""}) / "hw.toml"
    write_template(path, list(ALGORITHMS))
    assert [part.algorithm for part in read_assignment(path).parts] == list(ALGORITHMS)
    text = re.sub(r"(?m)^# (\w+ = )", r"\1", path.read_text(encoding="utf-8"))
    assert set(re.findall(r"(?m)^(\w+) = ", text)) == {*TOP_KEYS, *PART_KEYS} - {"part"}
    path.write_text(text, encoding="utf-8")
    assert read_assignment(path).parts[0].course.rewards == {"terminal-zero": -1}
    with pytest.raises(InputError, match="exists already"):
        write_template(path, ["sarsa"])


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.sampled_from(["sarsa", "random", "step"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["step", "update-rule"]), inner),
    max_leaves=3,
)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(*(st.dictionaries(st.sampled_from(keys), VALUES, max_size=2) for keys in (TOP_KEYS, PART_KEYS)))
def test_any_value_is_either_taken_or_refused_by_name(top, part):
    with suppress(InputError):
        assert from_document({"part": [{"algorithm": "sarsa"} | part]} | top, Path("hw.toml")).points >= 0
