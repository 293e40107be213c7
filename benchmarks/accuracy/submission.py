"""A generated file, and the means of writing one."""

import json
import re
import textwrap
from dataclasses import dataclass
from types import SimpleNamespace


@dataclass(frozen=True)
class Submission:
    """The file is `head`, `body` and `foot`. Only the body is the algorithm; `driver` runs it, for the references."""

    style: SimpleNamespace
    head: str
    body: str
    foot: str = ""
    driver: str = ""

    @property
    def suffix(self):
        return ".ipynb" if self.style.shape == "notebook" else ".py"

    @property
    def text(self):
        code = "\n\n".join(filter(None, [self.head, self.body, self.foot])) + "\n"
        for old, new in self.style.names.items():
            code = re.sub(rf"\b{old}\b", new, code)
        if self.suffix == ".py":
            return code
        sources = ["%matplotlib inline\n!pip install gymnasium", *re.split(r"\n\n(?=\S)", code)]
        cells = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": source} for source in sources]
        return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


def lines(*parts):
    """Joins the parts that are there, so that `condition and "line"` is an optional line."""
    return "\n".join(part for part in parts if part)


def block(header, *parts):
    return f"{header}:\n{textwrap.indent(lines(*parts), '    ')}"


def paragraphs(*parts):
    return "\n\n".join(part for part in parts if part)


def listed(*parts):
    return ", ".join(part for part in parts if part)


def assignments(values, form="{name} = {value}"):
    return [form.format(name=name, value=value) for name, value in values.items()]


def spellings(random, choices):
    return {name: random.choice([name, name, *others.split()]) for name, others in choices.items()}
