"""Faults in the formula of one update."""

from ..learners.reading import crossed
from .fault import Fault
from .slips import ADDS_REWARD, ALPHA, GAMMA, Slip, discounted, form, is_monte_carlo, undiscounted_in, window

UPDATES = [
    Fault(
        "missing-discount",
        "leaves γ out, everywhere or on one branch",
        "With α = γ = ½, Q(s,a) = 0, r = 1 and a next value of 2, the update is ½(1 + ½·2) = 1. Without γ it is 3/2.",
        "Multiply the next state's value by γ.",
        (
            Slip(
                "the next state's value is not multiplied by γ", {"discount": lambda gamma, step: 1.0}, (ADDS_REWARD,)
            ),
            *(
                Slip(
                    "on one branch the next value is not multiplied by γ",
                    {"discount": undiscounted_in(twin)},
                    (ADDS_REWARD,),
                    lambda reading: reading.next_value is crossed,
                )
                for twin in (0, 1)
            ),
        ),
    ),
    Fault(
        "misplaced-discount",
        "applies γ to the reward, to the current estimate, or twice",
        "With α = ½, γ = ½, a zero table and r = 1, the update is ½(1 + ½·0) = ½. With γ on the reward too it is ¼.",
        "γ multiplies the next state's value, once, and nothing else.",
        (
            form(
                "γ multiplies the reward as well as the next value",
                lambda q, r, g, v, a: q + a * (g * (r + v) - q),
                GAMMA,
            ),
            form(
                "γ multiplies the reward in place of the next value",
                lambda q, r, g, v, a: q + a * (g * r + v - q),
                GAMMA,
            ),
            form("γ multiplies the current estimate too", lambda q, r, g, v, a: q + a * (r + g * (v - q)), GAMMA),
            form(
                "γ multiplies the current estimate in place of the next value",
                lambda q, r, g, v, a: q + a * (r + v - g * q),
                GAMMA,
            ),
            form("γ multiplies the whole error", lambda q, r, g, v, a: q + a * g * (r + v - q), GAMMA),
            form("the next value is multiplied by γ twice", lambda q, r, g, v, a: q + a * (r + g * g * v - q), GAMMA),
            window(
                "γ multiplies each reward as it is added to the return",
                lambda rs, g: (g * discounted(rs, g), 0),
                is_monte_carlo,
                GAMMA,
            ),
            window(
                "the last reward counts most: the return is built in the wrong order",
                lambda rs, g: (discounted(rs[::-1], g), 0),
                is_monte_carlo,
                GAMMA,
            ),
        ),
    ),
    Fault(
        "estimate-not-subtracted",
        "adds α·target, without the −Q(s,a)",
        "With α = ½, Q(s,a) = 2 and a target of 2, nothing should change. Without the subtraction the entry becomes 3.",
        "Step towards the target: Q(s,a) + α·(target − Q(s,a)).",
        (
            form(
                "α·target is added, without subtracting the current estimate", lambda q, r, g, v, a: q + a * (r + g * v)
            ),
        ),
    ),
    Fault(
        "misplaced-step-size",
        "swaps α and 1−α, or α covers only part of the error",
        "With α = ¼, Q(s,a) = 0 and a target of 1, the entry becomes ¼. With α and 1−α swapped it becomes ¾.",
        "α multiplies the whole error: Q(s,a) + α·(r + γ·next − Q(s,a)).",
        (
            form("α and 1−α are swapped", lambda q, r, g, v, a: a * q + (1 - a) * (r + g * v), ALPHA),
            form("α multiplies only the reward", lambda q, r, g, v, a: q + a * r + g * v - q, ALPHA),
            form("α does not multiply the reward", lambda q, r, g, v, a: q + r + a * (g * v - q), ALPHA),
            form("α does not multiply the current estimate", lambda q, r, g, v, a: q + a * (r + g * v) - q, ALPHA),
            form("α does not multiply the next value", lambda q, r, g, v, a: (1 - a) * q + a * r + g * v, ALPHA),
            form("α does not multiply the target", lambda q, r, g, v, a: (1 - a) * q + r + g * v, ALPHA),
            Slip(
                "on a terminal step the entry is set to the reward, with no step size",
                {"at_terminal": "overwritten"},
                applies=lambda reading: reading.family == "returns" and reading.n == 1,
                of_setting=True,
            ),
        ),
    ),
    Fault(
        "wrong-error-sign",
        "subtracts the error, or uses its magnitude",
        "With α = ½, Q(s,a) = 0 and a target of −1, the entry becomes −½. With the sign lost it becomes ½.",
        "Add α·(target − estimate), keeping its sign.",
        (
            form(
                "the error is subtracted, so the estimate moves away from its target",
                lambda q, r, g, v, a: q - a * (r + g * v - q),
            ),
            form(
                "the error's magnitude is used, so values can only rise",
                lambda q, r, g, v, a: q + a * abs(r + g * v - q),
                r"abs\(",
            ),
        ),
    ),
]
