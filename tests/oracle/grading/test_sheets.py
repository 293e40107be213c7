"""The readers of grades.csv and of Moodle's worksheet take any table, or refuse it by name."""

from contextlib import suppress

import pytest
from bellcheck.algorithms.errors import InputError
from bellcheck.oracle.grading.assignment import single_part
from bellcheck.oracle.grading.downloads import Student
from bellcheck.oracle.grading.exports import Worksheet
from bellcheck.oracle.grading.gradebook import RECORD, combine, read_entered, write_grades
from bellcheck.oracle.grading.results import Marked, Result
from bellcheck.oracle.grading.saving import as_text, save_table
from hypothesis import given, settings
from hypothesis import strategies as st

ASSIGNMENT = single_part("sarsa")
ANN = [Student("ann", "1", "moodle")], [Marked(ASSIGNMENT, [Result("pass", 1, "", "", "")])]
CELLS = st.sampled_from(["", "", "ann", "P 1", "1", "2,5", "1e999", "-", "pass", '"', "{}", "[[", "=x", "a\nb"])
fuzzed = settings(max_examples=150, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("sheets") / "sheet.csv"


@fuzzed
@given(st.lists(st.lists(CELLS, max_size=6), max_size=3))
def test_any_gradebook_that_is_accepted_keeps_its_entries(path, rows_):
    def reread():
        return list(combine(*ANN, read_entered(path, ASSIGNMENT, ANN[0])))

    save_table(path, [["student", "points", "comment", "verdict", RECORD], *rows_])
    try:
        grades = reread()
    except InputError:
        return
    write_grades(path, grades, ASSIGNMENT)
    assert [grade.entered for grade in reread() if grade.entered] == [g.entered for g in grades if g.entered]


@fuzzed
@given(st.sampled_from(["Grade", "Note"]), st.sampled_from(["Maximum grade", ""]), st.lists(CELLS, max_size=5))
def test_any_worksheet_is_filled_or_refused(path, grade, maximum, cells):
    save_table(path, [["Identifier" if maximum else "Id", "Name", "State", grade, maximum], ["P 1", *cells]])
    with suppress(InputError):
        assert len(Worksheet(path).fill(path, list(combine(*ANN, {})), ASSIGNMENT)) <= 1


def test_only_what_a_spreadsheet_would_run_is_quoted():
    assert all(as_text(cell) == "'" + cell for cell in ("=1", "+a", "-1+2", "@a", " =1", "\tx"))
    assert all(as_text(cell) == cell for cell in ("-1.5", "-", "", "a=b", "'=1"))
