"""How many faults in the rules, operators and planners do the claims catch, and how many does the whole suite?

    python benchmarks/mutate_algorithms.py [--quick] [--only claims|tests] [--sample N] [FILE ...]

cosmic-ray makes the mutants, of a copy of the tree. Each is loaded into a forked process, which runs the claims'
checks that execute its statement, and then the tests that do, until one fails. Compiled code and child processes keep
the original, so the figures are lower bounds. Only the mutants that mutants.toml shows equivalent are not counted.
Needs the `mutation` and `test` extras, and a system with fork.
"""

import argparse
import ast
import copy
import itertools
import json
import math
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
import warnings
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import FunctionType

ROOT = Path(__file__).resolve().parent.parent
FILES = ["rules.py", "bellman.py", "planners.py", "solver.py"]
QUICK_FILES, QUICK_MUTANTS, TARGET = FILES[:2], 60, 0.95


@dataclass(frozen=True)
class Mutant:
    file: str
    name: str  # the file and function, and the line with its change marked as «old → new»
    source: str
    lines: range  # of its statement


@dataclass(eq=False)
class Killer:
    """A check or a test. `passes()` runs it."""

    name: str
    passes: object
    seconds: float = 0.0
    covers: set = field(default_factory=set)


def mutants_of(file):
    from cosmic_ray.ast import ast_nodes, get_ast
    from cosmic_ray.plugins import get_operator, operator_names

    source = (ROOT / "bellcheck/algorithms" / file).read_text()
    syntax, nodes = ast.parse(source), list(ast_nodes(get_ast(source)))
    operators = [kind() for kind in map(get_operator, operator_names()) if not kind.arguments()]
    seen = {behaviour(syntax)}
    for node in nodes:
        for operator in operators:
            for index, _ in enumerate(operator.mutation_positions(node)):
                changed = mutated(nodes[0], node, operator, index)
                try:
                    meaning = behaviour(ast.parse(changed))
                except SyntaxError:
                    continue
                if meaning not in seen:
                    seen.add(meaning)
                    yield describe(file, syntax, source, changed)


def mutated(tree, node, operator, index):
    """Operators may change the node that they are given, so they get a copy of it."""
    siblings, at = node.parent.children, next(k for k, child in enumerate(node.parent.children) if child is node)
    new = operator.mutate(copy.deepcopy(node, {id(node.parent): node.parent}), index)
    siblings[at : at + 1] = [] if new is None else [new]
    code = tree.get_code()
    siblings[at : at + (new is not None)] = [node]
    return code


def behaviour(syntax):
    """The syntax tree without its annotations, which do nothing."""
    for node in ast.walk(syntax):
        for name in {"annotation", "returns"} & set(node._fields):
            setattr(node, name, None)
    return ast.dump(syntax)


def describe(file, syntax, source, changed):
    pairs = enumerate(zip(source.splitlines(), changed.splitlines(), strict=False), 1)
    line, before, after = next((k, one, other) for k, (one, other) in pairs if one != other)
    old, new = (re.findall(r"\s*(?:[\w.]+|[-+*/%<>=!&|^]+|\S)", text.strip()) for text in (before, after))
    head = len(os.path.commonprefix([old, new]))
    tail = len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]]))
    was, now = ("".join(words[head : len(words) - tail]).strip() for words in (old, new))
    marked = f"{''.join(old[:head])} «{was} → {now}»{''.join(old[len(old) - tail :]).split('  #')[0]}".strip()
    around = [
        node for node in ast.walk(syntax) if isinstance(node, ast.stmt) and node.lineno <= line <= node.end_lineno
    ]
    function = around[0].name if isinstance(around[0], ast.FunctionDef) else None
    lines = range(around[-1].lineno, around[-1].end_lineno + 1) if function else range(len(source))
    return Mutant(file, f"{file} {function or 'module'}: {marked}", changed, lines)


def install(mutant):
    """Swaps the code inside the loaded functions, so that every module that imported them sees the mutant."""
    module = import_module(f"bellcheck.algorithms.{mutant.file.removesuffix('.py')}")
    fresh = {"__name__": module.__name__, "__package__": module.__package__}
    exec(compile(mutant.source, module.__file__, "exec"), fresh)
    for name, new in fresh.items():
        if isinstance(new, FunctionType) and new.__globals__ is fresh:
            old = getattr(module, name)
            old.__code__, old.__defaults__, old.__kwdefaults__ = new.__code__, new.__defaults__, new.__kwdefaults__
        elif name.isupper():
            setattr(module, name, new)


