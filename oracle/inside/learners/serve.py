"""The requests about learners: what is in the file, and a recording of one way of driving it."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from types import CodeType
from typing import Any

from ..listing import definitions, has_blank, is_template, listing, prose_around, prose_of, text_of
from ..program import Program, Statement
from ..rewrite import name_of
from ..roles import role_of
from ..run import LOADING_WORK, Failure, Run
from .binding import Supply
from .harness import LOOPS, Harness
from .inline import InlineRecorder, updates
from .recorder import Plan, Recorder, updated_on
from .scopes import parameters
from .shapes import STEPS, Way, environments, reach, stores, subjects_in
from .takes import Take
from .worlds import World

MAX_WAYS = 40


def outline(program: Program, algorithm: str | None) -> dict[str, Any]:
    with Run(program) as run:
        failures = run.load()
        own = definitions(run.namespace, program)
        homemade = [name for name, value in run.namespace.items() if any(value is kind for kind in run.taps.classes)]
        envs = [env.spec.id for env in run.made[:1] if getattr(env, "spec", None)] + homemade
        subjects = []
        for subject in subjects_in(own, run.taps.classes, program, algorithm):
            code = subject.pop("code")
            ids = list(dict.fromkeys(environments(own, envs if subject["kind"] == "loop" else [], program.text)))
            ids = ["FrozenLake-v1", *ids[:-1], "small"] if subject["kind"] != "loop" else ids
            body = reach(text_of(code), own, program)
            ways = [
                way | {"env": id, "width": w} for id in ids for w in widths(body, subject) for way in subject["ways"]
            ]
            about = {
                "prose": prose_of(code, program),
                "template": is_template(code),
                "plain": is_plain(code, body, program),
                "named": all(map(role_of, set(parameters(code)) - {"self"})),
                "sized": asks_for_the_actions(code, body, run.namespace),
            }
            subjects.append(subject | about | {"ways": ways[:MAX_WAYS], "defined": defined(code, program)})
        trains = [
            index
            for index, statement in enumerate(program.main.statements)
            if not isinstance(statement.node, ast.FunctionDef | ast.ClassDef)
            and STEPS.search(text := reach(ast.unparse(statement.node), own, program))
            and stores(text)
        ]
    is_random = re.search(r"rand|choice|rng", program.text) is not None
    nodes = [node for cell in program.cells if cell.tree for node in ast.walk(cell.tree)]
    return {
        "subjects": subjects,
        "trains": trains,
        "runs": any(calls_something(statement.node) for statement in program.main.statements),
        "prose": {index: prose_at(program.main.statements[index], program) for index in trains},
        "envs": envs,
        "inline": is_random and any(updates(cell.filename) for cell in program.cells),
        "bare_reset": next(bare_resets(program), None),
        "parameters": sorted({node.arg for node in nodes if isinstance(node, ast.arg)}),
        "bound": sorted({node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}),
        "functions": sorted({node.name for node in nodes if isinstance(node, ast.FunctionDef)}),
        "unused_rates": unused_rates(nodes),
        "blanks": any(map(has_blank, nodes)),
        "broken": any(cell.error for cell in program.cells),
        "loops": [n for n, s in enumerate(program.main.statements) if isinstance(s.node, ast.For | ast.While)],
        "compares_epsilon": re.search(
            r"(?i)[<>].*(eps|ε|explor)|(eps|ε|explor)\w*\]? *[<>]|(binomial|choice|flip\w*)\(.*(eps|ε)", program.text
        )
        is not None,
        "old_gym": re.search(r"(?m)^\s*(import|from) +gym\b|^import .*, *gym\b", program.text) is not None,
        "failures": [failure and failure.to_json() for failure in failures],
        "missing": sorted(set(run.importer.missing)),
        "words": sorted(set(re.findall(r"[^\W\d]\w{2,40}", program.text))),
    }


def calls_something(node: ast.stmt) -> bool:
    return not isinstance(node, ast.FunctionDef | ast.ClassDef) and any(
        isinstance(part, ast.Call) for part in ast.walk(node)
    )


def prose_at(statement: Statement, program: Program) -> list[str]:
    node = statement.node
    return prose_around(statement.cell.filename, node.lineno, node.end_lineno or node.lineno, program)


def asks_for_the_actions(code: CodeType, body: str, namespace: dict[str, Any]) -> bool:
    """Whether it takes the number of actions from its arguments alone. If not, it may be meant for another world."""
    roles = set(map(role_of, parameters(code)))
    asks = "n-actions" in roles or ("env" in roles and "action_space" in body) or ("q" in roles and ".shape" in body)
    held = {role_of(name) for name in set(re.findall(r"\w+", body)) - set(parameters(code)) if name in namespace}
    counts = re.search(
        r"(?:randint|randrange|integers|choice)\((?:0, *)?[\[(]?(?:range\()?\d+ *[,)](?! *[A-Za-z])", body
    )
    return asks and not counts and not held & {"n-actions", "actions", "action-space", "env"}


def is_plain(code: CodeType, body: str, program: Program) -> bool:
    """Whether a function plainly takes a Gymnasium environment, and otherwise only numbers."""
    roles = {role_of(name) for name in parameters(code)} - {"self"}
    known = {
        "env",
        "alpha",
        "gamma",
        "epsilon",
        "epsilon-floor",
        "lambda",
        "episodes",
        "max-steps",
        "steps",
        "seed",
        "n",
    }
    return (
        "env" in roles
        and roles <= known
        and re.search(r"(observation|action)_space\.n\b", body) is not None
        and re.search(r"observation_space|dict\(|\{\}", body) is not None  # a table of fixed size is for one world
        and not re.search(r"\bgym\b(?<!as gym)", program.text.partition("def ")[0])
    )


def bare_resets(program: Program) -> Iterator[dict[str, Any]]:
    """Where the whole result of a reset is given one name."""
    for cell in program.cells:
        for found in re.finditer(r"(?m)^[ \t]*[\w.]+ *= *[\w.]+\.reset\([^()]*\) *(#.*)?$", cell.text):
            yield program.place(cell.filename, cell.text.count("\n", 0, found.start()) + 1)


def unused_rates(nodes: list[ast.AST]) -> list[str]:
    """Names of no known role that are given a number like a discount's, and never read."""
    read = {name_of(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load)}
    given = [(node.targets[0], node.value) for node in nodes if isinstance(node, ast.Assign)]
    given += [
        pair
        for names, values in given
        for pair in zip(getattr(names, "elts", ()), getattr(values, "elts", ()), strict=False)
    ]
    named = [(name_of(target), value) for target, value in given]
    for signature in (node for node in nodes if isinstance(node, ast.arguments)):
        named += zip([p.arg for p in signature.args][::-1], signature.defaults[::-1], strict=False)
    rates = [
        name
        for name, value in named
        if isinstance(value, ast.Constant) and isinstance(value.value, float) and 0.5 <= value.value < 1
    ]
    return [name for name in rates if name and name not in read and not role_of(name)]


