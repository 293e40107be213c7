"""Most of these tests are about what surrounds a verdict, so they take it from a word in the file."""

import csv
import io
import zipfile

import pytest
from bellcheck.oracle.grading import classroom, finding, marking, workers
from bellcheck.oracle.verdict import Check, Finding, Subject, Verdict


@pytest.fixture
def write(tmp_path):
    def write(files, folder=tmp_path):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return write


@pytest.fixture(scope="session")
def zipped():
    def zipped(files, method=zipfile.ZIP_DEFLATED):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return packed.getvalue()

    return zipped


@pytest.fixture(scope="session")
def rows():
    def rows(path):
        with open(path, encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return rows


@pytest.fixture
def judged(monkeypatch):
    """Stands in for the oracle, in this process: "right" passes and "wrong" fails. Lists the texts it was given."""
    seen = []

    def check_file(path, *, algorithm, entry, seed, **options):
        text, name = path.read_text(encoding="utf-8"), entry or "learn"
        seen.append(text)
        if "interrupt" in text:
            raise KeyboardInterrupt
        if "wrong" in text:
            id = "wrong-algorithm" if "wrong algorithm" in text else "missing-discount"
            fault = Finding(id, f"γ is left out of {text}", line=1)
            checks = [Check("update-rule", "fail"), Check("action-choice", "pass"), Check("parameters", "skipped")]
            subject = Subject(name, algorithm, "fail", fault.message, [fault], checks)
        elif "right" in text:
            subject = Subject(name, algorithm, "pass", "All held.")
        else:
            subject = Subject(name, algorithm, "unchecked", "It hung.", obstacle="time")
        return Verdict(str(path), seed, [subject])

    monkeypatch.setattr(marking, "check_file", check_file)
    monkeypatch.setattr(finding, "mentions", lambda path, algorithm: 1 + 3 * path.read_text("utf-8").count(algorithm))
    monkeypatch.setattr(workers.Workers, "mark", lambda self, *job: marking.mark(*job))
    monkeypatch.setattr(classroom, "confinement_gaps", list)
    return seen
