"""Stand-ins for Berkeley CS188's framework files, for submissions that come without them."""

import random
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from .stubs import Stub, stub_module


class Counter(dict[Any, Any]):
    def __missing__(self, key: Any) -> int:
        return self.setdefault(key, 0)

    def argMax(self) -> Any:
        return max(self, key=self.__getitem__, default=None)

    def sortedKeys(self) -> list[Any]:
        return sorted(self, key=self.__getitem__, reverse=True)

    def totalCount(self) -> float:
        return sum(self.values())

    def copy(self) -> "Counter":
        return Counter(self)


class ValueEstimationAgent:
    def __init__(self, alpha: float = 1.0, epsilon: float = 0.05, gamma: float = 0.8, numTraining: int = 10) -> None:
        self.alpha, self.epsilon, self.discount, self.numTraining = alpha, epsilon, gamma, numTraining


class ReinforcementAgent(ValueEstimationAgent):
    def __init__(
        self,
        actionFn: Callable[[Any], Iterable[Any]] = lambda state: state.getLegalActions(),
        numTraining: int = 100,
        epsilon: float = 0.5,
        alpha: float = 0.5,
        gamma: float = 1,
    ) -> None:
        super().__init__(alpha, epsilon, gamma, numTraining)
        self.getLegalActions = actionFn
        self.episodesSoFar = 0

    def doAction(self, state: Any, action: Any) -> None:
        self.lastState, self.lastAction = state, action


def not_defined() -> None:
    raise NotImplementedError


def flip_coin(probability: float) -> bool:
    return random.random() < probability


CONTENTS: dict[str, dict[str, Any]] = {
    "util": {"Counter": Counter, "flipCoin": flip_coin, "raiseNotDefined": not_defined},
    "learningAgents": {"ValueEstimationAgent": ValueEstimationAgent, "ReinforcementAgent": ReinforcementAgent},
}


def framework_module(name: str, stub: Stub) -> ModuleType | None:
    return stub_module(name, stub, **CONTENTS[name]) if name in CONTENTS else None
