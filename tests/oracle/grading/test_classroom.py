import csv
import json

import pytest
from bellcheck.algorithms.errors import InputError
from bellcheck.oracle.grading import classroom
from bellcheck.oracle.grading.assignment import read_assignment
from bellcheck.oracle.grading.gradebook import RECORD, STALE

TOML = """title = "HW 3"
feedback = "verdict"
starter = "starter"
[[part]]
name = "Q1"
algorithm = "sarsa"
file = "a.py"
points = 4
[[part]]
name = "Q2"
algorithm = "sarsa"
file = "b.py"
points = 6
credit = { action-choice = 1.5 }
"""
CLASS = {"ann": ("right", "right"), "bob": ("right", "wrong"), "zoë": ("right", "hangs")}
SHEET = """\ufeffIdentifier,"Full name",Status,Group,Grade,"Maximum Grade","Last modified (grade)","Feedback comments"
"Participant 1",Ann,Submitted,Red,,100.00,-,
"Participant 2",Bob,Submitted,Red,,100.00,-,"Well
done"
"Participant 3",Zoë,Submitted,Blue,,100.00,-,
"Participant 4",=Di,No submission,Blue,80.00,100.00,"Monday, 4 May 2026, 9:00 AM",
"""


@pytest.fixture
def run(judged, write, rows, tmp_path):
    """Grades the class, laid out by `pattern`, and returns the rows of grades.csv by name."""
    write({"hw.toml": TOML, "starter/given.py": "given = 1"})

    def run(work=CLASS, pattern="{name}/{file}", **options):
        folder = tmp_path / f"download{len(list(tmp_path.iterdir()))}"
        for id, (name, texts) in enumerate(work.items(), 1):
            for at, (file, text) in enumerate(zip(("a.py", "b.py"), texts, strict=True)):
                write({pattern.format(name=name, id=id, at=at, file=file): f"{text} # {id}"}, folder)
        run.graded = classroom.grade(folder, read_assignment(tmp_path / "hw.toml"), tmp_path / "out", jobs=1, **options)
        return {row["student"]: row for row in rows(tmp_path / "out/grades.csv")}

    return run


