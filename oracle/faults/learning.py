"""Faults of learners. Each slip is a wrong reading, and a fault is named when one of its slips explains every step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ...algorithms import rules
from ..learners.reading import WHOLE_EPISODE, Reading, View, best, crossed, expected, taken
from ..learners.recording import Step
from .fault import Fault


@dataclass(frozen=True)
class Slip:
    """`changes` turn a right reading into the wrong one, where it `applies`. `cues` find the line, the best first.

    A slip `of_setting` does no harm in some environments, so code that is tied to one is only accused if it shows there.
    """

    message: str
    changes: dict[str, Any]
    cues: tuple[str, ...] = ()
    applies: Callable[[Reading], bool] = lambda reading: True
    of_setting: bool = False

    def of(self, reading: Reading) -> Reading:
        return replace(reading, **self.changes)


def form(message: str, rule: Callable[..., float], *cues: str) -> Slip:
    """A wrong formula in the estimate q, the reward r, the discount g, the next value v and the step size a."""
    return Slip(message, {"form": rule}, cues)


def target(
    message: str, replaces: tuple[Any, ...], value: Callable[[View], list[float]], *cues: str, **more: Any
) -> Slip:
    return Slip(message, {"next_value": value}, cues, lambda reading: reading.next_value in replaces, **more)


def window(message: str, rule: Callable[[list[float], float], tuple[float, float]], applies: Any, *cues: str) -> Slip:
    return Slip(message, {"window": rule}, cues, applies)


def of_traces(message: str, *cues: str, **changes: Any) -> Slip:
    return Slip(message, changes, cues, lambda reading: reading.family == "traces")


def is_n_step(reading: Reading) -> bool:
    return reading.family == "returns" and 1 < reading.n < WHOLE_EPISODE


def is_monte_carlo(reading: Reading) -> bool:
    return reading.n == WHOLE_EPISODE and not reading.mixed


def bootstraps(reading: Reading) -> bool:
    return not is_monte_carlo(reading)


def from_state(view: View, state: Any) -> list[float]:
    """Any next value that a rule might form from another state's row."""
    moved = replace(view, step=replace(view.step, next_state=state), allowed=set())
    return [*moved.ahead.values(), *expected(moved)]


def column(view: View, action: Any) -> list[float]:
    return [row.get(action, 0.0) for (twin, _), row in view.table.rows.items() if twin == view.twin]


def everything(view: View) -> list[float]:
    """With 0 for the rows that were never visited, which the recording leaves out."""
    return [0.0, *(value for row in view.table.rows.values() for value in row.values())]


def at_least_the_best(view: View) -> list[float]:
    floor = min(best(view))
    return [value for value in set(everything(view)) if value >= floor]


def values(view: View) -> list[float]:
    return list(view.ahead.values())


def undiscounted_in(twin: int) -> Callable[[float, Step], float]:
    return lambda gamma, step: 1.0 if any(cell[0] == twin for cell in step.changes) or not step.changes else gamma


def discounted(rewards: list[float], gamma: float) -> float:
    return rules.n_step_return(rewards, gamma, 0.0)


ANY = (best, taken, expected, crossed)
GAMMA = r"gamm?a|discount|γ"
ALPHA = r"alpha|alfa|\blr\b|rate|step_?size|α"
DONE = r"\b(done|term\w*|end\w*|over|finished)\b"
ADDS_REWARD = r"\b(r|rew\w*)\b *\+|\+ *(r|rew\w*)\b"
MAX = r"\b(a?max|a?min)\b"
TRACE = r"\b(e|z|\w*trace\w*|elig\w*)\b"

