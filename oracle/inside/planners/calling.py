"""Calls a planner, and gathers what it leaves behind."""

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from types import ModuleType
from typing import Any

from ..listing import listing
from ..run import LOADING_WORK, Failure, Run
from ..stubs import Stub
from . import KEPT, LOCAL, RETURNED
from .binding import parameters
from .find import CHOOSERS, Piece
from .names import role
from .syntax import Code, functions_by_name, methods
from .tables import is_number, tabulate, unpacked, unwrapped
from .watch import Watch


@dataclass
class Call:
    """One call of a planner, and everything that can be seen of it afterwards."""

    run: Run
    watch: Watch
    piece: Piece
    instance: Any = None
    arguments: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    failure: Failure | None = None
    extra: dict[str, Any] = field(default_factory=dict)  # tables got by asking the object

    def attempt(self, work: Callable[[], Any], allowance: float) -> None:
        self.result, self.failure = self.run.attempt(work, allowance)

    def invoke(self, arguments: dict[str, Any]) -> Any:
        self.arguments = arguments
        piece = self.piece
        function = getattr(self.instance, piece.function) if piece.owner else self.run.namespace[piece.name]
        result = function(**arguments)
        return list(islice(result, 500))[-1] if inspect.isgenerator(result) else result

    def invoke_each(self, make: Callable[[], dict[str, Any]], roles: dict[str, str], states: Any, actions: Any) -> Any:
        """Call a backup of one state, or of one pair, everywhere. Each call gets fresh tables."""
        state, action = (next((name for name in roles if roles[name] == kind), None) for kind in ("state", "action"))
        if state is None:
            return self.invoke(make())

        def at(s: Any, **more: Any) -> Any:
            arguments = make() | {state: s} | more
            result = self.invoke(arguments)
            written = [
                arguments[name]
                for name in arguments
                if name in self.piece.code.stores and roles.get(name) in ("v", "q", "policy")
            ]
            if written and (result is None or any(result is table for table in written)):
                return written[0][s][more[action]] if action else written[0][s]
            return result

        found = {s: {a: at(s, **{action: a}) for a in actions(s)} if action else at(s) for s in states}
        if all(isinstance(item, tuple) and len(item) == 2 for item in found.values()):  # a value and an action
            return tuple({s: item[n] for s, item in found.items()} for n in range(2))
        return found

    def question(self, states: Sequence[Any], actions: Callable[[Any], Sequence[Any]]) -> None:
        """Ask the object for its policy and action values, where it works them out from its values on demand."""
        owner, index = self.piece.owner, functions_by_name(self.piece.program, self.piece.owner)
        for method in methods(owner) if owner and self.piece.code.iterates else ():
            code, bound = Code([method], index), getattr(self.instance, method.name, None)
            if code.iterates or not code.multiplies or not callable(bound) or code.roles & {"tolerance"}:
                continue
            takes = [role(p.name) for p in parameters(bound) if p.default is p.empty]
            chooses = bool(code.called & CHOOSERS) or any(isinstance(part, ast.Compare) for part in code)
            named = role(method.name) == "policy" or "action_from" in method.name.lower().replace("from", "_from")
            if takes == ["state"] and chooses and named:
                self.ask(f"policy:{method.name}", lambda f=bound: {s: f(s) for s in states})
            elif not takes and chooses and named:
                self.ask(f"policy:{method.name}", lambda f=bound, c=code: self.policy_after(f, c))
            elif takes == ["state", "action"] and role(method.name) == "q":
                self.ask(f"q:{method.name}", lambda f=bound: {s: {a: f(s, a) for a in actions(s)} for s in states})

    def policy_after(self, method: Callable[[], Any], code: Code) -> Any:
        result = method()
        kept = [value for name, value in vars(self.instance).items() if name in code.stores and role(name) == "policy"]
        return kept[0] if kept else result

    def ask(self, slot: str, work: Callable[[], Any]) -> None:
        if self.failure is None:
            self.extra[slot] = self.run.attempt(work, LOADING_WORK)[0]

    @property
    def locals(self) -> dict[str, Any]:
        frames = [frame for code, frame in self.watch.frames.items() if code.co_name == self.piece.function]
        stuck = self.watch.endless.frame.f_locals if self.watch.endless and self.piece.function else {}
        return dict(stuck) | dict(frames[0].f_locals if frames else {})

    def containers(self) -> Iterator[tuple[str, str, int, Any]]:
        """(slot, name, rank, container)."""
        stores, local = self.piece.code.stores, self.locals
        holders = {"self": getattr(self.instance, "__dict__", {}), "argument": self.arguments}
        holders["global"] = {name: self.run.namespace.get(name) for name in sorted(self.piece.code.globals)}
        names = {id(v): name for holder in (local, *holders.values()) for name, v in holder.items() if role(name)}
        for path, name, value in unpacked(self.result, "return"):
            yield path, name or names.get(id(value), ""), RETURNED, value
        for slot, value in self.extra.items():
            yield slot, slot.partition(":")[0], KEPT, value
        for place, holder in (*holders.items(), ("local", local)):
            for name, value in holder.items():
                written = name in stores or (place == "argument" and role(name) in ("v", "q"))
                if written and role(name) not in ("model", "reward", "change", "quiet", "probability", "states"):
                    yield f"{place}:{name}", name, LOCAL if place == "local" else KEPT, value

    def tables(self, states: Sequence[Any], actions: Sequence[Any]) -> dict[str, Any]:
        found, result = {}, self.result
        if inspect.isfunction(result) and result.__code__.co_argcount == 1:
            self.ask("policy:return", lambda: {state: result(state) for state in states})
        for slot, name, rank, value in self.containers():
            if table := tabulate(value, states, actions):
                found[slot] = table | {"role": role(name), "rank": rank}
        return found

    def scope(self) -> list[tuple[str, Any]]:
        """The objects that the code reads, by name: its arguments, globals and locals, and their attributes."""
        code = self.piece.whole
        found = [*self.arguments.items(), ("self", self.instance)]
        found += [(name, self.run.namespace.get(name)) for name in sorted(code.globals)]
        for frame in self.watch.frames.values():
            if frame.f_code.co_name != "<module>":
                found += frame.f_locals.items()
                found += [(n, frame.f_globals.get(n)) for n in frame.f_code.co_names if n in code.globals]
        seen: dict[tuple[str, int], Any] = {}
        for name, value in found:
            if (name, id(value)) in seen or value is None or isinstance(value, Stub) or inspect.isroutine(value):
                continue
            seen[name, id(value)] = value
            if isinstance(value, dict):
                found += [(key, value[key]) for key in sorted(code.attributes) if key in value]
            elif hasattr(value, "__dict__") and len(found) < 2000:
                is_library = (
                    isinstance(value, ModuleType) and getattr(value, "__file__", "") not in self.piece.program.files
                )
                held = {} if is_library else vars(type(value)) | vars(value)
                found += [(key, held[key]) for key in sorted(code.attributes | {"core", "P"}) if key in held]
        return [(name, unwrapped(value)) for (name, _), value in seen.items()]

    def report(self, with_listing: bool) -> dict[str, Any]:
        watch, program, reads = self.watch, self.piece.program, self.piece.code.reads
        numbers = [(name, float(value)) for name, value in self.scope() if is_number(value) and name in reads]
        before = [line | {"before": True} for line in listing(watch.before, program)] if watch.keeps_before else []
        rates = [value for name, value in numbers if name not in self.piece.code.stores] + self.piece.code.numbers
        return {
            "failure": self.failure and self.failure.to_json(),
            "work": watch.work - watch.began,
            "tolerances": sorted(watch.tolerances),
            "skipped_to": watch.skipped_to,
            "caps": watch.caps_reached,
            "capped": any(watch.caps.values()),
            "loops": len(watch.longest),
            "endless": watch.endless and watch.endless.to_json(program),
            "gammas": list(
                dict.fromkeys(value for name, value in numbers if role(name) == "gamma" and 0 <= value <= 1)
            ),
            "rates": sorted({rate for rate in rates if 0.1 <= rate < 1}, reverse=True)[:8],
            "declared": self.run.knobs.get("gamma", []),
            "listing": listing(watch.executed, program) + before if with_listing else None,
        }
