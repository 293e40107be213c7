"""Faults in the next value that a target is made from."""

from ...algorithms import rules
from ..learners.reading import best, crossed, expected, taken
from .fault import Fault
from .slips import (
    ANY,
    GAMMA,
    MAX,
    Slip,
    at_least_the_best,
    column,
    everything,
    from_any_state,
    from_state,
    target,
    values,
)

TARGETS = [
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
                vague=True,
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
            target(
                "the next value is read from another state's row than the next state's",
                (best,),
                from_any_state,
                MAX,
                vague=True,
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
]
