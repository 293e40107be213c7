"""One learner on one model over many seeds, and what can honestly be said of the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..algorithms.bellman import v_from_q
from ..algorithms.errors import InputError
from ..algorithms.learners import ALGORITHMS, find_algorithm
from ..algorithms.mdp import MDP
from ..algorithms.options import Learner, accuracy, whole
from ..algorithms.runner import MAX_STEPS, learn
from ..algorithms.runs import Runs
from ..theory.certificates import CERTIFIABLE, Certified, certify
from ..theory.robbins_monro import Decision, decide, power_law
from .content import Curve, Plot, Table
from .prediction import Prediction, predict
from .statistics import BAND, Rate, fit_rate, median, median_curve
from .wording import count, figure, listed, percent, setting, slope

CHECKPOINTS = 49
MAX_SEEDS = 10_000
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
    """How much to run. To have converged, all runs must end within `tolerance` times the largest state value."""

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
    options: dict[str, Any]

    @property
    def learner(self) -> Learner:
        return self.runs.learner

    @property
    def final(self) -> np.ndarray:
        return self.runs.error[:, -1]

    @property
    def target(self) -> str:
        return self.learner.algorithm.learns

    @property
    def negligible(self) -> float:
        """Errors below this may be the reference's own."""
        return 2 * accuracy(self.learner.mdp)

    @cached_property
    def allowed(self) -> float:
        """The tolerance in the table's own units; those of the initial error if every true value is 0.

        State values set the scale, since one ruinous action, such as a step off a cliff, would inflate it.
        """
        learner, runs = self.learner, self.runs
        size = np.abs(self.values(runs.reference)[runs.scored.reshape(len(runs.scored), -1).any(axis=1)]).max()
        return float(self.tolerance * (size if size > self.negligible else np.abs(learner.q0[runs.scored]).max()))

    def values(self, table: np.ndarray) -> np.ndarray:
        """The state values in one of its tables."""
        learner = self.learner
        return (
            table
            if learner.on_states
            else v_from_q(learner.mdp, table, None if self.target == "Q*" else learner.policy)
        )

    @property
    def breached(self) -> int:
        """How many runs left their certificate, which a correct learner never does."""
        return int(np.count_nonzero(self.certified.breach)) if self.certified else 0

    @property
    def falling(self) -> bool:
        """Whether the data rule out an error that has all but levelled off, and it did not stop just at the end."""
        lately = fit_rate(self.runs.checkpoints, self.runs.error, self.negligible, decades=0.5)
        return bool(self.rate and lately and self.rate.high < LEVEL and lately.slope < LEVEL)

    @property
    def blown_up(self) -> np.ndarray:
        """[seed]: whether the error is a thousand times what the start and the rewards can account for."""
        learner, mdp = self.learner, self.learner.mdp
        horizon = 1 / (1 - mdp.gamma) if mdp.gamma < 1 else mdp.n_states
        rewards = mdp.largest_reward + learner.bonus_scale * bool(learner.bonus)
        sizes = (self.runs.error[:, 0].min(), np.abs(self.runs.reference).max(), rewards * horizon)
        return ~(self.final / 1000 <= sum(sizes)) | np.isinf(self.final)

    @cached_property
    def status(self) -> str:
        """Being near is not enough: a constant step or a constant ε can stay near for ever."""
        if self.blown_up.any():
            return "diverged"
        exact = self.final <= self.negligible
        near = (self.final <= self.allowed).all() and not self.floor and self.steps_average_noise
        # Runs that have become exact leave no slope to fit.
        return "converged" if exact.all() or (near and (self.falling or exact.mean() > 0.5)) else "not converged"

    @property
    def steps_average_noise(self) -> bool:
        """Whether α is known to tend to 0 with an infinite sum. Other steps converge only by becoming exact."""
        if self.steps_judged is None or self.steps_judged.robbins_monro:
            return True
        law = power_law(self.learner.alpha)
        return law is not None and 0 < law[1] <= 1

    @cached_property
    def steps_judged(self) -> Decision | None:
        return decide(self.learner.alpha) if "alpha" in self.learner.algorithm.options else None

    @cached_property
    def rate(self) -> Rate | None:
        return None if self.blown_up.any() else fit_rate(self.runs.checkpoints, self.runs.error, self.negligible)

    @cached_property
    def prediction(self) -> Prediction | str:
        return predict(self.runs)

    @cached_property
    def floor(self) -> float:
        """How far from the reference an on-policy learner that keeps exploring is known to head; otherwise 0."""
        limit, runs = None if "rule" in self.options else self.learner.limit, self.runs
        distance = 0 if limit is None else np.abs(limit - runs.reference)[runs.scored].max()
        return float(distance) if distance > self.negligible else 0.0

    def verdict(self) -> str:
        """Where the runs ended, and the reasons that the data and the settings give for it."""
        seeds, within = len(self.final), int((self.final <= max(self.allowed, self.negligible)).sum())
        if self.status == "diverged":
            opening = f"diverged: in {self.blown_up.sum()} of {count(seeds, 'run')} the table blew up."
        elif self.status == "converged":
            opening = f"converged: every run ended within {figure(self.final.max())} of {self.target}."
        else:
            opening = f"has not converged: {within} of {count(seeds, 'run')} ended within {figure(self.allowed)} of "
            opening += f"{self.target}, and the median error is {figure(median(self.final))}."
        return " ".join([f"{self.label} {opening}", *self._reasons()])

    def _reasons(self) -> list[str]:
        runs, reasons = self.runs, []
        if self.status == "not converged":
            if untried := int(median((runs.scored_visits == 0).sum(axis=1))):
                reasons.append(f"A typical run never tried {untried:,} of the {runs.scored.sum():,} reachable entries.")
            else:
                rarest = int(median(runs.scored_visits.min(axis=1)))
                reasons.append(f"A typical run tried its rarest entry {count(rarest, 'time')}.")
        if self.status == "not converged" and not self.floor and self.steps_average_noise:
            reasons.append("The error is still falling." if self.falling else "The data show no steady fall.")
        if self.floor and self.learner.limit is not None:
            distance = figure(median(runs.error_against(self.learner.limit)))
            reasons.append(f"Its own limit is the value of exploring, {figure(self.floor)} from Q*, ")
            reasons[-1] += f"and the median run ended {distance} from that."
        if self.steps_judged and self.steps_judged.robbins_monro is False:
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
        parts = [f"α = {learner.alpha}"] * (self.steps_judged is not None)
        parts += [f"ε = {learner.epsilon}"] * (learner.epsilon is not None)
        stated = {"alpha", "epsilon"} if learner.epsilon else {"alpha"}
        parts += [setting(name, value) for name, value in self.options.items() if name not in stated]
        parts += ["the uniform policy"] * (learner.policy is not None and "policy" not in self.options)
        return f"With {listed(parts)}"

    def facts(self) -> dict[str, Any]:
        ends = {"median": median(self.final), "worst": self.final.max()}
        errors = {name: float(value) if np.isfinite(value) else None for name, value in ends.items()}
        return {"learner": self.label, "status": self.status, "error": errors, "tolerance": self.allowed}


def run(label: str, mdp: MDP, algorithm: Any, budget: Budget, bounds: bool = False, **options: Any) -> Experiment:
    """With `bounds`, certificates are followed too, if the algorithm has them."""
    how: dict[str, Any] = budget.how | {"checkpoints": CHECKPOINTS} | options
    known = find_algorithm(algorithm) in [ALGORITHMS[name] for name in CERTIFIABLE]
    certified = certify(mdp, algorithm, **how) if bounds and known and not {"rule", "groups"} & options.keys() else None
    runs = certified.runs if certified else learn(mdp, algorithm, **how)
    return Experiment(label, runs, certified, budget.tolerance, options)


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
        f"that every run's error ended below {tolerance} of the largest state value, and was nil or still "
        f"falling, with no other limit known. No finite run proves a limit."
    )
    return Table(name, caption, [header[k] for k in used], [[row[k] for k in used] for row in rows])
