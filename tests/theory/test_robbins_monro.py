import math
from fractions import Fraction

import pytest
from bellcheck.algorithms.errors import InputError
from bellcheck.algorithms.schedules import parse_schedule
from bellcheck.theory.robbins_monro import decide, decision, pace
from hypothesis import given, settings
from hypothesis import strategies as st

MEETS, TOO_SLOW, TOO_FAST = (True, True), (True, False), (False, True)  # (Σα = ∞, Σα² < ∞)

USUAL = {
    MEETS: """1/n; n**-0.51; n**-(51/100); n**-1.0; (n+1)**-0.7; (n+1)**-1.0; (n+10)**-(7/10); c/(c+n); 100/(100+n);
        1/(1+0.1*n); 1/(n*log(n)); 1/((n+1)*log(n+1)); 1/(n*log(n+1)); log(n)/n; 1/(sqrt(n)*log(n));
        1/(sqrt(n)*log(n+1)); 1/(n*log(n)*log(log(n))); Min(0.1,1/n); 1/ceiling(n/100); 2**-floor(log(n,2));
        (2+(-1)**n)/(3*n); (1+(-1)**n)/(2*n); (2+sin(n))/(3*n); sin(n)**2/n; Piecewise(1/n if even, else 1/n**2);
        Piecewise(0.1 if n<100, else 10/n); n**(-1-1/n); 1-exp(-1/n)""",
    TOO_SLOW: """n**-0.5; n**-(1/2); (n+1)**-0.5; 1/sqrt(n*log(n)); 1/log(n); 0.1; 0.01+0.99**n; Max(0.01,1/n);
        Abs(sin(n))/sqrt(n); 1/(1+sqrt(n))""",
    TOO_FAST: """n**-1.01; 1/(n*log(n)**2); 1/(n*log(n+1)**2); 0.99**n; (99/100)**n; exp(-sqrt(n));
        2**-floor(n/100)""",
}
AWKWARD = {
    MEETS: """n^-0.5000000000000000000001; sqrt(n+1)/n - 1/sqrt(n) + 1/n; log(1+1/n); sin(1/n); 1 - n/(n+1);
        n^(1/n) - 1; 1/(1e50+n); min(1e-30, 1/n); 0.1 if n < 1e40 else 1/n; 0.5^floor(log2(n)); 0.1^floor(log10(n));
        0.25^(log2(n)/2); 1/n if n % 100 == 0 else 0; max(0, sin(n))/n; max(1/n^2, cos(n)^2/n); exp(-log(n));
        1/(n + (-1)^n/2); (1-1/n)^n/n; a/(b+n)^0.7; 1/n^(1/sqrt(2)); 1/(n*log(n)*log(log(n))*log(log(log(n))));
        1/(sqrt(n)*log(n)^0.51); sin(pi*n/2)^2/n; 1/(1+n//1000); exp(-sqrt(log(n)))/sqrt(n); 1/floor(n^0.6);
        e - (1+1/n)^n; 1/n if sin(n) > 0 else 2/n; 1/n^(1+1/log(n)); 1/t; 1/k; 1/episode""",
    TOO_SLOW: """n^-(1.1-0.6); sqrt(n+1) - sqrt(n); max(1e-90, 0.9^n); (1-1/n)^n; 1/n if n < 1e40 else 0.1;
        0.5^floor(log(n, 4)); 0.1 if n % 7 == 3 else 1/n; (1+cos(n))/2; 1/floor(sqrt(n)); 1/(sqrt(n)*log(n)^0.5);
        0.1 + 0.9*exp(-n/200); 1/log(n)^100; 1; 0.999^log(n); clip(1 - n/1000, 0.05, 1)""",
    TOO_FAST: """n^-1.0000000000000000000001; 1/n - 1/(n+1); 1 - cos(1/n); 1/n - sin(1/n); max(0, 1 - n/1000); 0;
        sin(pi*n)^2/n; floor(1000/n)/1000; 0.5^floor(sqrt(n)); 0.49^floor(log2(n)); 0.99999999999999999999^n;
        1/n^n; 1/log(n)^log(n); 1/(n*log(n)*log(log(n))^1.01); exp(-sqrt(log(n)))/n; 0.5^(n*(2+sin(n)));
        (1-1/sqrt(n))^n; 1/n if n < 1e40 else 0; min(1/n, 0.999^n); (1+(-1)^n)*(1-(-1)^n)/n; 1/2^2^n""",
}


def cases(table):
    return [(text.strip(), truth) for truth, texts in table.items() for text in texts.split(";")]


def answers(text):
    found = decide(text)
    return found.sum_diverges, found.squares_converge


