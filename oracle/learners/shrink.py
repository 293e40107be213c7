"""Lets Hypothesis find and shrink a script on which the code goes wrong, with constants that are easy by hand."""

from dataclasses import replace

from hypothesis import strategies as st

from ..faults.fault import Fault
from ..faults.learning import LEARNING
from ..faults.slips import Slip
from ..search import OutOfRuns, search
from ..verdict import Counterexample
from .fit import fit
from .reading import Reading
from .recording import Recording
from .trial import GOES_ON, IS_CUT, STAY, TERMINATES, Script, Trial, evidence_from
from .worked import lay_out

LONGEST = 8
RUNS = 60
WORK = 250_000  # lines of the user's code, over all runs
REWARDS = (1, -1, 0, 2)


class Search:
    """A case counts when the reference fails on it and `slip` explains it. Better, no other fault does."""

    def __init__(
        self, trial: Trial, right: Reading, slip: Slip | None, pins: dict[str, float], spare: list[float]
    ) -> None:
        self.trial, self.slip, self.spare = trial, slip, spare
        alpha = 0.25 if slip and "form" in slip.changes else 0.5  # ½ would hide a swap of α and 1−α
        self.pins = pins | {"alpha": alpha, "gamma": 0.5} | ({"lambda": 0.5} if "lambda" in pins else {})
        self.pins |= {"epsilon": 0.25, "epsilon-floor": 0.25} | ({"planning": 1} if "planning" in pins else {})
        self.right, self.runs, self.work = right, 0, 0
        self.tried: dict[str, bool] = {}
        self.best: tuple[tuple[bool, int], Recording, Reading] | None = None

    def is_of(self, fault: Fault) -> bool:
        return self.slip is not None and any(slip.message == self.slip.message for slip in fault.slips)

    def fails(self, moves: Script) -> bool:
        if repr(moves) not in self.tried:
            if self.runs >= RUNS or self.work >= WORK:
                raise OutOfRuns
            self.tried[repr(moves)] = self.run(moves)
        return self.tried[repr(moves)]

    def run(self, moves: Script) -> bool:
        shot = self.trial.shoot("probe", len(moves) + 1, self.pins, [*moves, [0, 0, GOES_ON]])
        self.runs, self.work = self.runs + 1, self.work + shot.reply["work"]
        evidence = evidence_from([shot], self.trial.layout) if self.trial.layout else []
        if not evidence:
            return False
        recording, effective = evidence[0].recordings[0], shot.effective
        right = replace(self.right, gamma=effective.get("gamma", self.right.gamma))
        right = replace(right, lam=effective.get("lambda", right.lam) if right.lam else 0.0)
        miss = fit([recording], right, self.spare).mismatch
        if not miss or (self.slip and not fit([recording], self.slip.of(right), self.spare)):
            return False
        length = recording.steps.index(miss[1].step) + 1
        shown = replace(recording, steps=recording.steps[:length])
        others = (s for fault in LEARNING if not self.is_of(fault) for s in fault.slips if s.applies(right))
        shared = self.slip is not None and any(fit([shown], other.of(right), self.spare) for other in others)
        if self.best is None or (shared, length) <= self.best[0]:
            self.best = (shared, length), recording, right
        return not shared or self.best[0][0]


def smallest_case(found: Search) -> Counterexample | None:
    # Drawn from short lists, because Hypothesis mixes constants from imported modules into wider ranges.
    ends = st.sampled_from((GOES_ON, GOES_ON, GOES_ON, TERMINATES, IS_CUT))
    step = st.tuples(st.sampled_from((0, 1, STAY, 2)), st.sampled_from(REWARDS), ends)
    search(st.lists(step.map(list), min_size=1, max_size=LONGEST), found.fails, RUNS, found.trial.session.seed)
    return found.best and lay_out(found.best[1], found.best[2], found.spare, smallest=True)
