import io
import tarfile
import unicodedata
import zipfile

import pytest
from bellcheck.algorithms.errors import InputError
from bellcheck.oracle.grading import archives
from bellcheck.oracle.grading.archives import Entry, Unpacker, folder_entries, is_litter, safe_parts
from bellcheck.oracle.grading.downloads import open_download, students_in
from hypothesis import given, settings
from hypothesis import strategies as st

ROSTER = """---
submission_11:
  :submitters:
  - :name: !binary |-
      Wm/DqyBOZw==
    :sid: 007
    :email: zoe@example.org
  - :name: No
    :sid:
    :email: no@example.org
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: &1 2026-01-01 10:00:00.000000000 Z
    time: *1
submission_12:
  :submitters:
  - :name: Sent Nothing
"""
LAYOUTS = {
    "canvas": (
        ["doejane_LATE_12_901_agent.py", "doejane_LATE_12_902_1_2_util.py", "müller_b_34_903_a b.ipynb"]
        + ["doejane_56_904_agent.py", "lee_late_78_text.html", "__MACOSX/._x", "stray.py"],
        [
            ("doejane", "12", True, ["1_2_util.py", "agent.py"]),
            ("doejane", "56", False, ["agent.py"]),
            ("lee", "78", True, ["text.html"]),
            ("müller_b", "34", False, ["a b.ipynb"]),
            ("stray", "", False, ["stray.py"]),
        ],
    ),
    "canvas, anonymous": (
        ["LATE_anon_a1B2c_901_x.py", "anon_12345_902_x.py"],
        [("anon_12345", "", False, ["x.py"]), ("anon_a1B2c", "", True, ["x.py"])],
    ),
    "moodle": (
        [unicodedata.normalize("NFD", "José P._5_assignsubmission_file/src/a.py"), "Al B_6_assignsubmission_file_/b.py"]
        + ["Al B_6_assignsubmission_onlinetext/text.html", "Al B_7_assignsubmission_file_my_c.py"],
        [
            ("Al B", "6", False, ["b.py", "text.html"]),
            ("Al B", "7", False, ["my_c.py"]),
            ("José P.", "5", False, ["src/a.py"]),
        ],
    ),
    "gradescope": (
        [f"assignment_1_export/submission_{name}" for name in ("11/a.py", "13/b.py", "metadata.yml")],
        [
            ("No", "", False, ["a.py"]),
            ("Sent Nothing", "", False, []),
            ("submission_13", "", False, ["b.py"]),
            ("Zoë Ng", "007", False, ["a.py"]),
        ],
    ),
    "plain": (
        ["ann.py", "ann.pdf", "j.r. b/hw.py", "cy.tar.gz", "di/.DS_Store", ".DS_Store"],
        [
            ("ann", "", False, ["ann.pdf", "ann.py"]),
            ("cy", "", False, ["cy.tar.gz"]),
            ("di", "", False, []),
            ("j.r. b", "", False, ["hw.py"]),
        ],
    ),
    "plain, though like canvas": (
        ["hw_3_2026_ann.py", "hw_3_2026_bob.py"],
        [(f"hw_3_2026_{name}", "", False, [f"hw_3_2026_{name}.py"]) for name in ("ann", "bob")],
    ),
}


def described(path):
    def files(student):
        return sorted("/".join(entry.parts) for entry in student.entries if entry.open and not is_litter(entry.parts))

    with open_download(path) as students:
        return [(student.name, student.id, student.late, files(student)) for student in students]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_download_reads_alike_zipped_unzipped_and_zipped_again(layout, write, zipped, tmp_path):
    names, expected = LAYOUTS[layout]
    files = dict.fromkeys(names, ROSTER)
    write({"a.zip": zipped(files), "b.zip": zipped({f"class/{name}": text for name, text in files.items()})})
    for path in (tmp_path / "a.zip", tmp_path / "b.zip", write(files, tmp_path / "folder")):
        assert described(path) == expected


def test_of_two_uploads_with_one_name_the_later_stands(write):
    with open_download(write({"ann_123_1000_a.py": "new", "ann_123_999_a.py": "old"})) as [ann]:
        assert [entry.size and entry.open().read() for entry in ann.entries] == [b"new"]


