"""One session in a real kernel."""

import nbformat
import pytest
from bellcheck.oracle.verdict import Subject, Verdict
from nbclient import NotebookClient

LEARNER = """\
def q_learning(env, episodes=2, alpha=0.1, gamma=0.9):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        s, _ = env.reset()
        while True:
            a = env.action_space.sample()
            s2, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * best(Q[s2]) * (not terminated) - Q[s, a])
            s = s2
            if terminated or truncated:
                break
    return Q
"""
CELLS = {
    "imports": "%config InteractiveShell.xmode = 'Plain'\n"
    "import gymnasium as gym, numpy as np\nfrom helper import best\n"
    "from bellcheck.oracle import assert_correct, check\nenv = gym.make('FrozenLake-v1')",
    "typo": LEARNER.replace("best(", "bets("),
    "crash": "Q = q_learning(env)",
    "wrong": "%%time\n" + LEARNER.replace("gamma * ", ""),
    "object": "check(q_learning)",
    "session": "check()",
    "assertion": "assert_correct(q_learning)",
    "right": LEARNER,
    "object again": "assert_correct(q_learning)",
    "session again": "check()",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    (folder / "helper.py").write_text("def best(row):\n    return max(row)\n")
    cells = [
        nbformat.v4.new_markdown_cell("In[n] does not count this."),
        *map(nbformat.v4.new_code_cell, CELLS.values()),
    ]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, kernel_name="python3", allow_errors=True).execute(cwd=folder)
    assert {path.name for path in folder.iterdir()} <= {"helper.py", "__pycache__"}
    return dict(zip(CELLS, (cell.outputs for cell in notebook.cells[1:]), strict=True))


def test_a_session_in_a_kernel(outputs):
    for name in ("object", "session"):
        (shown,) = outputs[name]
        assert shown.data["text/plain"].startswith("q_learning  Q-learning  FAIL\nmissing-discount, cell 4, line 9")
        assert "<b>q_learning · Q-learning · FAIL</b>" in shown.data["text/html"]
    assert [output.ename for output in outputs["assertion"]] == ["AssertionError"]
    assert outputs["object again"] == []
    assert outputs["session again"][0].data["text/plain"].startswith("q_learning  Q-learning  PASS")
    assert not any(output.get("name") == "stderr" for found in outputs.values() for output in found)


def test_users_text_stays_text():
    subject = Subject("<script>", None, "unchecked", "it raised <img src=x> \x1b[2J")
    page = Verdict("<i>.py", 0, [subject], ["<u>"])._repr_html_()
    assert not any(markup in page for markup in ("<script", "<img", "<i>", "<u>", "\x1b"))
    assert "&lt;img src=x&gt;" in page
