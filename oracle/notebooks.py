"""Jupyter and Colab: the cells run so far, and how a verdict looks there."""

import ast
import json
import tempfile
from dataclasses import replace
from difflib import SequenceMatcher
from html import escape
from pathlib import Path

from ..algorithms.errors import InputError
from .course import Course
from .files import check_file
from .inside.live.sources import running_shell
from .inside.rewrite import name_of
from .inside.source import make_cell
from .verdict import Verdict

COLOURS = {"pass": "#2e9e5b", "fail": "#d64545", "unchecked": "#c98a12"}
BOX = "border-left:4px solid {};background:rgba(128,128,128,.08);padding:.5em .8em;margin:.4em 0;text-align:left"
TEXT = "white-space:pre-wrap;margin:.3em 0 0;padding:0;background:none;color:inherit"
SAME_CELL = 0.8  # how alike two inputs are if one is the other, edited and run again


def check_cells(algorithm: str | None, allow: tuple[str, ...], seed: int) -> Verdict:
    def judge(inputs: list[str]) -> Verdict:
        with tempfile.TemporaryDirectory(prefix="bellcheck-") as folder:
            path = Path(folder, "notebook.ipynb")
            path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": text} for text in inputs]}))
            return check_file(path, algorithm=algorithm, allow=allow, seed=seed, course=Course(starter=Path.cwd()))

    inputs = history()
    verdict = judge(inputs)
    crashed = any(fault.id == "crash" for subject in verdict.subjects for fault in subject.faults)
    if crashed and (current := without_outdated_runs(inputs)) != inputs:
        verdict = judge(current)
    return replace(verdict, path="")


def history() -> list[str]:
    """What has been run, placed so that cell n is the user's In[n]."""
    shell = running_shell()
    if shell is None:
        raise InputError("check() alone works in Jupyter, Colab and IPython; elsewhere pass a function, class or path")
    return list(shell.history_manager.input_hist_raw[1:])


def without_outdated_runs(inputs: list[str]) -> list[str]:
    """The history without the training in cells that were run again, or of code that has since been redefined."""
    bodies = [tree.body if (tree := make_cell("", 1, text).tree) else [] for text in inputs]
    defined = [{n.name for top in body for n in ast.walk(top) if isinstance(n, ast.FunctionDef)} for body in bodies]
    functions, current = set[str]().union(*defined), list[str]()
    for at, (text, body) in enumerate(zip(inputs, bodies, strict=True)):
        run_again = any(is_rerun(text, later) for later in inputs[at + 1 :])
        outdated = functions if run_again else set[str]().union(*defined[at + 1 :])
        lines = text.split("\n")
        for node in body:
            called = {name_of(part.func) for part in ast.walk(node) if isinstance(part, ast.Call)}
            trains = called & outdated or (run_again and isinstance(node, ast.For | ast.While))
            if trains and not isinstance(node, ast.FunctionDef | ast.ClassDef):
                for line in range(node.lineno - 1, node.end_lineno or 0):
                    lines[line] = ""
        current.append("\n".join(lines))
    return current


def is_rerun(earlier: str, later: str) -> bool:
    return SequenceMatcher(None, earlier.split(), later.split(), autojunk=False).ratio() >= SAME_CELL


def as_html(verdict: Verdict) -> str:
    """The same words as in a terminal. The classes keep MathJax from reading a `$` in the user's text."""
    parts = [replace(verdict, subjects=[subject], unjudged=[]) for subject in verdict.subjects]
    boxes = []
    for part in parts:
        title, _, rest = escape(str(part)).partition("\n")
        title = title.replace("  ", " · ")
        boxes.append(
            f'<div style="{BOX.format(COLOURS[part.verdict])}"><b>{title}</b><pre style="{TEXT}">{rest}</pre></div>'
        )
    left = f"<p>{escape(str(replace(verdict, subjects=[])))}</p>" if verdict.unjudged else ""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(boxes)}{left}</div>'
