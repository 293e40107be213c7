"""The two kinds of report: the tour of the theory, and the study of one model."""

from collections.abc import Callable, Iterable, Sequence

from ..algorithms.errors import InputError
from ..algorithms.mdp import MDP
from ..algorithms.options import configure
from .content import Report, Section
from .experiment import Budget, Experiment, run
from .sections import (
    claims,
    convergence,
    exploration,
    generalisation,
    optimism,
    policies,
    propagation,
    sarsa,
    step_sizes,
    value_iteration,
)
from .variants import Variant, variants
from .wording import count

Compute = Callable[[Budget], Section]
TOUR: dict[str, Compute] = {
    "value-iteration": value_iteration.tour,
    "learning": convergence.tour,
    "step-sizes": step_sizes.tour,
    "sarsa": sarsa.tour,
    "optimism": optimism.tour,
    "exploration": exploration.tour,
    "propagation": propagation.tour,
    "generalisation": generalisation.tour,
    "claims": claims.tour,
}


def tour(budget: Budget | None = None, sections: Iterable[str] = ()) -> Report:
    """The whole tour, or only these sections of it."""
    budget = budget or Budget()
    introduction = (
        "Each section asks one question, answers it from this run's own data, and draws the theory beside the "
        "measurement. Errors are the largest over the reachable entries of a table."
    )
    computed = _computed(TOUR, sections, budget)
    return Report("Tabular reinforcement learning, measured", introduction, budget.seed, computed)


def model_report(
    mdp: MDP,
    learners: Sequence[Variant] = (),
    budget: Budget | None = None,
    sections: Iterable[str] = (),
    name: str = "an MDP",
) -> Report:
    """A report on one model, by default with TD(0), Q-learning and SARSA."""
    mdp, learners, budget = mdp.as_float(), learners or variants(), budget or Budget()
    for learner in learners:  # so that a mistake in the last is not found only after running the others
        configure(mdp, learner.algorithm, **{k: v for k, v in learner.options.items() if k != "episode_limit"})
    done: list[Experiment] = []

    def experiments(budget: Budget) -> list[Experiment]:
        for k, learner in list(enumerate(learners))[len(done) :]:
            share = budget.share(k, len(learners))
            done.append(run(learner.label, mdp, learner.algorithm, share, bounds=True, **learner.options))
        return done

    plan: dict[str, Compute] = {
        "solution": lambda budget: policies.solution(mdp),
        "value-iteration": lambda budget: value_iteration.on_model(mdp),
        "learning": lambda budget: convergence.compare("Do the learners converge?", experiments(budget)),
        "policies": lambda budget: policies.learned(mdp, experiments(budget)),
        "claims": claims.tour,
    }
    introduction = (
        f"{count(mdp.n_states, 'state')} and {count(mdp.n_actions, 'action')} at γ = {mdp.gamma:.12g}, with "
        f"{count(int(mdp.reachable_pairs.sum()), 'reachable pair')}, over which errors are taken. Each learner runs "
        f"for {count(budget.steps, 'step')} on {count(budget.seeds, 'seed')}. Every answer is computed from these runs."
    )
    return Report(f"Convergence on {name}", introduction, budget.seed, _computed(plan, sections, budget))


def _computed(plan: dict[str, Compute], wanted: Iterable[str], budget: Budget) -> dict[str, Section]:
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    for name in wanted:
        if name not in plan:
            raise InputError(f"this report has no section {name!r}; it has {', '.join(plan)}")
    names = [name for name in plan if name in wanted or not wanted]
    return {name: plan[name](budget.share(k, len(names))) for k, name in enumerate(names)}
