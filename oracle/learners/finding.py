"""Finds the learners in a file: first by running it as it is, then by calling what that run did not reach."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ..catalogue import ALGORITHMS, claimed_by
from ..session import Candidate, Message, Session
from ..verdict import Subject
from . import failures
from .diagnosis import adds_up_returns, identify
from .failures import Failure
from .judge import MOST_STEPS, Learner
from .layout import Layout, Take, layouts
from .trial import MIXED, PINS, Shot, Trial, evidence_from, script

STEPS = 100
RIVAL_TABLES = 4
MAX_REPEATS = 12  # of one crash before the first step, after which other forms of the arguments will not help
Definition = dict[str, Any]


def survey(session: Session, way: dict[str, Any], world: str = "probe", pins: dict[str, float] = PINS) -> Shot:
    moves = script(session.seed, MIXED, 1000, ending=0.15, cuts=False)
    return Trial(session, way).shoot(
        world, STEPS, pins, moves, ends=3, most=MOST_STEPS // (4 if world == "probe" else 2)
    )


def learner_in(session: Session, way: dict[str, Any], shot: Shot, take: Take, outline: Message) -> Learner | None:
    """The take as a learner, if one of its tables can be read as values. One that some algorithm explains is preferred."""
    seen = ((layout, evidence_from([replace(shot, take=take)], layout)) for layout in layouts(take))
    rivals = list(
        islice(((layout, found) for layout, found in seen if found and not adds_up_returns(found[0])), RIVAL_TABLES)
    )
    if not rivals:
        return None
    explained = (
        layout
        for faulty in (False, True)
        for layout, found in rivals
        if identify(found[0], faulty=faulty, loose=not faulty)
    )
    layout = next(explained, rivals[0][0]) if len(rivals) > 1 else rivals[0][0]
    way = way | ({"statement": take["statement"]} if way["loop"] == "file" else {})
    trial = Trial(session, way, take["context"], layout, [name.rpartition(".")[2] for name in take["functions"]])
    chosen = not take["takes_env"] or way.get("env") in outline["envs"] or session.environment is not None
    return Learner(
        title_of(take, way),
        trial,
        layout,
        shot,
        take,
        outline,
        way["loop"] == "file" or (way["loop"] == "own" and chosen),
    )


def learners_in(session: Session, way: dict[str, Any], shot: Shot, outline: Message) -> list[Learner]:
    """Monte Carlo code may make its table only at the end, so a loop that shows none is run again, and let finish."""
    found = {take["context"]: learner_in(session, way, shot, take, outline) for take in shot.reply["takes"]}
    gathers = any(re.search(r"(?i)^g$|return.|monte|^mc_|_mc$|visit", word) for word in outline["words"])
    if gathers and way["loop"] in ("file", "own") and found and not any(found.values()):
        way = way | {"finish": True}
        shot = survey(session, way, shot.world, shot.pins)
        found = {take["context"]: learner_in(session, way, shot, take, outline) for take in shot.reply["takes"]}
    return list(filter(None, found.values()))


def names_of(take: Take, way: dict[str, Any]) -> list[str]:
    """What the code that writes the table is called, from the inside out."""
    writers = [name for writer in take["writers"] for name in writer["names"]]
    return list(dict.fromkeys([*take["names"], *writers, *filter(None, (way.get("class"), way.get("update")))]))


def title_of(take: Take, way: dict[str, Any]) -> str:
    if way["loop"] not in ("file", "own"):
        return way.get("class") or way.get("update") or way["act"]
    inner = take["functions"][::-1]
    if title := next((name for name in [*inner, *names_of(take, way)] if claimed_by([name], "learner")), None):
        return title if title in inner or not inner or title[0].isupper() else f"{inner[0]}({title})"
    place = take["place"]
    return (
        inner[0]
        if inner
        else f"the loop in cell {place['cell']}"
        if place["cell"]
        else f"the loop at line {place['line']}"
    )


def claim_of(names: list[str]) -> str | None:
    """The first claim, unless a later name narrows it, as a Dyna agent does its own `q_learning_step`."""
    claims = list(filter(None, (claimed_by([name], "learner") for name in names)))
    return next((id for id in claims if id in ALGORITHMS[claims[0]].includes), claims[0]) if claims else None


@dataclass
class Finder:
    session: Session
    outline: Message
    found: dict[Any, Candidate] = field(default_factory=dict)
    ran: list[Message] = field(default_factory=list)  # the functions that the file's own run called
    called: list[tuple[list[Message], list[str]]] = field(
        default_factory=list
    )  # by each learner so far, with its names

    def add(self, learner: Learner, prose: list[str]) -> None:
        take, way = learner.take, learner.trial.way
        names = names_of(take, way)
        claim = claim_of(names)
        hint = claimed_by([*(text for w in take["writers"] for text in w["prose"]), *take["prose"], *prose], "learner")

        def judge(algorithm: str | None) -> Subject:
            if algorithm:
                return learner.judge(algorithm)
            return learner.judge(claim, hint, ALGORITHMS[claim].includes if claim else ())

        def is_a(algorithm: str) -> bool:
            account = learner.identified([algorithm], faulty=False)
            return account is not None and account.algorithm == algorithm

        self.called.append((take["called"], names))
        # In a notebook a later definition or loop replaces an earlier one of the same name and claim.
        table = learner.layout.paths if take["place"] and take["place"]["cell"] else (take["place"] or {}).get("line")
        modes = frozenset(set(names) - {name.rpartition(".")[2] for name in take["functions"]})
        key = (
            tuple(take["functions"][-1:]) or way.get("class") or way.get("update") or table,
            claim or hint,
            None if claim else modes,
        )
        earlier = self.found.get(key)
        if (
            earlier
            and not (take["place"] or {}).get("cell")
            and not (claim and is_a(claim) and not earlier.is_a(claim))
        ):
            return
        self.found[key] = Candidate(learner.name, names + take["functions"], claim, hint, judge, is_a=is_a)

    def add_verdict(self, subject: Subject, claim: str | None, hint: str | None, names: list[str], part: bool) -> None:
        def judge(algorithm: str | None) -> Subject:
            algorithm = algorithm or claim or hint
            adapter = subject.adapter and failures.adapter_for(algorithm)
            return Subject(**vars(subject) | {"algorithm": algorithm, "adapter": adapter})

        self.found[subject.name, subject.verdict] = Candidate(subject.name, names, claim, hint, judge, part)

    def run_file(self) -> None:
        ways = [
            {"loop": "file", "width": width, "trains": self.outline["trains"]}
            for width in ([4, 5] if self.outline["old_gym"] else [5])
        ]
        tried = []
        for way in ways:
            tried.append((way, survey(self.session, way)))
            if not self.crashes(tried[-1][1]):
                break
        way, shot = max(tried, key=lambda pair: sum(len(take["steps"]) for take in pair[1].reply["takes"]))
        self.ran = shot.reply["ran"]
        crashed = {failure["statement"] for failure in self.crashes(shot)}
        self.add_takes(way, shot, lambda statement: statement not in crashed)
        if crashed:  # the probe or the pins may be to blame
            shot = survey(self.session, way, "real", {})
            own = {failure["statement"]: failure for failure in self.crashes(shot)}
            self.add_takes(way, shot, lambda statement: statement in crashed and statement not in own)
            for failure in own.values():
                self.add_crash(failure, shot)

    def add_takes(self, way: dict[str, Any], shot: Shot, wanted: Callable[[int], bool]) -> None:
        for learner in learners_in(self.session, way, shot, self.outline):
            if wanted(learner.take["statement"]):
                self.add(learner, [])

    def crashes(self, shot: Shot) -> list[Failure]:
        takes = {take["statement"]: take for take in shot.reply["takes"]}
        return [
            failure
            for failure in shot.reply["failures"]
            if failure["statement"] in self.outline["trains"] or takes.get(failure["statement"], {}).get("tables")
            if failure["kind"] == "crash"
            and failures.in_training(failure, takes.get(failure["statement"]), self.outline)
        ]

    def add_crash(self, failure: Failure, shot: Shot) -> None:
        earlier = [found for found in shot.reply["failures"] if found["statement"] < failure["statement"]]
        if failure["error"] == "NameError" and earlier:
            failure = next((found for found in earlier if found["kind"] != "crash" or found["ours"]), earlier[0])
        names = [
            part for place in failure["places"][::-1] for part in place["function"].split(".") if part != "<module>"
        ]
        name = names[0] if names else "the file's own run"
        claim, hint = claim_of(names), claimed_by(self.outline["prose"].get(str(failure["statement"]), []), "learner")
        if failures.is_own_fault(failure, True, False, self.outline) and not self.outline["blanks"]:
            self.add_verdict(
                failures.crashed(name, claim, failure, self.outline),
                claim,
                hint,
                names,
                part=bool(self.found) and not claim,
            )
            self.called.append(([{"function": place["function"]} for place in failure["places"]], names))
        else:
            self.add_verdict(
                failures.obstructed(name, claim, failure, self.outline), None, claim or hint, names, part=True
            )

    def covers(self, definition: Definition) -> bool:
        """Whether a learner already found runs this very code, for an agent's sake with the same class."""
        place, agent = definition["defined"], definition["ways"] and definition["ways"][0].get("agent")
        if (
            definition["kind"] == "loop"
            and place in self.ran
            and not claim_of(definition["name"].partition("(")[0].split("."))
        ):
            return True  # it had its chance with its own arguments
        kind = agent or (
            definition["name"].partition(".")[0] if "class" in next(iter(definition["ways"]), {}) else None
        )
        return any(
            any(code == place or code == {"function": place["function"]} for code in called)
            and (not kind or kind in names)
            for called, names in self.called
        )

    def attempts(self, definition: Definition) -> Iterator[tuple[dict[str, Any], Shot]]:
        """Each way with its survey, until one runs cleanly that is no guess."""
        initial = {"initial": self.session.course.initial_table} if self.session.course.initial_table else {}
        for way in definition["ways"]:
            if way.get("inline"):  # its dynamics may still be a function that can be tapped
                yield (tapped := way | {"inline": False}), survey(self.session, tapped)
            yield (way := way | initial), (shot := survey(self.session, way))
            clean = all(failure["kind"] == "stopped" or failure["interrupted"] for failure in shot.reply["failures"])
            if clean and not way.get("guessed"):
                return

    def call(self, definition: Definition) -> None:
        guessed: list[Learner] = []
        failed: list[tuple[int, dict[str, Any], Failure]] = []
        for way, shot in self.attempts(definition):
            take = max(shot.reply["takes"], key=lambda take: len(take["tables"]), default=None)
            failure = next((f for f in shot.reply["failures"] if failures.in_training(f, take, self.outline)), None)
            if failure:
                failed.append((len(take["steps"]) if take else 0, way, failure))
                same = sum(found["places"] == failure["places"] and not steps for steps, _, found in failed)
                if failure["kind"] in ("overworked", "template") or same > MAX_REPEATS:
                    break
                continue
            learners = learners_in(self.session, way, shot, self.outline)
            if learners and (not way.get("guessed") or learners[0].identified([], faulty=False)):
                for learner in learners:
                    self.add(learner, definition["prose"])
                return
            guessed += learners
        if guessed:
            self.add(
                next((found for found in guessed if found.identified([], faulty=True)), guessed[0]), definition["prose"]
            )
        else:
            self.give_up(definition, failed)

    def give_up(self, definition: Definition, failed: list[tuple[int, dict[str, Any], Failure]]) -> None:
        name, names = definition["name"], definition["name"].replace("(", ".").rstrip(")").split(".")[::-1]
        claim, hint = claim_of(names), claimed_by(definition["prose"], "learner")
        _, way, failure = (
            max(failed, key=lambda entry: (not entry[1].get("guessed"), entry[0])) if failed else (0, {}, None)
        )
        everywhere = len(failed) >= min(len(definition["ways"]), MAX_REPEATS) and not way.get("guessed")
        if definition["template"]:
            subject = failures.unchecked(name, claim, "template", "it is still the template, with blanks to fill in")
        elif failure and everywhere and failures.is_own_fault(failure, False, definition["plain"], self.outline):
            subject = failures.crashed(name, claim, failure, self.outline)
        else:
            subject = failures.obstructed(name, claim, failure, self.outline)
        minor = not claim or any(candidate.claim == claim and not candidate.part for candidate in self.found.values())
        if claim or (definition["kind"] != "template" and (failed or definition["kind"] != "loop")):
            self.add_verdict(subject, claim, hint, [*names, name], part=minor)

    def add_chooser(self, definition: Definition) -> None:
        def judge(_: str | None) -> Subject:
            failure = None
            for way in definition["ways"]:
                shot = survey(self.session, way)
                failure = next((f for f in shot.reply["failures"] if f["kind"] != "stopped"), None)
                if shot.take and not failure and len({repr(step["move"][1]) for step in shot.take["steps"]}) <= 6:
                    layout = Layout((("<driver>", "q"),), 1)
                    trial = Trial(self.session, way, shot.take["context"], layout)
                    return Learner(definition["name"], trial, layout, shot, shot.take, self.outline, False).judge(
                        "epsilon-greedy"
                    )
            if failure and failures.is_own_fault(failure, False, False, self.outline):
                return failures.crashed(definition["name"], "epsilon-greedy", failure, self.outline)
            return failures.obstructed(definition["name"], "epsilon-greedy", failure, self.outline)

        names = [*definition["name"].split("."), definition["name"]]
        self.found[definition["name"], "choice"] = Candidate(
            definition["name"], names, "epsilon-greedy", None, judge, part=True
        )


def candidates(session: Session) -> list[Candidate]:
    finder = Finder(session, session.ask("learners.serve.outline"))
    if finder.outline["runs"]:
        finder.run_file()
    if finder.outline["runs"] and finder.outline["inline"] and not finder.found:
        way = {"loop": "file", "width": 5, "trains": [], "inline": True}
        finder.add_takes(way, survey(session, way), lambda statement: True)
    order = {"loop": 0, "agent": 1, "update": 2}  # a loop is judged together with what it calls
    for definition in sorted(finder.outline["subjects"][::-1], key=lambda found: order.get(found["kind"], 3)):
        if definition["kind"] == "choice":
            finder.add_chooser(definition)
        elif not finder.covers(definition):
            finder.call(definition)
    return list(finder.found.values())
