import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy
from bellcheck.algorithms.errors import InputError
from bellcheck.algorithms.schedules import parse_schedule
from hypothesis import given, settings
from hypothesis import strategies as st

seeded = settings(max_examples=300, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("1/n^0.7", "1/n^0.7"),
        ("1/k**.7", "1/n^0.7"),
        ("n^{-2/3}", "n^(-2/3)"),
        ("α_n = n⁻¹", "n^(-1)"),
        ("1/2n", "1/(2*n)"),
        ("1/n(n+1)", "1/(n*(n + 1))"),
        ("1/(n ln n)", "1/(n*log(n))"),
        ("1/(nlog^2(n))", "1/(n*log(n)^2)"),
        ("1/√t", "1/sqrt(t)"),
        ("1/N(s, a)", "1/n"),
        ("1/(1+(1−γ)n)", "1/(1 + (1 - gamma)*n)"),
        ("lambda n: np.maximum(1e-2, .99**n)", "max(0.01, 0.99^n)"),
        ("0.5**(n//100)", "0.5^floor(n/100)"),
        ("0.5^⌊ep/100⌋", "0.5^floor(episode/100)"),
        ("|sin n|/n", "abs(sin(n))/n"),
        ("Piecewise((0.1, n < 100), (10/n, True))", "0.1 if n < 100 else 10/n"),
        ("1/n if n is odd, otherwise 0", "1/n if n % 2 == 1 else 0"),
        (0.1, "0.1"),
        (Fraction(1, 3), "1/3"),
    ],
)
def test_what_people_type_is_echoed_as_read(typed, read):
    assert str(parse_schedule(typed)) == read


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "found the end"),
        ("0,5", "decimals with a point"),
        ("1/(n", r"expected '\)'"),
        ("1/n log n", "in the denominator"),
        ("1/visit", "unknown name 'visit'"),
        ("__import__('os')", "no function"),
        ("n.real", "expected an operator"),
        ("n < 3", "where a number belongs"),
        ("1 if n else 0", "condition"),
        ("1e999999999", "out of range"),
        ("max(n)", "takes 2 arguments"),
        ("(" * 100 + "n" + ")" * 100, "levels"),
        ("n+" * 100 + "n", "levels"),
        ("n" * 10_000, "at most 400 characters"),
        ("\x1b[2J", r"\\x1b"),
    ],
)
def test_bad_text_is_refused_with_its_cause(typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_schedule(typed)


def test_values_broadcast_over_the_clocks():
    assert parse_schedule("0.25")(np.arange(3)).tolist() == [0.25] * 3
    assert parse_schedule("1/(n + t*episode)")([1, 3], t=1, episode=[[1], [5]]).tolist() == [
        [1 / 2, 1 / 4],
        [1 / 6, 1 / 8],
    ]


@pytest.mark.parametrize(
    ("text", "n", "value"),
    [
        ("1/(1+0.1n)", 3, Fraction(10, 13)),
        ("n^(-2/3)", 27, Fraction(1, 9)),
        ("2^-floor(log2(n))", 8, Fraction(1, 8)),
        ("1 if n == 1 else 1/(n-1)", 1, Fraction(1)),
        ("(-1)^n", 10**30 + 1, Fraction(-1)),
        ("1/sqrt(n)", 2, 1 / np.sqrt(2)),
        ("0.5^9^9^9", 1, 0.0),
    ],
)
def test_values_are_exact_where_they_can_be(text, n, value):
    found = parse_schedule(text).exact(n)
    assert found == value and isinstance(found, Fraction) == isinstance(value, Fraction)


def test_constants_need_values():
    schedule = parse_schedule("1/(1+(1-gamma)n)")
    assert schedule.bind(gamma=0.9).exact(10) == Fraction(1, 2)
    with pytest.raises(InputError, match="a number in place of gamma"):
        schedule(1)


def test_the_first_value_out_of_range_is_named():
    with pytest.raises(InputError, match="ε must lie between 0 and 1, but 1 - t/4 is -0.25 at t = 5"):
        parse_schedule("1 - t/4").checked("ε", t=np.arange(1, 9))


def test_sympy_gets_rationals_and_is_imported_only_on_demand():
    assert parse_schedule("n^-(1.1-0.6)").to_sympy() == 1 / sympy.sqrt(sympy.Symbol("n", positive=True, integer=True))
    code = "import sys, bellcheck.algorithms.schedules as s; s.parse_schedule('1/n')(3); exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


WORDS = "n t e 2 0.5 1e9 ( ) , | + - * / // % ^ < == if else and even is log max Piecewise True γ ² √".split()  # noqa: SIM905


@seeded
@given(st.text(max_size=20) | st.lists(st.sampled_from([*WORDS, " "]), max_size=8).map("".join))
def test_any_text_is_read_or_refused(text):
    try:
        schedule = parse_schedule(text)
    except InputError:
        return
    assert parse_schedule(str(schedule)) == schedule


FORMS = ["{}+{}", "{}-{}", "{}*{}", "{}/{}", "{}%{}", "{}//{}", "-{}", "({})", "({})**2", "{}**-1", "min({},{})"]


@seeded
@given(
    st.recursive(
        st.sampled_from("nt"),
        lambda parts: st.builds(str.format, st.sampled_from([*FORMS, "({} if {}<t else n)"]), parts, parts),
        max_leaves=10,
    )
)
def test_precedence_is_pythons_and_survives_the_echo(text):
    try:
        due = eval(text, {"n": Fraction(7), "t": Fraction(3)})
    except ZeroDivisionError:
        return
    assert parse_schedule(str(parse_schedule(text))).exact(7, 3) == pytest.approx(due)
