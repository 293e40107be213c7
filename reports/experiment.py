"""One learner on one model over many seeds, and what can honestly be said of the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..algorithms.errors import InputError
from ..algorithms.learners import ALGORITHMS
from ..algorithms.mdp import MDP
from ..algorithms.options import ACCURACY, Learner, configure, whole
from ..algorithms.runner import MAX_STEPS, learn
from ..algorithms.runs import Runs
from ..theory.certificates import CERTIFIABLE, Certified, certify
from ..theory.robbins_monro import decide
from .content import Curve, Plot, Table
from .prediction import Prediction, predict
from .statistics import BAND, Rate, fit_rate, median, median_curve
from .wording import count, figure, percent, slope

CHECKPOINTS = 49
MAX_SEEDS = 10_000
EXACT = 10 * ACCURACY  # errors below this are the reference's own
LEVEL = -0.05  # the slope at which halving the error takes a million times the steps
ERROR = "largest error in the table"
THEORY = (
    r"The error is $\Vert Q_t - Q^* \Vert_\infty$ over the reachable pairs; for a learner that evaluates a policy, "
    r"it is taken against that policy's values. The certified bound is $E_t + {|W_t|}$, where $W_t$ averages the noise "
    r"in the targets and $E_t$ is what the contraction leaves of the rest. It is computed from the transitions alone, "
    r"holds on every sample path, and is checked at every step.",
    r"With $\alpha_n \approx c/n^\omega$ the late error is Gaussian with covariance $\Sigma/t^\omega$, where $\Sigma$ "
    r"solves a Lyapunov equation in the model and the visit frequencies. That is the prediction: nothing in it is "
    r"fitted to the errors. The fitted rate is the slope on log–log axes over the last 1.5 decades, with a 95% "
    r"interval over the seeds.",
)


@dataclass(frozen=True)
class Budget:
    """How much to run. To count as converged, all runs must end within `tolerance` times the largest true value."""

    seed: int = 0
    seeds: int = 32
    steps: int = 1_000_000
    tolerance: float = 0.05
    progress: Callable[[float, float], None] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", whole("steps", self.steps, 1, MAX_STEPS))
        object.__setattr__(self, "seeds", whole("seeds", self.seeds, 1, MAX_SEEDS))
        if not 0 < self.tolerance < 1:
            raise InputError(f"the tolerance is a share of the largest value, between 0 and 1, not {self.tolerance}")

    def share(self, part: int, parts: int) -> "Budget":
        """The same, reporting its progress as one part of the whole."""
        if (report := self.progress) is None:
            return self
        return replace(self, progress=lambda done, total: report(part + done / total, parts))

    @property
    def how(self) -> dict[str, Any]:
        return {"seed": self.seed, "seeds": self.seeds, "steps": self.steps, "progress": self.progress}


@dataclass(frozen=True)
class Experiment:
    label: str
    runs: Runs
    certified: Certified | None
    tolerance: float

    @property
    def learner(self) -> Learner:
        return self.runs.learner

    @property
    def final(self) -> np.ndarray:
        return self.runs.error[:, -1]

    @property
    def target(self) -> str:
        return self.learner.algorithm.learns

    @cached_property
    def allowed(self) -> float:
        """The tolerance in the table's own units; those of the initial error if every true value is 0."""
        runs = self.runs
        size = np.abs(runs.reference[runs.scored]).max()
        return float(self.tolerance * (size if size > ACCURACY else np.abs(self.learner.q0[runs.scored]).max()))

    @property
    def breached(self) -> int:
        """How many runs left their certificate, which a correct learner never does."""
        return int(np.count_nonzero(self.certified.breach)) if self.certified else 0

    @property
    def falling(self) -> bool:
        """Whether the data rule out an error that has all but levelled off."""
        return self.rate is not None and self.rate.high < LEVEL

    @cached_property
    def status(self) -> str:
        """Being near is not enough: a constant step or a constant ε can stay near for ever."""
        if not np.isfinite(self.final).all():
            return "diverged"
        exact = self.final <= EXACT
        near = (self.final <= self.allowed).all() and not self.floor
        # Runs that have become exact leave no slope to fit.
        return "converged" if exact.all() or (near and (self.falling or exact.mean() > 0.5)) else "not converged"

    @cached_property
    def rate(self) -> Rate | None:
        return fit_rate(self.runs.checkpoints, self.runs.error, EXACT)

    @cached_property
    def prediction(self) -> Prediction | str:
        return predict(self.runs)

    @cached_property
    def floor(self) -> float:
        """How far from the reference an on-policy learner that keeps exploring is known to head; otherwise 0."""
        limit, runs = self.learner.limit, self.runs
        distance = 0 if limit is None else np.abs(limit - runs.reference)[runs.scored].max()
        return float(distance) if distance > EXACT else 0.0

    def verdict(self) -> str:
        """Where the runs ended, and the reasons that the data and the settings give for it."""
        seeds, within = len(self.final), int((self.final <= max(self.allowed, EXACT)).sum())
        if self.status == "diverged":
            opening = f"diverged: {np.isinf(self.final).sum()} of {count(seeds, 'run')} ended without a finite table."
        elif self.status == "converged":
            opening = f"converged: every run ended within {figure(self.final.max())} of {self.target}."
        else:
            opening = f"has not converged: {within} of {count(seeds, 'run')} ended within {figure(self.allowed)} of "
            opening += f"{self.target}, and the median error is {figure(median(self.final))}."
        return " ".join([f"{self.label} {opening}", *self._reasons()])

    def _reasons(self) -> list[str]:
        runs, reasons = self.runs, []
        visits = runs.visits.sum(axis=2) if self.learner.on_states else runs.visits
        if self.status == "not converged":
            if untried := int(median((visits[:, runs.scored] == 0).sum(axis=1))):
                reasons.append(f"A typical run never tried {untried:,} of the {runs.scored.sum():,} reachable entries.")
            else:
                rarest = int(median(visits[:, runs.scored].min(axis=1)))
                reasons.append(f"A typical run tried its rarest entry {count(rarest, 'time')}.")
        if self.status == "not converged" and not self.floor:
            reasons.append("The error is still falling." if self.falling else "The data show no steady fall.")
        if self.floor and self.learner.limit is not None:
            distance = figure(median(runs.error_against(self.learner.limit)))
            reasons.append(f"Its own limit is the value of exploring, {figure(self.floor)} from Q*, ")
            reasons[-1] += f"and the median run ended {distance} from that."
        if "alpha" in self.learner.algorithm.options and decide(self.learner.alpha).robbins_monro is False:
            reasons.append("Its step size does not meet the Robbins–Monro conditions.")
        if self.breached:
            reasons.append(f"{count(self.breached, 'run')} left the certified band: the updates are not as declared.")
        return reasons

    def curve(self, colour: int) -> Curve:
        return median_curve(self.label, self.runs.checkpoints, self.runs.error, colour)

    def predicted(self, label: str, colour: int = -1, in_legend: bool = True) -> list[Curve]:
        """The prediction over the later half of the axis, if there is one."""
        late = self.runs.checkpoints[self.runs.checkpoints >= self.runs.checkpoints[-1] ** 0.5]
        if isinstance(self.prediction, str):
            return []
        return [Curve(label, late, self.prediction(late), "theory", colour, in_legend=in_legend)]

    def plot(self, name: str, colour: int) -> Plot:
        """Its error, with everything that theory has to say about it."""
        steps = self.runs.checkpoints
        curves = [median_curve("measured error", steps, self.runs.error, colour)]
        if self.certified:
            curves.append(Curve("certified bound", steps, median(self.certified.envelope), "bound"))
        curves += self.predicted("asymptotic prediction")
        if self.floor:
            curves.append(Curve("its own limit", steps, self.floor, "theory"))
        if self.rate:
            label = f"fit ÷ 3: slope {slope(self.rate.slope)}"
            curves.append(Curve(label, self.rate.steps, self.rate.line / 3, "fit", colour))  # clear of the rest
        missing = f" No prediction: {self.prediction}." if isinstance(self.prediction, str) else ""
        caption = f"{self.settings()}. {BAND}{missing}"
        title = f"{self.label}: {self.status}"
        return Plot(name, title, caption, "steps", f"largest error against {self.target}", curves)

    def settings(self) -> str:
        learner = self.learner
        parts = [f"α = {learner.alpha}"] * ("alpha" in learner.algorithm.options)
        if learner.policy is not None:
            return "With " + ", ".join([*parts, "under a fixed policy"])
        choice = f"ε = {learner.epsilon}" if learner.epsilon else f"softmax at temperature {learner.temperature}"
        return "With " + ", ".join([*parts, choice])

    def facts(self) -> dict[str, Any]:
        ends = {"median": median(self.final), "worst": self.final.max()}
        errors = {name: float(value) if np.isfinite(value) else None for name, value in ends.items()}
        return {"learner": self.label, "status": self.status, "error": errors, "tolerance": self.allowed}


