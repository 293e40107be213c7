import json
from pathlib import Path

import pytest
from bellcheck.oracle import judging
from bellcheck.oracle.inside.program import Program
from bellcheck.oracle.inside.server import answer
from bellcheck.oracle.session import Session

SUBMISSIONS = Path(__file__).with_name("submissions")


@pytest.fixture
def judge(tmp_path, monkeypatch):
    """Judges a text in this process, with its messages passed as JSON, as they are to a confined one."""
    monkeypatch.chdir(tmp_path)

    def judge(text, suffix=".py", allow=(), shrink=False, **settings):
        path = tmp_path / f"hw{len(list(tmp_path.iterdir()))}{suffix}"
        path.write_text(text, encoding="utf-8")
        program = Program(path)

        def send(request):
            return json.loads(json.dumps(answer(program, json.loads(json.dumps(request)))))

        return judging.judge(Session(send, shrink=shrink, **settings), allow)

    return judge


@pytest.fixture
def judged(judge):
    def judged(name, old="", new="", **settings):
        text = (SUBMISSIONS / name).read_text(encoding="utf-8")
        assert old in text
        settings = {"algorithm": name.partition("/")[0]} | settings
        (subject,), _ = judge(text.replace(old, new), Path(name).suffix, **settings)
        return subject

    return judged
