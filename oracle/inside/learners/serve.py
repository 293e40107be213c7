"""Records one way of driving a learner."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

from ..listing import listing
from ..program import Program
from ..roles import role_of
from ..run import LOADING_WORK, Failure, Run
from .binding import Supply, parameters_of
from .bodies import bodies_in
from .drivers import DRIVERS
from .harness import Harness, Way
from .inline import InlineRecorder
from .outline import defined
from .recorder import Plan, Recorder
from .relevance import bears_on_learning, empty_loops
from .takes import Take
from .worlds import World, resized


def record(
    program: Program,
    way: Way,
    world: str,
    plan: dict[str, Any],
    seed: int,
    script: list[list[Any]],
    pins: dict[str, float],
    environment: Any = None,
    with_listing: bool = False,
) -> dict[str, Any]:
    recorder = (InlineRecorder if way.get("inline") else Recorder)(
        program,
        World(world, script, seed, program.memory, way.get("shortest", 0)),
        Plan(**plan, finish=way.get("finish", False)),
    )
    run = Run(program, recorder, seed=seed, pins=pins, width=way["width"], environment=environment, listener=recorder)
    recorder.namespace = run.namespace
    with run:
        failures = run_file(run, recorder, way) if way["loop"] == "file" else run_definition(run, recorder, way)
        recorder.statement_begins()
    return {
        "takes": [reported(take, recorder) for take in recorder.takes.values()],
        "failures": failures,
        "knobs": run.knobs,
        **recorder.call,
        "accepted": recorder.accepted,
        "leaned_on": sorted(set(run.importer.leaned_on)),
        "probabilities": recorder.roots.get("probabilities", []),
        "ran": [defined(code, program) for code in recorder.executed if recorder.plan.context is None],
        "work": recorder.work,
        "listing": listing(recorder.executed, program) if with_listing else [],
    }


def reported(take: Take, recorder: Recorder) -> dict[str, Any]:
    program = recorder.program
    ran = {code: recorder.executed.get(code, set()) for code in take.called} if take.is_at_rest else {}
    return take.to_json() | {
        "called": [defined(code, program) for code in take.called],
        "frozen": next((program.place(file, line) for line, file in take.frozen), None),
        "empty_loop": next((program.place(file, line) for line, file in empty_loops(ran)), None),
    }


def relevance(program: Program, places: list[dict[str, Any]], results: list[str]) -> dict[str, Any]:
    """Of a traceback: whether its last statement bears on learning, and what its methods read of their object."""
    functions = {place["function"].rpartition(".")[2] for place in places}
    bodies = [body for filename in program.files for name, body in bodies_in(filename).items() if name in functions]
    held = re.findall(r"self\.(\w+)(\(?)", "\n".join(bodies))
    return {
        "bears": any(bears_on_learning(program, place, results) for place in places[-1:]),
        "held": [role_of(name) for name, called in held if role_of(name) == "legal-actions" or not called],
    }


def run_file(run: Run, recorder: Recorder, way: Way) -> list[dict[str, Any]]:
    """The file as it is, up to the statement that trains."""
    failures, last = [], way.get("statement")
    for index, statement in enumerate(
        run.program.main.statements[: None if last is None or recorder.plan.finish else last + 1]
    ):
        recorder.statement = index
        failure = run.execute(statement, LOADING_WORK) if index == last else run.pass_through(statement, run.namespace)
        if failure:
            failures.append(failure.to_json() | {"statement": index, "interrupted": recorder.interrupted})
    return failures


def run_definition(run: Run, recorder: Recorder, way: Way) -> list[dict[str, Any]]:
    """One function or class, called with arguments of our making."""
    plan = recorder.plan
    recorder.plan = Plan(0, context="")  # no loop has that context, so nothing is recorded while the file loads
    for recorder.statement, statement in enumerate(run.program.main.statements):
        run.pass_through(statement, run.namespace)
    recorder.statement_begins()
    recorder.statement, recorder.plan = -1, replace(plan, arguments={})

    def drive() -> None:
        supply = Supply(run, environment_for(run, way), way, plan.arguments)
        try:
            drive_with(supply, run, recorder.roots, way)
        finally:
            recorder.accepted = {role: ["<driver>"] for role in supply.given}
            kind = run.namespace.get(way["env"])
            guessed = supply.guessed or bool(kind and any(p.default is p.empty for p in parameters_of(kind)))
            tied = way["loop"] == "own" and "env" not in supply.asked  # it finds its environment itself
            recorder.call = {"supplied": sorted(supply.asked), "guessed": guessed}
            recorder.call |= {"home_made": kind is not None, "tied": tied}
            for take in recorder.takes.values():
                take.about["given"] = dict.fromkeys(supply.asked, "<driver>")
                if not (tied or asks_for_the_actions(run.program, supply.asked)):
                    take.about["actions"] = None

    failure: Failure | None = run.attempt(drive, LOADING_WORK)[1]
    return [failure.to_json() | {"statement": -1, "interrupted": recorder.interrupted}] if failure else []


@cache
def asked_of_env(text: str) -> dict[str, str | None]:
    """The attributes of `env` that a text reads, with their roles."""
    return {word: role_of(word) for word in re.findall(r"env\.(\w+)", text)}


def asks_for_the_actions(program: Program, asked: set[str]) -> bool:
    """Code that never asks may have fewer actions built in than the environment that it is given."""
    reads = {"n-actions", "action-space"} & set(asked_of_env(program.text).values())
    return bool(reads or asked & {"n-actions", "action-space", "legal-actions", "q"})


def drive_with(supply: Supply, run: Run, roots: dict[str, Any], way: Way) -> None:
    owner = supply.build(run.namespace[way["class"]]) if "class" in way else run.namespace
    if "class" in way:
        roots["agent"] = owner
    if way["loop"] != "own":
        DRIVERS[way["loop"]].drive(Harness(supply.env, supply, owner, way, roots))
        return
    if way["function"] == "__init__":  # it has trained by now
        return
    function = getattr(owner, way["function"]) if "class" in way else owner[way["function"]]
    arguments = supply.arguments(function, {})
    function(**arguments)
    while ("class" in way or {"q", "v", "agent"} & set(supply.given)) and not run.listener.interrupted:
        function(**arguments)  # it may play one episode a call


def environment_for(run: Run, way: Way) -> Any:
    """A fresh environment, which also replaces any that the file keeps in a global."""
    name = way["env"]
    if name in run.namespace:
        return Supply(run, None, way, {}).call(run.namespace[name])
    own = [env for env in run.made if getattr(env.spec, "id", None) == name and way["loop"] == "own"]
    options = {"desc": ["SF", "FG"]} if name == "small" else {}
    env = own[0] if own else run.make("FrozenLake-v1" if name == "small" else name, way["width"], **options)
    env = resized(run.make("FrozenLake-v1", way["width"]), *way["size"]) if "size" in way else env
    env.width = way["width"]
    sizes = {"n-states": getattr(env.observation_space, "n", None), "n-actions": getattr(env.action_space, "n", None)}
    for word, role in () if own else asked_of_env(run.program.text).items():  # as a course's own environment has them
        if size := sizes.get(role or ""):
            vars(env)[word] = int(size)
    if not way.get("ends", True):
        env._max_episode_steps = None
    if way["loop"] == "own":
        run.namespace.setdefault("env", env)
    return env