@pytest.mark.parametrize(("text", "truth"), cases(USUAL) + cases(AWKWARD))
def test_known_series_are_decided_rightly(text, truth):
    assert answers(text) == truth
    assert decide(text).robbins_monro is all(truth)


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("1/n if sqrt(n) == floor(sqrt(n)) else 0", TOO_FAST),  # only at squares
        ("0.5 if log2(n) == floor(log2(n)) else 1/n", TOO_SLOW),
        ("1/n if n % 1000 == 0 else 0", MEETS),
        ("1/n if n % 1000 == 0.5 else 0", TOO_FAST),
        ("sin(pi*n*(n+1))^2/n", TOO_FAST),
        ("sin(pi*floor(sqrt(n)))^2/n", TOO_FAST),
        ("(sin(n)^2 + cos(n)^2 - 1)/n", TOO_FAST),
        ("(n - floor(n))/n", TOO_FAST),
        ("n^-(sqrt(2)^2/2)", MEETS),
        ("n^-(log(6)/log(36))", TOO_SLOW),
        ("(1 + (-1)^floor(log2(n)))/(2n)", MEETS),
    ],
)
def test_traps_are_right_or_undecided(text, truth):
    assert all(answer in (due, None) for answer, due in zip(answers(text), truth, strict=True))


@pytest.mark.parametrize("text", ["n**-w", "1/(n + t)", "c^n"])
def test_what_depends_on_unknowns_is_undecided(text):
    assert answers(text) == (None, None)
    assert decide(text).robbins_monro is None


@pytest.mark.parametrize("text", ["1 - n/1000", "(-1)^n/n", "sin(n)/n", "-1/n^2"])
def test_negative_steps_never_meet_the_conditions(text):
    assert decide(text).robbins_monro is False
    assert "must lie between 0 and 1" in decide(text).notes[0]


exponents = st.sampled_from([Fraction(k, 4) for k in range(-2, 7)])
DISGUISES = ["n", "(n+7)", "ceil(n/3)", "(n+sqrt(n))", "(2^floor(log2(n)))", "(n*(2+sin(n)))", "max(n, 1e9)"]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.tuples(exponents, exponents, exponents), st.sampled_from(DISGUISES), st.sampled_from(DISGUISES))
def test_bertrand_series_in_disguise(powers, outer, inner):
    text = "{outer}^-({}) * log({inner})^-({}) / log(log(n))^({})".format(*powers, outer=outer, inner=inner)
    assert answers(text) == (powers <= (1, 1, 1), tuple(2 * p for p in powers) > (1, 1, 1))


def expressions(leaves, forms):
    def grow(parts):
        return st.builds(str.format, st.sampled_from(forms), parts, parts, parts)

    return st.recursive(st.sampled_from(leaves), grow, max_leaves=12)


FORMS = ["({}+{})", "({}-{})", "({}*{})", "({}/{})", "({})^({})", "({}%{})", "min({},{})", "max({},{})", "(-{})"]
FORMS += [f"{name}({{}})" for name in ("exp", "log", "log2", "sqrt", "floor", "ceil", "abs", "sin", "cos")]


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(expressions(["n", "n", "0", "1", "2", "0.5", "1e99", "pi", "c"], [*FORMS, "({} if {} < 1 else {})"]))
def test_any_expression_gets_a_reason_or_a_refusal(text):
    try:
        found = decide(text)
    except InputError:
        return
    assert found.sum_reason and found.squares_reason
    assert (found.sum_diverges, found.squares_converge) != (False, False)  # Σ|α| < ∞ forces Σα² < ∞


def test_running_out_of_time_is_undecided(monkeypatch):
    monkeypatch.setattr(decision, "SECONDS", -1)
    assert "time allowed" in decide("1/n").sum_reason


def test_reasons_name_the_comparison():
    assert "1/n^1.4" in decide("1/(n+3)^0.7").squares_reason
    assert "exp(-0.006931*n)" in decide("0.5**floor(n/100)").sum_reason


def test_notes_tell_of_early_values_and_global_clocks():
    assert "undefined at n = 1" in decide("1/(n*log(n))").notes[0]
    assert "each pair's own visits" in decide("1/t").notes[0]
    assert not decide("1/n").notes


@pytest.mark.parametrize("text", ["1/0", "1/x", "log(-n)"])
def test_meaningless_schedules_are_refused(text):
    with pytest.raises(InputError):
        decide(text)


@pytest.mark.parametrize("gamma", [0.9, 0.99])
def test_harmonic_pace_follows_the_gamma_function(gamma):
    due = (0.1 * math.gamma(gamma)) ** (-1 / (1 - gamma))  # the error is n^−(1−γ)/Γ(γ), up to O(1/n)
    assert pace(parse_schedule("1/n"), gamma).visits == pytest.approx(due, rel=1e-3)


def test_pace_of_other_schedules():
    assert str(pace(parse_schedule("1/(1+0.1n)"), 0.9)) == "90 visits"
    stalled = pace(parse_schedule("1/(n+1)^2"), 0)
    assert not stalled.reached and stalled.error == pytest.approx(0.5)
    assert pace(parse_schedule("1-exp(-1/n)"), 0.99).reached
    assert pace(parse_schedule("1-n/10"), 0.9) is None
