"""Faults of the methods that reach further than one step."""

from .fault import Fault
from .slips import GAMMA, TRACE, Slip, discounted, is_monte_carlo, is_n_step, of_traces, window

MULTISTEP = [
    Fault(
        "trace-not-reset",
        "carries eligibility traces into the next episode",
        "The first update of an episode changes one entry. With old traces it changes the last episode's too.",
        "Set every trace to 0 at the start of each episode.",
        (
            of_traces(
                "traces are carried over from one episode to the next",
                rf"^(self\.)?{TRACE} *= .*(zeros|dict|\{{)",
                resets=False,
            ),
        ),
    ),
    Fault(
        "wrong-trace-decay",
        "decays traces by the wrong factor or at the wrong moment",
        "With γ = λ = ½, the pair visited one step ago has a trace of ¼, and the present pair has 1.",
        "Multiply every trace by γλ once a step, after the update or before the new visit is added.",
        tuple(
            of_traces(message, r"\*=", rf"lam|λ|{GAMMA}", **changes)
            for message, changes in {
                "traces decay by λ alone, not by γλ": {"decay": lambda z, g, lam: lam * z},
                "traces decay by γ alone, not by γλ": {"decay": lambda z, g, lam: g * z},
                "traces never decay": {"decay": lambda z, g, lam: z},
                "traces decay twice a step": {"decay": lambda z, g, lam: (g * lam) ** 2 * z},
                "the new visit's trace is decayed before it is used": {"decays_before_use": True},
            }.items()
        ),
    ),
    Fault(
        "wrong-trace-cut",
        "cuts Watkins's traces on the wrong actions, or never",
        "After an exploratory action, the next update changes only its own entry.",
        "Keep the traces when the next action is greedy, and set them all to 0 when it is not.",
        tuple(
            Slip(
                message,
                {"cuts": cuts},
                (r"^if .*(==|!=|<|>)", r"^if ", r"\*="),
                lambda reading: reading.cuts == "watkins",
            )
            for cuts, message in {
                "never": "traces are not cut after an exploratory action",
                "reversed": "traces are cut after greedy actions and kept after exploratory ones",
                "late": "traces are cut by the action just taken, not by the next one",
                "any": "traces are kept after some exploratory actions",
            }.items()
        ),
    ),
    Fault(
        "wrong-n-step-window",
        "is off by one in an n-step return, or in its power of γ",
        "With n = 2 and γ = ½, the return is R₁ + ½·R₂ + ¼·Q(S₂,A₂).",
        "Sum n rewards with the powers γ⁰ to γⁿ⁻¹, and add γⁿ times the value n steps on.",
        (
            window(
                "the value n steps on is discounted by γⁿ⁻¹, not γⁿ",
                lambda rs, g: (discounted(rs, g), g ** (len(rs) - 1)),
                is_n_step,
                r"\*\* *\(?(self\.)?n\b",
            ),
            window(
                "the value n steps on is discounted by γⁿ⁺¹, not γⁿ",
                lambda rs, g: (discounted(rs, g), g ** (len(rs) + 1)),
                is_n_step,
                r"\*\* *\(?(self\.)?n\b",
            ),
            window(
                "the value n steps on is discounted by γ, not γⁿ",
                lambda rs, g: (discounted(rs, g), g),
                is_n_step,
                GAMMA,
            ),
            window("the value n steps on is not discounted", lambda rs, g: (discounted(rs, g), 1), is_n_step, r"\+="),
            window(
                "each reward's power of γ is one too high",
                lambda rs, g: (g * discounted(rs, g), g ** len(rs)),
                is_n_step,
                r"\*\*",
            ),
            window(
                "a full window leaves out its last reward",
                lambda rs, g: (discounted(rs[:2], g), g ** len(rs)),
                lambda reading: reading.n == 3,
                r"\bn *- *1",
            ),
            window("the rewards are not discounted", lambda rs, g: (sum(rs), g ** len(rs)), is_n_step, r"sum\(|\+="),
            window(
                "the return leaves out its last reward",
                lambda rs, g: (discounted(rs[:-1], g), g ** len(rs)),
                is_n_step,
                r"range\(.*min",
                r"range\(",
            ),
        ),
    ),
    Fault(
        "wrong-planning-update",
        "makes simulated updates that do not follow Dyna's model or its real rule",
        "If (s,a) gave r = 1 and led to s′, each simulated update of (s,a) uses that r and that s′.",
        "Draw a pair that was tried, read its reward and next state from the model, and apply the same rule.",
        (
            Slip(
                "the real update is right, but a simulated one does not follow from any transition seen from its pair",
                {"plans": False},
                (),
                lambda reading: reading.family == "dyna",
                vague=True,
            ),
        ),
    ),
    Fault(
        "wrong-visit",
        "averages other visits than the first, or every, as it claims",
        "In the episode A, A, end with rewards 1 and 1 and γ = 1, A's first visit returns 2 and its last returns 1.",
        "For first visits, use step t only if its state (or pair) does not occur before t.",
        (
            Slip(
                "the return after the last visit is used, not the first",
                {"visits": "last"},
                (r"^if .*\bin\b",),
                is_monte_carlo,
            ),
            Slip(
                "a pair is skipped when only its state was seen before",
                {"visits": "first of the state"},
                (r"^if .*\bin\b",),
                is_monte_carlo,
            ),
            Slip(
                "first-visit returns are divided by the count of all visits",
                {"visits": "first", "counts_all": True},
                (r"\+= *1\b",),
                is_monte_carlo,
            ),
        ),
    ),
]