def run(label: str, mdp: MDP, algorithm: Any, budget: Budget, bounds: bool = False, **options: Any) -> Experiment:
    """With `bounds`, certificates are followed too, if the algorithm has them."""
    how = budget.how | {"checkpoints": CHECKPOINTS, "episode_limit": options.pop("episode_limit", None)} | options
    learner = configure(mdp, algorithm, **options)
    if bounds and learner.algorithm in [ALGORITHMS[name] for name in CERTIFIABLE] and learner.groups is None:
        certified = certify(mdp, algorithm, **how)
        return Experiment(label, certified.runs, certified, budget.tolerance)
    return Experiment(label, learn(mdp, algorithm, **how), None, budget.tolerance)


def summary(name: str, experiments: list[Experiment], first: str = "learner") -> Table:
    """The final errors, beside theory. Columns that are empty throughout are left out."""
    header = [first, "status", "median error", "worst error", "median bound", "predicted error", "fitted slope"]
    rows = [
        [e.label, e.status, median(e.final), e.final.max(), e.certified and median(e.certified.envelope[:, -1])]
        + [None if isinstance(e.prediction, str) else float(e.prediction(e.runs.checkpoints[-1]))]
        + [e.rate and str(e.rate)]
        for e in experiments
    ]
    used = [k for k in range(len(header)) if any(row[k] is not None for row in rows)]
    runs, tolerance = experiments[0].runs, percent(experiments[0].tolerance)
    caption = (
        f"After {count(int(runs.checkpoints[-1]), 'step')}, over {count(len(runs.error), 'seed')}. “Converged” means "
        f"that every run ended within {tolerance} of the largest true value, with the error exact or still falling "
        f"and no other limit known. No finite run proves a limit."
    )
    return Table(name, caption, [header[k] for k in used], [[row[k] for k in used] for row in rows])
