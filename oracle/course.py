"""What a course may demand or supply beyond the textbook. The default demands nothing."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Course:
    sweeps: Literal["any", "synchronous", "in-place"] = "any"
    ties: Literal["any", "random", "first"] = "any"

    # These three override the submission's own set-up.
    environment: str | None = None  # a Gymnasium id
    environment_options: dict[str, Any] = field(default_factory=dict)  # for `gymnasium.make`
    initial_table: float | Literal["random"] | None = None

    # Rewards that the code must substitute, keyed by when: "terminal-zero" (the episode ends with reward 0),
    # "terminal-positive", "terminal-negative" or "step" (it goes on).
    rewards: dict[str, float] = field(default_factory=dict)

    starter: Path | None = None  # supplies the modules that a submission lacks
    adapter: Path | None = None  # judged in place of the submission, which it imports as `submission`