def defined(code: CodeType, program: Program) -> dict[str, Any]:
    return program.place(code.co_filename, code.co_firstlineno) | {"function": code.co_qualname}


def widths(body: str, subject: dict[str, Any]) -> list[int]:
    """The dialect is read from how the code unpacks a step. An environment that spoke several would hide crashes."""
    if subject["kind"] != "loop" or (subject["ways"][0].get("inline") and "env.reset(" not in body):
        return [5]
    unpacked = [
        targets.count(",") + 1 for targets in re.findall(r"(?m)^\s*\(?([\w ,.]+?),?\)? *= *[\w.]+\.step\(", body)
    ]
    return [width for width in unpacked if width in (3, 4, 5)][:1] or [5, 4]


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
        "takes": [reported(take, program) for take in recorder.takes.values()],
        "failures": failures,
        "knobs": run.knobs,
        "accepted": recorder.accepted,
        "leaned_on": sorted(set(run.importer.leaned_on)),
        "probabilities": recorder.roots.get("probabilities", []),
        "ran": [defined(code, program) for code in recorder.executed if recorder.plan.context is None],
        "work": recorder.work,
        "listing": listing(recorder.executed, program) if with_listing else [],
    }


def reported(take: Take, program: Program) -> dict[str, Any]:
    idle = [
        program.place(file, line)
        for (line, file), count in take.idle.most_common(1)
        if 2 * count > len(take.steps) > 50
    ]
    written = {(w["table"][-1], value) for step in take.steps for w in step["writes"] for _, value in w["cells"]}
    learning = {name for name, count in Counter(name for name, _ in written).items() if count > 1}
    frozen = [  # of two tables that take turns, one is updated and never changes
        program.place(file, line)
        for (line, file), count in take.idle.items()
        if 4 * count > len(take.steps) > 50 and updated_on(file, line) not in learning
    ]
    return take.to_json() | {
        "called": [defined(code, program) for code in take.called],
        "frozen": next(iter(frozen), None),
        "idle": None if take.learns else next(iter(idle), None),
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
            for take in recorder.takes.values():
                take.about["given"] = dict.fromkeys(supply.asked, "<driver>")

    failure: Failure | None = run.attempt(drive, LOADING_WORK)[1]
    return [failure.to_json() | {"statement": -1, "interrupted": recorder.interrupted}] if failure else []


def drive_with(supply: Supply, run: Run, roots: dict[str, Any], way: Way) -> None:
    owner = supply.build(run.namespace[way["class"]]) if "class" in way else run.namespace
    if "class" in way:
        roots["agent"] = owner
    if way["loop"] != "own":
        LOOPS[way["loop"]](Harness(supply.env, supply, owner, way, roots))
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
    env.width = way["width"]
    if not way.get("ends", True):
        env._max_episode_steps = None
    if way["loop"] == "own":
        run.namespace.setdefault("env", env)
    return env