def compile_ahead():
    """Or a mutant that merely picks the compiled solver would be killed for the time that compiling takes."""
    from bellcheck.algorithms import models, sweeps

    sweeps.modified_policy_iteration(models.random_mdp(), 1e-6)


def claim_killers():
    from bellcheck.theory.catalogue import CLAIMS, FALSE_ALARM
    from bellcheck.theory.engine import Options, check_claims

    def holds(claim):
        (result,) = check_claims([claim], Options(shrink=False, false_alarm=FALSE_ALARM / len(CLAIMS)))
        return result.status != "violated"

    return [
        Killer(f"{claim.id}:{check.function.__name__}", partial(holds, replace(claim, checks=[check], witnesses=[])))
        for claim in CLAIMS.values()
        for check in claim.checks
    ]


def passes(item):
    from _pytest.runner import runtestprotocol

    return not any(report.failed for report in runtestprotocol(item, log=False))


def measure(killers, files):
    """Runs each killer on the original code, noting its time and the lines that it executes."""
    watched = {str(ROOT / "bellcheck/algorithms" / file): file for file in files}

    def trace(frame, event, _):
        if (file := watched.get(frame.f_code.co_filename)) is None:
            return None
        killer.covers.add((file, frame.f_lineno))
        return trace

    for killer in killers:
        killer.covers.update((file, 0) for file in files)  # any of them may read a module's constants
        began = time.process_time()
        sys.settrace(trace)
        passed = killer.passes()
        sys.settrace(None)
        killer.seconds = time.process_time() - began
        if not passed:
            print(f"{killer.name} fails on the original code, and is left out", file=sys.__stdout__)
            killer.covers.clear()


