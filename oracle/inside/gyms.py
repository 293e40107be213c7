"""`gym.make` in both of its APIs, for today's, retired and course-registered ids."""

import copy
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.spaces import Discrete

from .stubs import Stub

ALIASES = {
    "nS": lambda core: int(core.observation_space.n),
    "nA": lambda core: int(core.action_space.n),
    "isd": lambda core: core.initial_state_distrib,
}
MAKE_ONLY = ("render_mode", "disable_env_checker", "new_step_api", "apply_api_compatibility", "autoreset")
_cores: dict[str, Any] = {}


class Made(gymnasium.Env[Any, Any]):
    """A Gymnasium environment with its time limit, speaking one API: `width` is the length of a step's result."""

    def __init__(self, core: Any, limit: int | None, width: int, spec: Any = None) -> None:
        self.__dict__.update(core=core, _max_episode_steps=limit, width=width, spec=spec, _elapsed_steps=0)
        self.__dict__.update(observation_space=core.observation_space, action_space=core.action_space)
        self.__dict__["bare_reset"] = False  # under Gym 0.25's `new_step_api`, only steps are of the new kind

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "core":
            raise AttributeError(name)
        if name == "P" and not self.core.__dict__.get("owns_its_model"):  # the cached one must stay as it is
            self.core.P = {s: {a: list(found) for a, found in row.items()} for s, row in self.core.P.items()}
            self.core.owns_its_model = True
        return ALIASES[name](self.core) if name in ALIASES else getattr(self.core, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or not hasattr(self.core, name):
            self.__dict__[name] = value
        else:
            setattr(self.core, name, value)

    @property
    def unwrapped(self) -> "Made":
        if "_bare" not in self.__dict__:
            bare = self if self._max_episode_steps is None else Made(self.core, None, self.width, self.spec)
            self.__dict__["_bare"], bare.bare_reset = bare, self.bare_reset
        return self.__dict__["_bare"]

    env = unwrapped

    def reset(self, *, seed: int | None = None, options: Any = None, return_info: bool = False) -> Any:
        self._elapsed_steps = 0
        state, info = self.core.reset(seed=None if seed is None else int(seed), options=options)
        return (state, info) if (self.width == 5 and not self.bare_reset) or return_info else state

    def step(self, action: Any) -> Any:
        state, reward, terminated, truncated, info = self.core.step(action)
        self._elapsed_steps += 1
        truncated = truncated or self._elapsed_steps >= (self._max_episode_steps or np.inf)
        return self.result(state, reward, bool(terminated), bool(truncated), info)

    def result(self, state: Any, reward: float, terminated: bool, truncated: bool, info: dict[str, Any]) -> Any:
        if self.width == 5:
            return state, reward, terminated, truncated, info
        if truncated:
            info = info | {"TimeLimit.truncated": not terminated}
        return (state, reward, terminated or truncated, info)[: self.width]

    def render(self, *_: Any, **__: Any) -> Any:
        return Stub()

    def seed(self, seed: int | None = None) -> list[int | None]:
        return [seed]

    def close(self) -> None:
        pass


def nearest_spec(name: str) -> tuple[Any, dict[str, Any]]:
    """The registered environment that an id means. Courses register their lakes under names of their own."""
    if name in gymnasium.registry:
        return gymnasium.registry[name], {}
    stem = re.sub(r"-v\d+$", "", name)
    versions = [spec for spec in gymnasium.registry.values() if spec.name == stem and not spec.namespace]
    if versions:
        return versions[-1], {}
    if "frozenlake" in name.lower().replace("-", ""):
        certain = re.search(r"determ|no[tn]?[-_]?slip", name.lower())
        return gymnasium.spec("FrozenLake8x8-v1" if "8x8" in name else "FrozenLake-v1"), {"is_slippery": not certain}
    raise gymnasium.error.NameNotFound(f"no environment is registered as {name}")


def make(name: Any, width: int, seed: int, find: Callable[[str], Any], **options: Any) -> Any:
    """`find` loads an entry point that lies in the user's project."""
    spec, implied = nearest_spec(name) if isinstance(name, str) else (name, {})
    halfway = bool(options.get("new_step_api"))
    limit = options.pop("max_episode_steps", None) or spec.max_episode_steps
    options = {key: value for key, value in (spec.kwargs | implied | options).items() if key not in MAKE_ONLY}
    entry = re.sub(r"^gym\.", "gymnasium.", spec.entry_point) if isinstance(spec.entry_point, str) else None
    if entry is None or not entry.startswith("gymnasium."):
        return (find(entry) if entry else cast(Any, spec.entry_point))(**options)
    key = repr((entry, options))
    if key not in _cores:  # Taxi takes longer to build than to judge
        _cores[key] = load_env_creator(entry)(**options)
    core = copy.copy(_cores[key])
    core.action_space = copy.copy(core.action_space)
    core.action_space.seed(seed)
    core.reset(seed=seed)
    spec = copy.copy(spec)
    spec.max_episode_steps = limit = None if limit == -1 else limit
    env = Made(core, limit, 5 if halfway else width, spec)
    env.bare_reset = halfway
    return env


class DiscreteEnv(gymnasium.Env[Any, Any]):
    """Old Gym's base class for environments given by a table, on which many courses' grids are built."""

    def __init__(self, nS: int, nA: int, P: Any, isd: Any) -> None:
        self.nS, self.nA, self.P, self.isd = nS, nA, P, isd
        self.observation_space, self.action_space = Discrete(nS), Discrete(nA)
        self.s = int(np.argmax(isd))

    def reset(self, **_: Any) -> Any:
        self.s = int(np.random.choice(self.nS, p=self.isd))
        return self.s

    def step(self, action: int) -> Any:
        outcomes = self.P[self.s][action]
        probability, self.s, reward, done = outcomes[np.random.choice(len(outcomes), p=[o[0] for o in outcomes])]
        return self.s, reward, done, {"prob": probability}

    def seed(self, seed: int | None = None) -> list[int | None]:
        return [seed]


class OldGym(ModuleType):
    """`gym` and its submodules: Gymnasium's, with what has since been removed."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            return {"__version__": "0.21.0"}.get(name) or super().__getattribute__(name)
        if name == "DiscreteEnv":
            return DiscreteEnv
        real = real_module(self.__name__)
        found = getattr(real, name, None)
        if found is not None and not isinstance(found, ModuleType):
            return found
        inner = f"{self.__name__}.{name}"
        return OldGym(inner) if name == "discrete" or real_module(inner) else Stub()


@cache
def real_module(name: str) -> ModuleType | None:
    try:
        return import_module("gymnasium" + name.removeprefix("gym"))
    except ImportError:
        return None
