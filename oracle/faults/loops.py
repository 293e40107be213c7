"""Faults of the training loop, and at the ends of episodes."""

from .fault import Fault
from .slips import DONE, GAMMA, Slip, bootstraps

LOOPS = [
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
                "a time limit is treated as terminal: the next value is dropped when the episode is only truncated",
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
]
