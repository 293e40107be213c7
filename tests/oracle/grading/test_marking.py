import pytest
from bellcheck.oracle.course import Course
from bellcheck.oracle.grading.archives import folder_entries
from bellcheck.oracle.grading.assignment import Assignment, Part
from bellcheck.oracle.grading.marking import check_assignment, mark, unpack

RIGHT, WRONG = "# sarsa right", "# sarsa wrong"


@pytest.fixture
def marked(write, tmp_path, judged):
    def marked(files, canvas=False, **settings):
        (tmp_path / "in").mkdir()
        submission = unpack(folder_entries(write(files, tmp_path / "in")), tmp_path / "work", canvas)
        return mark(submission, Part("Q", "sarsa", 10, **settings), 0, {})

    return marked


@pytest.mark.parametrize(
    "files, settings, file, points",
    [
        ({"a.py": "plots", "src/b.py": RIGHT}, {}, "src/b.py", 10),
        ({"a.py": "# sarsa td0 td0 wrong", "b.py": RIGHT + " sarsa"}, {}, "b.py", 10),
        ({"a.py": RIGHT, "HW (1).py": WRONG}, {"file": "hw.py"}, "HW (1).py", 0),
        ({"part_a.py": "wrong algorithm", "part_b.py": "right"}, {}, "part_b.py", 10),
        ({"renamed.py": RIGHT}, {"file": "hw.py"}, "renamed.py", 10),
        ({"a.py": WRONG, "b.py": "def mine(): right"}, {"entry": "mine"}, "b.py", 10),
        ({"hw.py": WRONG, "hw-2.py": WRONG, "hw-10.py": RIGHT}, {"canvas": True}, "hw-10.py", 10),
        ({"agent.py": RIGHT, "train.py": "import agent " + WRONG}, {}, "train.py", 0),
        ({"a.py": WRONG}, {"credit": {"update-rule": 5, "action-choice": 3, "parameters": 1}}, "a.py", 3),
    ],
)
def test_the_code_is_found_and_scored(marked, files, settings, file, points):
    result = marked(files, **settings)
    assert (result.file, result.points) == (file, points)


@pytest.mark.parametrize(
    "files, obstacle",
    [
        ({}, "nothing-handed-in"),
        ({"hw.pdf": ""}, "no-code"),
        ({"hw.zip": "PK"}, "unreadable"),
        ({"hw.py": "hangs"}, "time"),
        ({"hw.py": RIGHT, "hw_old.py": WRONG}, "several-versions"),
        ({"part_a.py": "wrong algorithm", "part_b.py": "hangs"}, "time"),
        ({"part_a.py": "wrong", "part_b.py": "hangs"}, "several-versions"),
    ],
)
def test_what_cannot_be_judged_has_no_points(marked, files, obstacle):
    result = marked(files, credit={"update-rule": 5})
    assert (result.verdict, result.points, result.obstacle) == ("unchecked", None, obstacle)


def test_renumbered_modules_and_data_get_their_names_back(marked, tmp_path):
    files = {"hw-1.py": "import util; open('map.txt'); open('l-1.txt', 'l.txt')", "map-1.txt": "", "l-1.txt": ""}
    marked(files | {"util.py": "old", "util-1.py": "newer", "util-2.py": "newest"}, canvas=True)
    assert sorted(path.name for path in (tmp_path / "work").iterdir()) == ["hw-1.py", "l-1.txt", "map.txt", "util.py"]
    assert (tmp_path / "work/util.py").read_text() == "newest"


STARTER = "import util\nRATE = 0\ndef step(): return RATE\ndef learn(): return step(), 'wrong'\ndef other(): ...\n"


@pytest.mark.parametrize(
    "files, attempted",
    [
        ({"hw.py": STARTER, "util.py": "x = 1"}, False),
        ({"mine.py": "# Ann\r\n" + STARTER.replace("\n", "\r\n\r\n")}, False),
        ({"hw.py": STARTER.replace("...", "return 1")}, False),
        ({"hw.py": STARTER.replace("return RATE", "return 1")}, True),
        ({"hw.py": STARTER.replace("= 0", "= 1")}, True),
        ({"hw.py": STARTER, "util.py": "x = 2"}, True),
    ],
)
def test_a_part_is_attempted_if_anything_that_it_uses_has_changed(marked, write, tmp_path, files, attempted):
    starter = write({"hw.py": STARTER, "util.py": "x = 1"}, tmp_path / "starter")
    result = marked(files, entry="learn", course=Course(starter=starter))
    assert (result.verdict, result.obstacle) == (("fail", "") if attempted else ("unchecked", "not-attempted"))


def test_the_cause_is_revealed_without_the_working(judged, write):
    marked = check_assignment(write({"a.py": WRONG}) / "a.py", Assignment("hw", [Part("A", "sarsa", feedback="cause")]))
    for shown in (marked.text, str(marked.to_json())):
        assert "missing-discount" in shown and WRONG not in shown


@pytest.mark.parametrize("path", ["ann", "ann/a.py", "ann.zip"])
def test_a_student_can_check_a_folder_a_file_or_an_archive(judged, write, zipped, tmp_path, path):
    files = {"a.py": RIGHT, "b.py": WRONG}
    write({"ann.zip": zipped(files)}), write(files, tmp_path / "ann")
    parts = [Part("A", "sarsa", 2, file="a.py"), Part("B", "sarsa", 3, file="b.py", feedback="verdict")]
    marked = check_assignment(tmp_path / path, Assignment("hw", parts))
    assert (marked.verdict, marked.points) == ("fail", 2)
    assert "A: 2 of 2" in marked.text and marked.text.endswith("Total: 2 of 5")
    for shown in (marked.text, str(marked.to_json())):
        assert "missing-discount" not in shown and "left out" not in shown