def test_names_from_a_mac_keep_their_accents(write, zipped):
    data = zipped({"ZoXX.py": "", "b.py": ""}).replace(b"XX", "ë".encode())
    assert described(write({"a.zip": data}) / "a.zip")[1][0] == "Zoë"


@pytest.mark.parametrize("name, message", [("no", "does not exist"), ("a.zip", "neither"), ("empty", "no submissions")])
def test_a_bad_download_is_named(write, name, message):
    with pytest.raises(InputError, match=message):
        described(write({"a.zip": "PK", "empty/.DS_Store": ""}) / name)


@pytest.fixture
def unpacked(write, tmp_path):
    def unpacked(files):
        unpacker = Unpacker(tmp_path / "out" / "ann")
        unpacker.unpack(folder_entries(write(files, tmp_path / "in")))
        found = (path for path in tmp_path.rglob("*") if path.is_file() and not path.is_relative_to(tmp_path / "in"))
        return sorted(path.relative_to(unpacker.folder).as_posix() for path in found), " ".join(unpacker.notes)

    return unpacked


def test_archives_are_opened_within_their_folder(unpacked, zipped, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../../t.py"))
        link = tarfile.TarInfo("link.py")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "in/a.zip")
        archive.addfile(link)
    inner = {"../../up.py": "", "/top.py": "", "win\\x.py": "", "__MACOSX/._x.py": "", "b.ZIP": zipped({"deep.py": ""})}
    files, notes = unpacked({"a.zip": zipped(inner), "c.tar.gz": packed.getvalue()})
    assert (files, notes) == (["a/b/deep.py", "a/top.py", "a/up.py", "a/win/x.py", "c/t.py"], "")


def test_a_link_to_another_student_is_not_followed(write, tmp_path):
    write({"bob/hw.py": "right", "ann/own.py": ""})
    (tmp_path / "ann/hw.py").symlink_to(tmp_path / "bob/hw.py")
    (tmp_path / "cy").symlink_to(tmp_path / "bob")
    assert [files for *_, files in described(tmp_path)] == [["own.py"], ["hw.py"], []]


def test_what_is_too_large_deep_or_broken_is_left_out_but_not_the_code(unpacked, zipped, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 2**20)
    deep = zipped({"z.zip": zipped({"z.zip": zipped({"z.zip": zipped({"x.py": ""})})})})
    files = {"big.zip": zipped({"zeros": bytes(2**21), "hw.py": ""}), "deep.zip": deep, "broken.zip": "PK"}
    files, notes = unpacked(files | {"odd.zip": zipped({"y.py": ""}, zipfile.ZIP_BZIP2)})
    assert files == ["big/hw.py"]
    for told in ("zeros was left out: a submission may expand to at most 1 MB", "3 deep", "not a zip", "compression"):
        assert told in notes


def test_the_number_of_files_is_bounded(unpacked, zipped, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILES", 5)
    files, notes = unpacked({"a.zip": zipped({f"{n}.txt": "" for n in range(50)} | {"z.py": "x"})})
    assert len(files) == 4 and "a/z.py" in files and "47 files were left out" in notes


PIECES = ["a", "é", "_", "1", "23", "/", "..", "\x1b", "_LATE", "anon_", "_assignsubmission_file", "submission_", ".py"]


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map(lambda pieces: "a" + "".join(pieces)), min_size=1))
def test_any_names_give_distinct_students_and_paths_that_lead_down(tmp_path_factory, names):
    students = students_in([Entry(safe_parts(name), 0, io.BytesIO) for name in names], tmp_path_factory.getbasetemp())
    assert 0 < len(students) == len({student.key for student in students})
    assert all(student.name.isprintable() and student.name for student in students)
    assert all(part.strip(".") for student in students for entry in student.entries for part in entry.parts)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_archive_is_noted_and_stops_nothing_else(tmp_path_factory, zipped, damage):
    data = bytearray(zipped({zipfile.ZipInfo("a/b.py"): "x = 1", zipfile.ZipInfo("c.py"): ""}))
    for at, byte in damage:
        data[at % len(data)] = byte
    unpacker = Unpacker(tmp_path_factory.mktemp("damaged"))
    unpacker.unpack([Entry(("a.zip",), 0, lambda: io.BytesIO(data)), Entry(("z.txt",), 9, io.BytesIO)])
    assert (unpacker.folder / "z.txt").exists()
