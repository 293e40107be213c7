"""The commented assignment file that `bellcheck init` writes."""

from pathlib import Path

from ...algorithms.errors import InputError
from ..catalogue import ALGORITHMS
from .assignment import one_of
from .saving import TEMPLATES, save

PART = """
[[part]]
name = "Q{number}"
algorithm = "{id}"
points = 10
# file = "homework.py"         # by default, every script and notebook handed in is searched
# entry = "{entry}"{pad} # the function or class to judge; by default it is found
# A part that fails still earns this for each check that it passes:
# credit = {{ {credit} }}
"""


def write_template(path: Path, algorithms: list[str]) -> None:
    if path.exists():
        raise InputError(f"{path} exists already; name another file")
    text = (TEMPLATES / "assignment.toml").read_text(encoding="utf-8")
    for number, name in enumerate(algorithms, 1):
        id = one_of(name, ALGORITHMS, "algorithm")
        credit = ", ".join(f"{check} = 2" for check in ALGORITHMS[id].checks[:5])
        text += PART.format(number=number, id=id, entry=id.replace("-", "_"), pad=" " * (18 - len(id)), credit=credit)
    save(path, text)
