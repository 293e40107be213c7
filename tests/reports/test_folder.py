import json

import pytest
from bellcheck.algorithms.errors import InputError
from bellcheck.reports import folder, write_report
from bellcheck.reports.content import Report, Section, Table


def report(table="one", value=1):
    return Report("Title", "", 0, {"s": Section("Why?", "So.", tables=[Table(table, "", ["x"], [[value]])])})


def contents(path):
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_a_rerun_replaces_its_own_files_and_leaves_the_rest(tmp_path):
    write_report(report("one"), tmp_path)
    (tmp_path / "data" / "mine.csv").write_text("mine")
    write_report(report("two"), tmp_path)
    assert contents(tmp_path).keys() == {"index.html", "report.json", "data/two.csv", "data/mine.csv"}


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize("name", ["index.html", "report.json", "data/one.csv"])
def test_other_peoples_files_and_edits_are_never_replaced(tmp_path, name, earlier):
    if earlier:
        write_report(report(), tmp_path)
    (tmp_path / "data").mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="nothing was written"):
        write_report(report(value=2), tmp_path)
    assert contents(tmp_path) == before


def test_a_record_cannot_have_other_files_removed(tmp_path):
    out = write_report(report(), tmp_path / "out").parent
    (tmp_path / "copy.csv").write_bytes((out / "data" / "one.csv").read_bytes())
    record = json.loads((out / "report.json").read_text())
    record["bellcheck_files"]["../copy.csv"] = record["bellcheck_files"]["data/one.csv"]
    (out / "report.json").write_text(json.dumps(record))
    write_report(report("two"), out)
    assert (tmp_path / "copy.csv").exists()


def test_an_interrupted_report_does_not_block_the_next(tmp_path, monkeypatch):
    write_report(report(value=1), tmp_path)
    save = folder.save
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(folder, "save", lambda path, text: 1 / 0 if path.suffix == ".html" else save(path, text))
        write_report(report(value=2), tmp_path)
    write_report(report(value=3), tmp_path)
    assert contents(tmp_path)["data/one.csv"].endswith(b"3\r\n")


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder"):
        write_report(report(), tmp_path / "file" / "below")