LEARNING = [
    Fault(
        "missing-discount",
        "leaves γ out, everywhere or on one branch",
        "With α = ½, γ = ½, Q(s,a) = 0, r = 1 and a next value of 2, the update is 0 + ½(1 + ½·2 − 0) = 1. Without γ it is 3/2.",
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
    Fault(
        "argmax-as-value",
        "bootstraps from an action's index, not its value",
        "If the next row is (0, 0, 5), its max is 5 and its argmax is 2.",
        "Use max for the value; argmax gives the action.",
        (
            target(
                "the target uses the index of the best next action, not its value",
                (best, taken, crossed),
                lambda view: [i for i, value in enumerate(values(view)) if value == max(values(view))],
                r"^(?!return).*argmax.*",
                GAMMA,
            ),
            target(
                "the target uses the next action's index, not its value",
                (taken,),
                lambda view: [
                    a[0]
                    for a in ([view.step.next_action] if view.step.next_action else view.ahead)
                    if a and isinstance(a[0], int)
                ],
            ),
        ),
    ),
    Fault(
        "max-starts-at-zero",
        "floors a running max at 0, which is wrong for negative values",
        "If the next row is (−3, −1), its max is −1. A running max that starts at 0 stays 0.",
        "Start a running max at −inf, or at the first value.",
        (
            target(
                "the max over the next actions never goes below 0, which is wrong when all their values are negative",
                (best,),
                lambda view: [max(value, 0.0) for value in best(view)],
                r"^\w*(max|best|high|top|val)\w* *= *0(\.0*)?$|max\(0",
                r"^\w+ *= *0(\.0*)?$",
                of_setting=True,
            ),
        ),
    ),
    Fault(
        "max-over-wrong-set",
        "takes the max over the wrong slice, or a min",
        "If the next row is (1, 2) and another row holds a 9, the target uses 2.",
        "Take the max over all the actions of the next state, and nothing else.",
        (
            target(
                "the target uses the least of the next state's values", (best,), lambda view: [min(values(view))], MAX
            ),
            target(
                "the target uses the next state's value for the action just taken",
                (best,),
                lambda view: [view.ahead.get(view.step.action, 0.0)],
                MAX,
            ),
            target("the max leaves out the last action", (best,), lambda view: [max(values(view)[:-1] or [0])], MAX),
            target("the max leaves out the first action", (best,), lambda view: [max(values(view)[1:] or [0])], MAX),
            target(
                "the max runs over the states, for one action",
                (best,),
                lambda view: [max(column(view, a), default=0.0) for a in view.table.columns],
                MAX,
            ),
            target("the max runs over the whole table", (best,), lambda view: [max(everything(view))], MAX),
            target(
                "the max runs over several states' values, not only the next state's",
                (best,),
                at_least_the_best,
                MAX,
            ),
        ),
    ),
    Fault(
        "wrong-bootstrap-state",
        "reads the next value from s, or another state than s′",
        "After moving from A (value 1) to B (value 5), the target uses 5.",
        "Read the next value from the state that the step led to, before overwriting the current state.",
        (
            target(
                "the next value is read from the current state, not from the next",
                ANY,
                lambda view: from_state(view, view.step.state),
                GAMMA,
            ),
        ),
    ),
    Fault(
        "wrong-expectation",
        "weights Expected SARSA's next values by other than its policy's probabilities",
        "With ε = ½ and a next row of (4, 0), the weights are (¾, ¼) and the expectation is 3.",
        "Give each action ε/|A|, and share 1−ε among the greedy ones on top of that.",
        tuple(
            target(
                message,
                (expected,),
                lambda view, rule=rule: rule(sorted(values(view)), view.epsilon),
                r"1(\.0)? *- *\S*(eps|ε)",
                "eps|ε|mean",
            )
            for message, rule in {
                "the greedy action's weight is 1−ε, without its own ε/|A|": lambda q, e: [
                    (1 - e) * q[-1] + e * sum(q[:-1]) / len(q)
                ],
                "each tied best action gets the whole 1−ε": lambda q, e: [
                    (1 - e) * q[-1] * q.count(q[-1]) + e * sum(q) / len(q)
                ],
                "ε and 1−ε are swapped in the expectation": lambda q, e: [rules.epsilon_greedy_value(q, 1 - e)],
                "each action gets ε, not ε/|A|": lambda q, e: [
                    (1 - e) * q[-1] + e * sum(q),
                    (1 - e) * q[-1] + e * sum(q[:-1]),
                ],
                "the next values are averaged with equal weights": lambda q, e: [sum(q) / len(q)],
                "the next values are added up without weights": lambda q, e: [sum(q)],
            }.items()
        )
        + (
            Slip(
                "the expectation keeps the first ε while the policy's falls",
                {"first_epsilon": True},
                ("eps|ε",),
                lambda reading: reading.uses_epsilon,
            ),
        ),
    ),
    Fault(
        "next-action-not-taken",
        "lets SARSA bootstrap from an action that it does not then take",
        "If the next row is (4, 0) and the second action is taken next, the target uses 0.",
        "Choose the next action once, use it in the target, and take that same action on the next step.",
        (
            target(
                "the action in the target is not the one taken next",
                (taken,),
                values,
                r"^\w+ *= .*(greedy|choose|select|sample|polic|pick|act)\w*\(.*\b(s|state|obs)\b",
            ),
        ),
    ),
    Fault(
        "double-q-same-table",
        "selects and evaluates Double Q-learning's next action with the same table",
        "With Q₁(s′) = (1, 0) and Q₂(s′) = (2, 9), updating Q₁ picks the first action and values it at 2.",
        "Pick the next action with the table being updated, and read its value from the other one.",
        (
            target(
                "one table both picks the next action and values it",
                (crossed,),
                lambda view: [
                    *crossed(view),
                    *(max(view.table.row(view.step.next_state, twin).values()) for twin in (0, 1)),
                ],
            ),
        ),
    ),
    Fault(
        "state-not-advanced",
        "keeps updating a stale state or action",
        "After the steps A→B and B→C, the second update belongs to B.",
        "End each step by making the next state, and for SARSA the next action, the current one.",
        (
            Slip(
                "every update goes to the episode's first state",
                {"cell": lambda step, episode, _: (episode[0].state, step.action)},
            ),
            Slip(
                "every update goes to the episode's first action",
                {"cell": lambda step, episode, _: (step.state, episode[0].action)},
            ),
        ),
    ),
    Fault(
        "episode-boundary-leak",
        "makes an update that spans a reset",
        "If one episode ends in G and the next starts in A, no update may join G and A.",
        "Update from the step's own result before resetting, and take the current state from the reset.",
        (
            Slip(
                "after a reset the last episode's final state is still taken for the current one",
                {
                    "cell": lambda step, _, previous: (
                        previous.next_state if step.first and previous else step.state,
                        step.action,
                    )
                },
                (r"^[\w.]+\.reset\(", r"\.reset\("),
            ),
            Slip(
                "after a time limit the update bootstraps from the next episode's first state",
                {"at_cut": "restarted"},
                (r"\.reset\(",),
                bootstraps,
            ),
            Slip(
                "an episode's last update bootstraps from the next episode's first state",
                {"at_terminal": "restarted", "at_cut": "restarted"},
                (r"\.reset\(",),
                bootstraps,
            ),
        ),
    ),
    Fault(
        "bootstrap-past-terminal",
        "lets a non-zero value in from behind a terminal transition",
        "On a terminal step with r = 1 the target is 1, whatever the table holds for the state reached.",
        "Use the reward alone as the target when the episode terminates.",
        (
            Slip(
                "a terminal step still adds the value of the state reached, and that value is not 0",
                {"at_terminal": "open"},
                (GAMMA,),
                bootstraps,
            ),
        ),
    ),
    Fault(
        "truncation-as-terminal",
        "drops the bootstrap at a time limit, under an API that tells the two apart",
        "If time runs out in a state worth 4, with r = 0 and γ = ½, the target is 2, not 0.",
        "Drop the next value only when `terminated`. Use `terminated or truncated` only to leave the loop.",
        (
            Slip(
                "a time limit is treated as a terminal state: the next value is dropped when the episode is only truncated",
                {"at_cut": "masked"},
                (r"(\bor\b|\|).*trunc|trunc.*(\bor\b|\|)", r"\bor\b", DONE),
                bootstraps,
                of_setting=True,
            ),
        ),
    ),
    Fault(
        "terminal-update-skipped",
        "leaves the episode before learning from its last step",
        "If only the last step pays, and that step is not learnt from, the table stays 0 for ever.",
        "Update first, with the reward alone as the target, and then leave the loop.",
        (
            Slip(
                "the episode is left before its last step is learnt from",
                {"at_terminal": "skipped"},
                (rf"^if .*{DONE}", "^break"),
            ),
        ),
    ),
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
