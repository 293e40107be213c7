"""Listens to environments and to the lines that store things, and files what happens under the loop that caused it."""

import dis
import linecache
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from types import CodeType, FrameType
from typing import Any

from ..gyms import Made
from ..listing import prose_around, prose_of
from ..program import Program
from ..roles import RESTRICTED, role_of
from ..stubs import Stub
from ..taps import PASSING_STEPS, Form, Listener
from ..tracer import Spent, Stop, Tracer
from .loops import Loops, enclosing
from .scopes import defaults_in, fractions_in, modes, outer_loops, parameters, read_settings
from .tables import NUMBERS, is_frame, is_table, plain
from .takes import Scope, Take, contents
from .worlds import World, legal, read, written

IDLE_STEPS = 1500  # of evaluation, before it too is told to stop
LINES_BETWEEN_STEPS = 200_000
LINES_A_STEP = 1500  # more than this on average, and a take is cut short to save time


class Done(Stop):
    """The wanted take is complete."""


@dataclass
class Plan:
    """What to record: `steps` steps, then on until `ends` episodes have ended, but never more than `most`."""

    steps: int
    ends: int = 0
    most: int = 0
    context: str | None = None  # None: every loop
    tables: list[list[str]] | None = None
    fine: int = 48  # a step's first stores are told apart; the rest, as in a loop over the table, are taken as one
    finish: bool = False  # end the loop between episodes, and watch on, for code that only then makes its table
    arguments: dict[str, float] = field(default_factory=dict)  # by role, to replace what the loop is given
    entries: list[str] = field(default_factory=list)  # the functions whose arguments those are


@cache
def storing_lines(code: CodeType) -> frozenset[int]:
    """Lines that may change a table: they store into something, work in place, or rebind a table's usual name."""

    def stores(op: dis.Instruction) -> bool:
        if op.opname in ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"):
            return role_of(op.argval) in ("q", "v")
        return op.opname in ("STORE_SUBSCR", "STORE_SLICE") or (op.opname == "BINARY_OP" and "=" in op.argrepr)

    return frozenset(op.positions.lineno or 0 for op in dis.get_instructions(code) if op.positions and stores(op))


@cache
def updated_on(filename: str, line: int) -> str | None:
    """The table of values into which a line stores a sum or a product, if it does."""
    found = re.match(
        r"\s*(?:self\.)?(\w+)(?:\.at|\.loc)?(?:\[.*\] *(?:[-+*]=|=.*[-+*/])| *[-+]=)", linecache.getline(filename, line)
    )
    return found[1] if found and role_of(found[1]) in ("q", "v") else None