@pytest.fixture
def enter(tmp_path):
    def enter(table, delimiter=",", **changes):
        edited = [table.get(name, {"student": name}) | changes.get(name, {}) for name in {**table, **changes}]
        with open(tmp_path / "out/grades.csv", "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list({key: 0 for row in edited for key in row}), delimiter=delimiter)
            writer.writeheader()
            writer.writerows(reversed(edited))

    return enter


def column(table, name):
    return [row[name] for row in table.values()]


def test_an_unchecked_part_is_blank_and_so_is_its_total(run, rows, tmp_path):
    table = run(pattern="{name}_LATE_{id}_{id}{at}_{file}")
    assert column(table, "verdict") == ["pass", "fail", "unchecked"]
    assert (column(table, "points"), column(table, "Q2 points")) == (["10", "5.5", ""], ["6", "1.5", ""])
    assert (column(table, "look"), table["ann"]["late"]) == (["", "", "time"], "late")
    canvas = (tmp_path / "out/canvas.csv").read_text(encoding="utf-8").splitlines()
    assert canvas[:2] == ["Student,ID,SIS User ID,SIS Login ID,Section,HW 3", "Points Possible,,,,,10"]
    assert canvas[2:] == ["ann,1,,,,10", "bob,2,,,,5.5", "zoë,3,,,,"]


def test_a_rerun_judges_only_what_changed(run, write):
    first = run()
    assert (run(), run.graded.judged) == (first, 0)
    assert (run(CLASS | {"bob": ("right", "right")})["bob"]["points"], run.graded.judged) == ("10", 2)
    write({"hw.toml": TOML.replace("1.5", "2")})
    assert (run()["bob"]["points"], run.graded.judged) == ("6", 3)
    write({"starter/given.py": "given = 2"})
    assert run() and run.graded.judged == 6


def test_an_interrupted_run_resumes(run):
    with pytest.raises(KeyboardInterrupt):
        run(CLASS | {"zoë": ("interrupt", "")})
    assert column(run(), "points") == ["10", "5.5", ""] and run.graded.judged == 2


def test_what_staff_enter_survives_reruns_and_reaches_the_exports(run, enter, tmp_path):
    zoe = {"Q2 points": "2,5", "comment": "See me; soon", "marker": "JT"}
    enter(run(), ";", ann={"points": "9"}, bob={"Q2 verdict": "Pass"}, zoë=zoe, paper={"points": "7"})
    for _ in range(2):
        table = run()
        assert column(table, "points") == ["9", "10", "6.5", "7"]
        assert (table["zoë"]["comment"], table["zoë"]["marker"], column(table, "look")) == (
            "See me; soon",
            "JT",
            [""] * 4,
        )
    assert "zoë,,,,,6.5" in (tmp_path / "out/canvas.csv").read_text(encoding="utf-8")
    assert "See me; soon" in (tmp_path / "out/feedback/zoë.html").read_text(encoding="utf-8")
    enter(table, ann={"points": ""})
    assert run()["ann"]["points"] == "10"


def test_a_mark_by_hand_outlasts_new_work_but_is_flagged_until_confirmed(run, enter):
    enter(run(), zoë={"Q2 points": "6"})
    for text in ("right", "wrong", "wrong"):
        table = run(CLASS | {"zoë": ("right", text)})
        assert (table["zoë"]["points"], table["zoë"]["look"]) == ("10", STALE)
    enter(table, zoë={"look": ""})
    assert run(CLASS | {"zoë": ("right", "wrong")})["zoë"]["look"] == ""


def test_marks_outlast_a_missing_student_and_a_renamed_part(run, enter, write):
    enter(run(), zoë={"Q2 points": "3"})
    assert run({"ann": CLASS["ann"]})["zoë"]["Q2 points"] == "3"
    write({"hw.toml": TOML.replace('"Q2"', '"Other"')})
    assert column(run(), "Q2 points") == ["", "", "3"]
    write({"hw.toml": TOML})
    assert run()["zoë"]["points"] == "7"


def test_an_old_copy_of_the_sheet_does_not_turn_old_results_into_marks(run, enter):
    old, fixed = run(), CLASS | {"bob": ("right", "right")}
    run(fixed)
    enter(old, zoë={"Q2 points": "0"})
    assert column(run(fixed), "points") == ["10", "10", "4"]


def test_marks_stand_without_their_record(run, enter):
    enter(run(), bob={"Q2 points": "3", "points": "", RECORD: ""})
    assert run()["bob"].items() >= {"points": "7", "by hand": "Q2 points"}.items()


@pytest.mark.parametrize(
    "change, message",
    [
        ({"points": "lots"}, "line 2: points is 'lots'"),
        ({"Q2 points": "5/6"}, "points alone"),
        ({"verdict": "ok"}, "not pass, fail or unchecked"),
        ({RECORD: json.dumps({"format": 2})}, "later release"),
        ({RECORD: "", "student": "ann"}, "second row"),
    ],
)
def test_a_bad_entry_stops_the_run_and_loses_nothing(run, enter, tmp_path, change, message):
    enter(run(), zoë=change)
    before = (tmp_path / "out/grades.csv").read_bytes()
    with pytest.raises(InputError, match=message):
        run()
    assert (tmp_path / "out/grades.csv").read_bytes() == before


def test_students_text_stays_text_and_feedback_reveals_only_what_is_allowed(run, tmp_path):
    table = run({"=1+1": ("right", "wrong <script>"), "<b>x": ("", ""), "<B>x": ("", "")})
    assert "'=1+1" in table and "'=1+1" in (tmp_path / "out/canvas.csv").read_text(encoding="utf-8")
    overview = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    pages = {path.name.lower(): path.read_text(encoding="utf-8") for path in (tmp_path / "out/feedback").iterdir()}
    assert len(pages) == 3 and "&lt;script&gt;" in overview and "missing-discount" in overview
    assert not any("<script>" in page or "<b>" in page for page in (overview, *pages.values()))
    assert not any("missing-discount" in page for page in pages.values())


MOODLE = "{name}_{id}_assignsubmission_file/{file}"


def test_the_worksheet_is_filled_in_to_its_own_scale(run, write, rows, tmp_path):
    run(CLASS | {"eve": ("", ""), "fay": ("", "")}, MOODLE, worksheet=write({"w.csv": SHEET}) / "w.csv")
    filled = rows(tmp_path / "out/moodle.csv")
    assert [row["Grade"] for row in filled] == ["100", "55", "", "80.00"]
    assert filled[0]["Feedback comments"].startswith("<pre>Q1") and filled[1]["Feedback comments"] == "Well\ndone"
    assert (filled[0]["Last modified (grade)"], filled[3]["Full name"]) == ("-", "'=Di")
    assert run.graded.warnings == ["These are not in the worksheet: fay."]


def test_a_grade_in_the_worksheet_gives_way_only_to_one_entered_by_hand(run, enter, write, rows, tmp_path):
    worksheet = write({"w.csv": SHEET.replace("Red,,", "Red,20,")}) / "w.csv"
    enter(run(CLASS, MOODLE), bob={"points": "7"})
    run(CLASS, MOODLE, worksheet=worksheet)
    assert [row["Grade"] for row in rows(tmp_path / "out/moodle.csv")][:2] == ["20", "70"]
    assert run.graded.warnings[0].endswith(": ann.")


def test_a_group_is_not_taken_for_the_participant_with_its_number(run, write, rows, tmp_path):
    run({"Blue": ("right", "wrong"), "Red": CLASS["ann"]}, MOODLE, worksheet=write({"w.csv": SHEET}) / "w.csv")
    assert [row["Grade"] for row in rows(tmp_path / "out/moodle.csv")] == ["100", "100", "55", "80.00"]


def test_a_worksheet_in_another_language_is_read_by_its_cells(run, write, rows, tmp_path):
    sheet = "ID;Name;Status;Bewertung;Bestwertung;Geändert;Kommentar\nTeilnehmer/in2;B. Ob;ok;;5,00;-;\n"
    run(CLASS, MOODLE, worksheet=write({"w.csv": sheet}) / "w.csv")
    [row] = rows(tmp_path / "out/moodle.csv")
    assert row["Bewertung"] == "2,75" and "Q2" in row["Kommentar"]


def test_a_wrong_worksheet_is_refused_before_anyone_is_judged(run, write, judged):
    with pytest.raises(InputError, match="not a Moodle grading worksheet"):
        run(worksheet=write({"w.csv": "First,Last,Email,Grade\nAnn,A,a,\n"}) / "w.csv")
    assert not judged


def test_it_does_not_overwrite_what_it_did_not_write(run, write):
    write({"out/index.html": "the course's site"})
    with pytest.raises(InputError, match="index.html is not from an earlier grading"):
        run()


def test_without_confinement_it_refuses_unless_told(run, judged, monkeypatch):
    monkeypatch.setattr(classroom, "confinement_gaps", lambda: ["files"])
    with pytest.raises(InputError, match="Linux container.*--unconfined"):
        run()
    assert not judged
    assert run(unconfined=True) and "ran unconfined" in run.graded.warnings[0]
