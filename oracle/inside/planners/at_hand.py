"""Arguments for a planner that the file never calls, from its globals and its environment."""

import ast
import inspect
import random
from typing import Any

import numpy as np

from ..run import Run
from .binding import parameters
from .find import Piece
from .models import Reading, readings
from .names import role


class AtHand:
    """`stock` is a Gymnasium environment to fall back on."""

    def __init__(self, run: Run, piece: Piece, stock: str | None) -> None:
        self.run, self.piece, self.stock = run, piece, stock

    def environment(self) -> Any:
        run = self.run
        held = [value for name, value in run.namespace.items() if role(name) == "env" and not callable(value)]
        held = [value for value in held if not inspect.ismodule(value)]
        if run.environment and not run.made or (self.stock and not held and not run.made):
            return run.make(self.stock, 5)
        wanted = {name for name in self.piece.whole.attributes if role(name) == "model" or name == "step"}
        kinds = [kind for kind in run.namespace.values() if isinstance(kind, type) and wanted & set(dir(kind))]
        return held[-1] if held else run.made[-1] if run.made else kinds[-1]()

    def value(self, name: str) -> Any:
        kind, namespace = role(name), self.run.namespace
        alike = [key for key in namespace if kind and role(key) == kind and not isinstance(namespace[key], type)]
        alike = [key for key in alike if not callable(namespace[key]) or name in self.piece.whole.called]
        if kind in ("state", "action"):
            return None
        if name in namespace or (alike and kind != "env"):
            return namespace[name if name in namespace else alike[0]]
        if kind in ("gamma", "tolerance", "sweeps"):
            return {"gamma": 0.9, "tolerance": 1e-6, "sweeps": 200}[kind]
        if kind == "env":
            return self.environment()
        if kind in ("v", "q", "policy"):
            model = readings([(n, namespace.get(n)) for n in self.piece.whole.globals], []) or readings(
                [("P", self.environment().P)], []
            )
            return self.table(kind, name, model[0])
        env = self.environment()
        return {"model": env.P, "n-states": len(env.P), "n-actions": len(env.P[0])}[kind or ""]

    def table(self, kind: str, name: str, model: Reading) -> Any:
        states, actions = model.states, model.actions
        numbered = states == list(range(len(states)))
        if kind != "policy":
            zeros = np.zeros(len(states) if kind == "v" else (len(states), len(actions)))
            return zeros if numbered else dict(zip(states, zeros.tolist(), strict=True))
        picks = [random.choice([a for a in actions if (s, a) in model.outcomes] or actions) for s in states]
        text = " ".join(map(ast.unparse, self.piece.code.nodes))
        if (
            any(f"{sign}{name}[" in text for sign in ("enumerate(", "* "))
            or f"{name}[s, a]" in text
            or f"{name}[s][a]" in text
        ):
            return np.random.dirichlet(np.ones(len(actions)), len(states))
        return np.array(picks) if numbered else dict(zip(states, picks, strict=True))

    def arguments(self, function: Any) -> dict[str, Any]:
        return {p.name: self.value(p.name) for p in parameters(function) if p.default is p.empty}

    def all(self) -> dict[str, Any]:
        subject = self.run.namespace[self.piece.name.partition(".")[0]]
        if not self.piece.owner:
            return self.arguments(subject)
        if self.piece.function == "__init__":
            return {"self": subject.__new__(subject)} | self.arguments(subject)
        instance = subject(**self.arguments(subject))
        return {"self": instance} | self.arguments(getattr(instance, self.piece.function))