class Recorder(Tracer, Listener):
    def __init__(self, program: Program, world: World, plan: Plan) -> None:
        Tracer.__init__(self)
        Listener.__init__(self)
        self.program, self.world, self.plan = program, world, plan
        self.roots: dict[str, Any] = {}  # what a driver holds
        self.namespace: dict[str, Any] = {}
        self.statement = -1
        self.takes: dict[str, Take] = {}
        self.active: Take | None = None
        self.context = ""
        self.unrecorded: dict[str, int] = {}
        self.where: dict[int, tuple[Any, bool]] = {}  # by environment: its state, and whether it was just reset
        self.loops = Loops()
        self.askers: set[tuple[int, ...]] = set()  # the calls that have asked about the latest step
        self.labels: dict[FrameType, list[str]] = {}
        self.replaced: list[tuple[str, str, Any]] = []  # each with its function's name, and its frame or new object
        self.call: dict[str, Any] = {"supplied": [], "guessed": False, "home_made": False, "tied": False}
        self.accepted: dict[str, list[str]] = {}  # by role: the functions whose argument was replaced

    @property
    def finishing(self) -> Take | None:
        return self.active if self.plan.finish and self.active and self.active.closed else None

    def returned(self, frame: FrameType, value: Any) -> None:
        if (take := self.finishing) and frame in take.scopes.values():
            self.roots["result"] = next(filter(is_table, value if isinstance(value, tuple) else [value]), None)
            take.adopt(self.scopes([frame]))

    def statement_begins(self) -> None:
        if self.finishing:
            self.finishing.adopt({"<module>": self.namespace})
        else:
            self.leave()
        self.absorbed.clear()
        self.interrupted = False

    def absorb(self, line: int) -> None:
        if (self.context, line) in self.absorbed:
            raise Spent
        self.absorbed.add((self.context, line))

    def loop_begins(self) -> None:
        self.loops.begin(sys._getframe(1))

    def tossed(self, exactly: bool, epsilon: Any, draw: Any) -> Any:
        if self.active and isinstance(draw, NUMBERS):
            below = not isinstance(epsilon, NUMBERS) or bool(draw <= epsilon)
            self.active.steps[-1].setdefault("tosses", []).append([float(draw), exactly, below])
        return draw

    def rewarded(self, use: str, reward: Any) -> Any:
        if self.active and isinstance(reward, NUMBERS) and not isinstance(reward, bool):
            self.active.steps[-1].setdefault("rewards", {})[use] = float(reward)
        return reward

    def lines_of_note(self, code: CodeType) -> frozenset[int]:
        return storing_lines(code)

    def called(self, frame: FrameType) -> None:
        """Replace the arguments of the outermost entry that takes them, and of constructors."""
        name = frame.f_code.co_name
        if self.active:
            self.active.called.add(frame.f_code)
        if self.plan.arguments and (name in self.plan.entries or name == "__init__"):
            held = frame.f_locals  # read once: each reading undoes what was written to it
            for parameter in parameters(frame.f_code):
                role, value = role_of(parameter) or "", held.get(parameter)
                takers = self.accepted.get(role, [])
                outermost = name == "__init__" or not set(takers) - {"__init__", name}
                a_size = role == "n" and (name == "__init__" and "step" not in frame.f_code.co_qualname.lower())
                if role in self.plan.arguments and is_setting(value) and outermost and not a_size:
                    held[parameter] = self.plan.arguments[role]
                    self.accepted[role] = sorted({*takers, name})
                    self.replaced.append((role, name, held.get("self") if name == "__init__" else frame))

    def finished_line(self, frame: FrameType, line: int) -> None:
        take = self.active
        if take and take.checks < self.plan.fine:
            take.checks += 1
            caller = frame.f_back if frame.f_back and self.is_users(frame.f_back) else frame
            via = self.program.place(caller.f_code.co_filename, caller.f_lineno)
            if take.look(self.program.place(frame.f_code.co_filename, line) | {"via": via}):
                self.note_writer(take, frame, line)
                if frame.f_code.co_name != "<module>" or len(frame.f_locals) < 100:
                    held = [float(v) for v in frame.f_locals.values() if isinstance(v, NUMBERS) and 0 < v <= 1]
                    for write in take.steps[-1]["writes"]:
                        write.setdefault("held", held)
                self.note_settings(take, [frame.f_locals], "late")
            elif name := updated_on(frame.f_code.co_filename, line):
                chained = "][" in linecache.getline(frame.f_code.co_filename, line)  # pandas 3 ignores such a store
                ours = ("<driver>", role_of(name))
                paths = [path for path, watch in take.watches.items() if not (chained and is_frame(watch.table))]
                for table in {path[-1] for path in paths if path[-1] == name or path == ours}:
                    take.idle[table, line, frame.f_code.co_filename] += 1

    def note_writer(self, take: Take, frame: FrameType, line: int) -> None:
        if (frame.f_code, line) not in take.writers:
            stack = self.stack(frame)
            own = [*stack, *(held.f_locals.get("self") for held in stack)]
            take.about["given"] |= {role: name for role, name, to in self.replaced if any(to is mine for mine in own)}
            take.writers[frame.f_code, line] = {
                "place": self.program.place(frame.f_code.co_filename, line),
                "names": [word for held in stack[::-1] for word in self.names(held)],
                "takes_reward": any(role_of(name) == "reward" for name in parameters(frame.f_code)),
                "prose": prose_of(frame.f_code, self.program)[:2] if frame.f_code.co_name != "<module>" else [],
                "fractions": sorted(set(fractions_in(frame.f_locals))) + literals(frame.f_code),
            }

    def note_settings(self, take: Take, scopes: list[Any], when: str) -> None:
        found = take.steps[-1].setdefault(when, {})
        for scope in scopes:
            read_settings(scope, found)

    def names(self, frame: FrameType) -> list[str]:
        if frame.f_code.co_name == "<module>":
            return []
        if frame not in self.labels:
            self.labels[frame] = modes(frame)
        return [*self.labels[frame], frame.f_code.co_name]

    def context_of(self, stack: list[FrameType]) -> str:
        parts = [str(self.statement)]
        for frame in stack:
            loop = next((lines.start for lines in outer_loops(frame.f_code) if frame.f_lineno in lines), 0)
            parts.append(f"{','.join(self.names(frame))}:{loop}")
        return " ".join(parts)

    def scopes(self, stack: list[FrameType]) -> dict[str, Scope]:
        found: dict[str, Scope] = {"<driver>": self.roots, "<module>": self.namespace}
        for frame in stack:
            if frame.f_globals is not self.namespace:
                found[f"<{frame.f_globals.get('__name__')}>"] = frame.f_globals
            if frame.f_code.co_name != "<module>":
                found.setdefault(frame.f_code.co_name, frame)
        return found

    def leave(self) -> None:
        """What changes from now on is not the last step's doing."""
        if self.active:
            self.active.look(None)
        self.active = None

    def reset(self, env: Any, real: Callable[[], Any]) -> Any:
        if self.plan.finish and self.active and len(self.active.steps) >= self.plan.steps:
            self.active.closed = self.interrupted = True
            raise Spent
        result = self.world.reset(env, real)
        paired = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        self.where[id(getattr(env, "core", env))] = (
            None if result is None else plain(result[0] if paired else result),
            True,
        )
        return result

    def step(self, env: Any, form: Form, arguments: list[Any], real: Callable[[], Any]) -> Any:
        stack = self.stack()
        self.context = self.context_of(stack)
        take = self.take_for(stack, env)
        if take is None:
            return self.unrecorded_step(env, form, real)
        if isinstance(arguments[form.action], Stub):
            raise ImportError("its action comes from a module that is missing")
        state, first = self.position(env, form, arguments)
        action = plain(legal(arguments[form.action], take.about["actions"]))
        anew = form.state is not None and self.loops.is_anew(enclosing(stack))
        if form.state is not None and self.asks_again(take, stack, state, action):
            asked = take.steps.pop()
            first, anew = asked["move"][7], asked["anew"]
        result, outcome = self.world.step(env, form, real)
        there = plain(outcome.state)
        self.where[id(getattr(env, "core", env))] = (there, False)
        move = [state, action, outcome.reward, there, outcome.terminated, outcome.truncated, outcome.blurred, first]
        self.begin_step(take, stack, move)
        take.steps[-1]["anew"] = anew
        take.ends += bool(outcome.terminated or (outcome.terminated is None and first))
        return result

    def asks_again(self, take: Take, stack: list[FrameType], state: Any, action: Any) -> bool:
        """Whether another call asks about the last step once more. The same call takes a new step, however alike."""
        call = tuple(frame.f_lasti for frame in stack)
        same = any(last["move"][:2] == [state, action] and not last["writes"] for last in take.steps[-1:])
        again = same and call not in self.askers
        self.askers = {call} | (self.askers if again else set())
        return again

    def begin_step(self, take: Take, stack: list[FrameType], move: list[Any]) -> None:
        scopes = self.scopes(stack)
        take.discover(scopes)
        take.steps.append({"move": move, "writes": []})
        take.checks, self.active = 0, take
        self.limit = max(self.limit, self.work + LINES_BETWEEN_STEPS)
        self.note_settings(take, [contents(scope) for scope in scopes.values()], "early")

    def position(self, env: Any, form: Form, arguments: list[Any]) -> tuple[Any, bool]:
        state, first = self.where.get(id(getattr(env, "core", env)), (None, True))
        if form.state is not None:
            return plain(arguments[form.state]), first or plain(arguments[form.state]) != state
        if isinstance(env, Made) and hasattr(env.core, "s"):  # it may have been put there by hand
            return plain(env.core.s), first
        return state, first

    def take_for(self, stack: list[FrameType], env: Any) -> Take | None:
        """The take that this step belongs to, if it is still wanted."""
        resumed = self.takes.get(self.context) is not self.active
        self.leave()
        if self.plan.context not in (None, self.context):
            return None
        if self.context not in self.takes:
            self.takes[self.context] = Take(list(map(tuple, self.plan.tables)) if self.plan.tables else None)
            self.takes[self.context].about = self.introduce(stack, env)
            self.takes[self.context].called |= {frame.f_code for frame in stack}
        take = self.takes[self.context]
        if take.steps and resumed and not take.closed:
            take.look(None, foreign=True)
        count = len(take.steps)
        enough = count >= self.plan.steps and (
            take.ends >= self.plan.ends or count >= self.plan.most or (not self.plan.tables and take.learns_online)
        )
        enough = take.closed or count >= 20 * self.plan.steps if self.plan.finish else enough
        if enough or (count >= 40 and self.work - take.about["work"] > LINES_A_STEP * self.plan.steps):
            take.closed = True
            if self.plan.context is not None:
                raise Done
            if take.learns:
                self.program.memory["learns", self.context] = True
            return None
        return take

    def unrecorded_step(self, env: Any, form: Form, real: Callable[[], Any]) -> Any:
        """Another learner is stopped. An evaluation, which training may be waiting for, gets episodes of one step."""
        count = self.unrecorded[self.context] = self.unrecorded.get(self.context, 0) + 1
        learns = self.program.memory.get(("learns", self.context)) and self.plan.context not in self.takes
        if count > (PASSING_STEPS * (self.context not in self.takes) if learns else IDLE_STEPS):
            self.interrupted = True
            raise Spent
        result = real()
        outcome = read(result, form, env)
        self.where[id(getattr(env, "core", env))] = (plain(outcome.state), False)
        if learns or (count <= PASSING_STEPS and self.context not in self.takes):
            return result
        self.interrupted = True
        return written(replace(outcome, terminated=outcome.terminated is not None or None), result, form, env)

    def introduce(self, stack: list[FrameType], env: Any) -> dict[str, Any]:
        functions = [frame for frame in stack if frame.f_code.co_name != "<module>"]
        given = [frame.f_locals.get(name) for frame in functions for name in parameters(frame.f_code)]
        prose = [text for frame in functions[::-1] for text in prose_of(frame.f_code, self.program)[:2]]
        if self.statement >= 0:
            statement = self.program.main.statements[self.statement]
            node = statement.node
            prose += prose_around(statement.cell.filename, node.lineno, node.end_lineno or node.lineno, self.program)
        scopes = [contents(scope) for scope in self.scopes(stack).values()]
        space = getattr(env, "action_space", None)
        return {
            "context": self.context,
            "statement": self.statement,
            "work": self.work,
            "given": {},  # by role, the function of this very learner whose argument was replaced
            "functions": [frame.f_code.co_qualname for frame in functions],
            "names": [word for frame in functions[::-1] for word in self.names(frame)],
            "parameters": [name for frame in functions for name in parameters(frame.f_code)],
            "loops": [
                [f.f_code.co_qualname, r.start, r.stop] for f in stack for r in outer_loops(f.f_code) if f.f_lineno in r
            ],
            "prose": prose,
            "place": self.program.place(stack[-1].f_code.co_filename, stack[-1].f_lineno) if stack else None,
            "takes_env": any(value is env or is_built_on_env(value) for value in given),
            "made": isinstance(env, Made),
            "may_bar": not isinstance(env, Made) or RESTRICTED.search(self.program.text) is not None,
            "scripted": isinstance(env, Made) and hasattr(env.core, "initial_state_distrib"),
            "limit": env._max_episode_steps if isinstance(env, Made) else None,
            "actions": int(space.n) if isinstance(env, Made) and hasattr(space, "n") else None,  # pyright: ignore
            "defaults": defaults_in(self.program.text, scopes),
            "fractions": [
                *(f for scope in scopes for f in fractions_in(scope)),
                *(f for h in stack for f in literals(h.f_code)),
            ],
        }


def is_setting(value: Any) -> bool:
    """A count of episodes may be called `n` too."""
    return isinstance(value, NUMBERS) and not isinstance(value, bool) and bool(value <= 60)


def is_built_on_env(value: Any) -> bool:
    code = getattr(type(value).__init__, "__code__", None)
    return code is not None and any(role_of(name) == "env" for name in parameters(code))


def literals(code: CodeType) -> list[float]:
    return [float(value) for value in code.co_consts if type(value) in (int, float) and 0 < value <= 1]