def first_to_fail(mutant, killers):
    """A crash counts as a failure, and so does taking five times as long, plus two seconds, of processor time."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            from numba.core.caching import Cache

            warnings.simplefilter("ignore")
            Cache.save_overload = lambda *_: None  # or a later mutant could load what this one compiled
            for k, killer in enumerate(killers):
                os.write(writer, f"{k}\n".encode())
                signal.setitimer(signal.ITIMER_PROF, 5 * killer.seconds + 2)
                if k == 0:
                    install(mutant)
                if not killer.passes():
                    break
            else:
                os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader) as started:
        last = int(started.readlines()[-1])
    return killers[last] if os.waitpid(child, 0)[1] else None


def hunt(mutants, killers, hints, effort):
    """The mutants that survive. Killers go in order of their past kills nearby for the time that they take."""
    kills, survivors = Counter(), []
    for mutant in mutants:
        place = mutant.name.split(":")[0]
        relevant = [k for k in killers if any(file == mutant.file and at in mutant.lines for file, at in k.covers)]
        odds = {k: 0.1 + kills[place, k] + 0.1 * kills[mutant.file, k] for k in relevant}
        relevant.sort(key=lambda k: (k.name not in hints.get(mutant.name, ()), k.seconds / odds[k]))
        spent = itertools.accumulate((k.seconds for k in relevant), initial=0)
        relevant = [k for k, before in zip(relevant, spent, strict=False) if before < effort]
        if killer := relevant and first_to_fail(mutant, relevant):
            kills.update([(place, killer), (mutant.file, killer)])
            hints[mutant.name] = sorted({*hints.get(mutant.name, ()), killer.name})
        else:
            survivors.append(mutant)
            print(f"  {mutant.name}", file=sys.__stdout__, flush=True)
    return survivors


def is_equivalent(mutant, reasons):
    """Whether mutants.toml says so. In a pattern, … stands for any text."""
    patterns = (pattern for entry in reasons["equivalent"] for pattern in entry["mutants"])
    return any(re.search(".*".join(map(re.escape, pattern.split("…"))), mutant.name) for pattern in patterns)


def hunt_with_tests(mutants, options, hints):
    import pytest

    class Plugin:
        survivors = mutants

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self, session):
            killers = [Killer(item.nodeid, partial(passes, item)) for item in session.items]
            measure(killers, options.files)
            self.survivors = hunt(mutants, killers, hints, options.effort)
            return True

    plugin = Plugin()
    pytest.main([*options.tests, "-q", "--no-summary", "--tb=no", "-p", "no:cacheprovider"], [plugin])
    return plugin.survivors


def print_table(options, everything, equivalent, counted, left, last):
    print(f"\n{'':12} mutants  equivalent      run  killed by claims  by claims or tests")
    for file in [*options.files, "all"]:
        total, run, missed, alive = (
            [m for m in ms if file in (m.file, "all")] for ms in (everything, counted, left, last)
        )
        shares = [f"{len(run) - len(ms)} ({1 - len(ms) / max(len(run), 1):.1%})" for ms in (missed, alive)]
        if options.only:
            shares[options.only == "claims"] = "not run"
        print(f"{file:12}{len(total):8}{len(equivalent & set(total)):12}{len(run):9}{shares[0]:>18}{shares[1]:>20}")


def score(options):
    reasons = tomllib.loads((ROOT / "benchmarks/mutants.toml").read_text())
    everything = [m for file in options.files for m in mutants_of(file) if re.search(options.match, m.name)]
    counted = [mutant for mutant in everything if not is_equivalent(mutant, reasons)]
    equivalent = set(everything) - set(counted)
    if options.sample:
        chosen = set(random.Random(options.seed).sample(counted, min(options.sample, len(counted))))
        counted = [mutant for mutant in counted if mutant in chosen]
    hints = json.loads(options.hints.read_text()) if options.hints and options.hints.exists() else {}
    left = counted
    compile_ahead()
    if options.only != "tests":
        measure(killers := claim_killers(), options.files)
        print("Not killed by the claims:", flush=True)
        left = hunt(counted, killers, hints, options.effort)
    last = left
    if left and options.only != "claims":
        print("Not killed by the tests either:", flush=True)
        last = hunt_with_tests(left, options, hints)
    if options.hints:
        options.hints.write_text(json.dumps(hints))
    print_table(options, everything, equivalent, counted, left, last)
    too_many = options.only != "tests" and len(left) > (1 - TARGET) * len(counted)
    return too_many or (options.only != "claims" and bool(last))


def in_a_copy():
    """Runs this script again in a copy, where the folders sit inside `bellcheck/` and so shadow the installed ones."""
    with tempfile.TemporaryDirectory(prefix="bellcheck-mutants-") as tree:
        for folder in ("algorithms", "theory", "oracle", "reports", "cli"):
            shutil.copytree(ROOT / folder, Path(tree, "bellcheck", folder))
        for folder in ("tests", "benchmarks", "examples", "docs"):
            shutil.copytree(ROOT / folder, Path(tree, folder))
        shutil.copy(ROOT / "pyproject.toml", tree)
        environment = os.environ | {"PYTHONPATH": tree, "OMP_NUM_THREADS": "1"}
        script = Path(tree, "benchmarks", Path(__file__).name)
        return subprocess.run([sys.executable, script, *sys.argv[1:]], cwd=tree, env=environment).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", help=f"in algorithms/ (default: {' '.join(FILES)})")
    parser.add_argument(
        "--quick", action="store_true", help=f"the claims alone, on {QUICK_MUTANTS} rules and operators"
    )
    parser.add_argument("--only", choices=["claims", "tests"])
    parser.add_argument("--sample", type=int, help="only this many mutants, drawn at random")
    parser.add_argument("--seed", type=int, default=0, help="for the sample")
    parser.add_argument("--effort", type=float, default=math.inf, help="give a mutant up after this many seconds")
    parser.add_argument("--match", default="", help="only the mutants whose description matches this expression")
    parser.add_argument("--tests", nargs="+", default=["tests/algorithms"])
    parser.add_argument("--hints", type=Path, help="an absolute path at which to remember what to try first")
    options = parser.parse_args()
    if not (ROOT / "bellcheck").exists():
        return in_a_copy()
    assert import_module("bellcheck.algorithms").__file__.startswith(str(ROOT)), "the copy was not imported"
    options.files = options.files or (QUICK_FILES if options.quick else FILES)
    if options.quick:
        options.only, options.sample = "claims", QUICK_MUTANTS
    return int(score(options))


if __name__ == "__main__":
    sys.exit(main())
