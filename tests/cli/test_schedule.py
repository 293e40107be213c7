import json

from bellcheck.algorithms.errors import InputError
from bellcheck.cli.main import app
from typer.testing import CliRunner


def schedule(*args):
    return CliRunner().invoke(app, ["schedule", *args])


def test_json_has_the_three_verdicts():
    found = json.loads(schedule("0.5**floor(n/100)", "--json").stdout)
    assert (found["sum_diverges"], found["squares_converge"], found["robbins_monro"]) == (False, True, False)
    assert json.loads(schedule("n^-w", "--json").stdout)["robbins_monro"] is None


def test_text_echoes_the_reading_and_gives_the_pace():
    text = " ".join(schedule("1/k", "--gamma", "0.99").stdout.split())
    assert "α = 1/n, where n counts visits" in text
    assert "Meets the Robbins–Monro conditions" in text
    assert "about 5.6e99 visits" in text and "900 visits" in text


def test_a_wrong_discount_is_refused():
    assert isinstance(schedule("1/n", "--gamma", "nan").exception, InputError)
