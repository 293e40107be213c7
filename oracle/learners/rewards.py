"""The rewards that code was seen to put in place of the environment's."""

from collections.abc import Iterator
from dataclasses import replace
from math import isclose

from ..inside.rewards import ITSELF
from .recording import Recording

HELD = "held"  # not seen when it was made, but found in a variable at the next step
MOST = 3  # uses; later ones are mostly scores for a log


def rewritten(recordings: list[Recording], gammas: list[float]) -> Iterator[tuple[str, list[Recording]]]:
    """Each use that shows a rewriting, with the recordings under its rewards."""
    seen = dict.fromkeys(use for recording in recordings for step in recording.steps for use in step.rewards)
    for use in [*seen][:MOST] + [HELD] * (ITSELF not in seen):
        new = [under(use, recording) for recording in recordings]
        if is_new(new, recordings, gammas) and follows_the_transition(new):
            yield use, new


def under(use: str, recording: Recording) -> Recording:
    if use == HELD:
        cut = replace(recording, steps=recording.steps[:-1])
        return cut.with_rewards([(step.settings.get("reward") or [step.reward])[-1] for step in cut.steps])
    return recording.with_rewards([s.rewards.get(use, s.rewards.get(ITSELF, s.reward)) for s in recording.steps])


def is_new(new: list[Recording], old: list[Recording], gammas: list[float]) -> bool:
    """γ times the old rewards is a fault, and no rewriting."""
    pairs = [pair for one, other in zip(new, old, strict=True) for pair in zip(one.steps, other.steps, strict=False)]
    return not any(all(isclose(now.reward, factor * was.reward) for now, was in pairs) for factor in (1, *gammas))


def follows_the_transition(recordings: list[Recording]) -> bool:
    """Whether like transitions get like rewards, and none an estimate. A step cap may set the last one apart."""
    known: dict[str, float] = {}
    episodes = (episode for recording in recordings for episode in recording.learning_episodes)
    for step in (step for episode in episodes for step in episode[:-1]):
        estimate = step.reward != step.raw[2] and step.reward in step.changes.values()
        if known.setdefault(repr(step.raw[:4]), step.reward) != step.reward or estimate:
            return False
    return True
