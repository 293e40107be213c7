"""Finds the learners in a file: first by running it as it is, then by calling what that run did not reach."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..catalogue import ALGORITHMS, claimed_by
from ..sandbox import Stopped
from ..session import Candidate, Message, Session
from ..verdict import Subject
from . import failures
from .blame import Crash
from .failures import Failure
from .judge import judge
from .layout import Layout
from .learner import Learner
from .naming import claim_of, is_other_method, names_in, names_of, title_of
from .surveying import Way, is_stuck, learners_in, survey
from .trial import Shot, Trial

MAX_REPEATS = 12  # of one crash before the first step, after which other forms of the arguments will not help
SHORTEST = 6
ORDER = {"loop": 0, "agent": 1, "update": 2, "choice": 3, "template": 4}  # a loop is judged with what it calls
Definition = dict[str, Any]


def candidates(session: Session) -> list[Candidate]:
    finder = Finder(session, session.ask("learners.outline.outline", algorithm=session.algorithm))
    if finder.outline["runs"] and not finder.is_for_a_planner:
        with suppress(Stopped):  # its functions may still be called one by one
            finder.run_file()
    for definition in sorted(finder.outline["subjects"][::-1], key=lambda found: ORDER[found["kind"]]):
        finder.consider(definition)
    return list(finder.found.values())


@dataclass
class Finder:
    session: Session
    outline: Message
    found: dict[Any, Candidate] = field(default_factory=dict)
    ran: list[Message] = field(default_factory=list)  # the functions that the file's own run called
    called: list[tuple[list[Message], list[str]]] = field(default_factory=list)  # by each learner, with its names
    own_errors: set[str] = field(default_factory=set)  # with which the file's own run crashed

    @property
    def is_for_a_planner(self) -> bool:
        return self.session.algorithm is not None and ALGORITHMS[self.session.algorithm].family == "planner"

    def add(self, learner: Learner, prose: list[str]) -> None:
        take, way, place = learner.take, learner.trial.way, learner.take["place"] or {}
        names = names_of(take, way)
        claim = claim_of(names)
        hint = claimed_by([*(text for w in take["writers"] for text in w["prose"]), *take["prose"], *prose], "learner")
        self.called.append((take["called"], names))

        def verdict(algorithm: str | None) -> Subject:
            return judge(learner, algorithm or learner.taken_for(claim, hint))

        candidate = Candidate(
            learner.name, names + take["functions"], claim, hint, verdict, is_other_method(names), learner.is_a
        )
        site = take["functions"][-1:] or way.get("class") or way.get("update") or place.get("cell") or place.get("line")
        if place.get("cell") and not take["functions"]:
            site = learner.layout.paths
        modes = sorted(set(names) - {name.rpartition(".")[2] for name in take["functions"]})
        self.place(repr((site, claim or hint, candidate.part, None if claim else modes)), candidate, way, place)

    def place(self, key: str, candidate: Candidate, way: Way, place: Message) -> None:
        """Of two runs of the same code the first is kept. A later cell or definition replaces an earlier one."""
        earlier, claim = self.found.get(key), candidate.claim
        if earlier and not claim and (not candidate.hint or any(map(candidate.is_a, ALGORITHMS))):
            right = next((id for id in ALGORITHMS if earlier.is_a(id)), None)
            if right and not candidate.is_a(right):  # no draft, but another algorithm
                self.found[key, right] = earlier
        replaces = place.get("cell") or way["loop"] != "file" or (earlier and "off" in earlier.names)
        meant = claim or self.session.algorithm or candidate.hint  # an experiment may begin with a plainer setting
        if not earlier or replaces or (meant and candidate.is_a(meant) and not earlier.is_a(meant)):
            self.found[key] = candidate

    def add_verdict(self, subject: Subject, hint: str | None, names: list[str], part: bool) -> None:
        def verdict(algorithm: str | None) -> Subject:
            algorithm = algorithm or subject.algorithm or hint
            return replace(subject, algorithm=algorithm, adapter=subject.adapter and failures.adapter_for(algorithm))

        candidate = Candidate(subject.name, names, subject.algorithm, hint, verdict, part or is_other_method(names))
        self.found[subject.name, subject.verdict] = candidate

    def run_file(self) -> None:
        tried = []
        for width in [4, 5] if self.outline["old_gym"] else [5]:
            way = {"loop": "file", "width": width}
            tried.append((way, survey(self.session, way)))
            if not self.crashes(tried[-1][1]):
                break
        way, shot = max(tried, key=lambda pair: sum(len(take["steps"]) for take in pair[1].reply["takes"]))
        if self.crashes(shot):  # it may divide by an episode's length less one, say
            gentle = way | {"shortest": SHORTEST}
            way, shot = (way, shot) if self.crashes(retried := survey(self.session, gentle)) else (gentle, retried)
        self.ran = shot.reply["ran"]
        crashed = self.crashes(shot)
        trained = self.add_takes(way, shot, lambda statement: statement not in crashed)
        if crashed:  # the probe or the pins may be to blame
            shot = survey(self.session, way, "real", {})
            own = self.crashes(shot)
            trained += self.add_takes(way, shot, lambda statement: statement in crashed and statement not in own)
            for statement, failure in own.items():
                self.add_crash(failure, shot, redone=any(later > statement for later in trained))
        for take in (take for take in shot.reply["takes"] if take["statement"] not in trained and is_stuck(shot, take)):
            names = names_of(take, way)
            self.add_verdict(failures.stuck(title_of(take, way), claim_of(names), take), None, names, bool(self.found))
            self.called.append((take["called"], names))
        if self.outline["inline"] and not self.found:
            way |= {"inline": True}
            self.add_takes(way, survey(self.session, way), lambda statement: True)

    def add_takes(self, way: Way, shot: Shot, wanted: Callable[[int], bool]) -> list[int]:
        found = learners_in(self.session, way, shot, self.outline)
        learners = [learner for learner in found if wanted(learner.take["statement"])]
        for learner in learners:
            self.add(learner, [])
        return [learner.take["statement"] for learner in learners]

    def crashes(self, shot: Shot) -> dict[int, Failure]:
        """By statement, the crashes within training."""
        takes = {take["statement"]: take for take in shot.reply["takes"]}
        return {
            at: failure
            for failure in shot.reply["failures"]
            if (at := failure["statement"]) in self.outline["trains"] or takes.get(at, {}).get("tables")
            if failure["kind"] == "crash" and failures.in_training(failure, takes.get(at), self.outline)
            if not failures.follows_an_interruption(failure, shot, self.outline)
        }

    def add_crash(self, failure: Failure, shot: Shot, redone: bool) -> None:
        own = (found for found in shot.reply["failures"] if not found["interrupted"] or found["kind"] != "crash")
        earlier = [found for found in own if found["statement"] < failure["statement"]]
        hint = claimed_by(self.outline["prose"].get(str(failure["statement"]), []), "learner")
        if failure["error"] == "NameError" and earlier:  # the name may be one that an earlier statement failed to set
            failure = next((found for found in earlier if found["kind"] != "crash" or found["ours"]), earlier[0])
        places = failure["places"][::-1]
        names = [part for place in places for part in place["function"].split(".") if part != "<module>"]
        name, claim = names[0] if names else "the file's own run", claim_of(names)
        if failures.is_own_fault(failure, True, self.outline) and not self.outline["blanks"]:
            take = next((take for take in shot.reply["takes"] if take["statement"] == failure["statement"]), None)
            minor = (redone and bool(places[0]["cell"])) or (bool(self.found) and not claim and not hint)
            self.add_verdict(failures.crashed(name, claim, failure, self.outline, take), hint, names, minor)
            self.own_errors.add(failure["error"])
            self.called.append(([place | {"line": None} for place in places], names))
        else:
            self.add_verdict(failures.obstructed(name, None, failure, self.outline), claim or hint, names, part=True)

    def consider(self, definition: Definition) -> None:
        name, names = definition["name"], names_in(definition["name"])
        claim = claim_of(names)
        if definition["kind"] == "choice":
            chooser = Candidate(name, [*names, name], "epsilon-greedy", None, lambda _: self.choose(definition), True)
            self.found[name, "choice"] = chooser
        elif self.covers(definition):
            return
        elif self.is_beside_the_point(claim):
            if claim and not any(candidate.claim == claim for candidate in self.found.values()):
                self.add_verdict(failures.unchecked(name, claim, "not-driven", "it was not run"), None, [], False)
        else:
            try:
                self.call(definition)
            except Stopped as stopped:
                subject = Subject(name, claim, "unchecked", stopped.message, obstacle=stopped.kind)
                self.add_verdict(subject, None, [*names, name], part=not claim)

    def is_beside_the_point(self, claim: str | None) -> bool:
        """Code that claims another algorithm is not run when something claims the one asked for: it may hang."""
        asked = self.session.algorithm
        claims = {claim_of(names_in(definition["name"])) for definition in self.outline["subjects"]}
        return self.is_for_a_planner or (
            not self.session.entry and asked in claims - {None} and claim not in (None, asked)
        )

    def covers(self, definition: Definition) -> bool:
        """Whether a learner already found runs this very code, and for an agent with the same class."""
        place, way = definition["defined"], next(iter(definition["ways"]), {})
        if (
            definition["kind"] == "loop"
            and place in self.ran
            and not claim_of(names_in(definition["name"].partition("(")[0]))
        ):
            return True  # it had its chance, with its own arguments
        kind = way.get("agent") or way.get("class")
        return any(
            (place in called or place | {"line": None} in called) and (not kind or kind in names)
            for called, names in self.called
        )

    def attempts(self, definition: Definition) -> Iterator[tuple[Way, Shot]]:
        """Each way with its survey. Once an update has run cleanly, and by no guess, its other forms are left out."""
        initial = {"initial": self.session.course.initial_table} if self.session.course.initial_table else {}
        settled = set()
        for way in (way for way in definition["ways"] if way.get("update") not in settled):
            if way.get("inline"):  # its dynamics may still be a function that can be tapped
                yield (tapped := way | {"inline": False}), survey(self.session, tapped)
            shot = survey(self.session, way := way | initial)
            if shot.reply["tied"] and failures.first_crash(shot, self.outline):  # the probe may be to blame
                shot = shot if failures.first_crash(own := survey(self.session, way, "own"), self.outline) else own
            yield way, shot
            clean = all(failure["kind"] == "stopped" or failure["interrupted"] for failure in shot.reply["failures"])
            if clean and not way.get("guessed"):
                settled.add(way.get("update"))

    def call(self, definition: Definition) -> None:
        guessed: list[Learner] = []
        failed: list[Crash] = []
        name, names = definition["name"], names_in(definition["name"])
        for way, shot in self.attempts(definition):
            if failure := failures.first_crash(shot, self.outline):
                failed.append(Crash(self.session, self.outline, way, shot, failure))
                same = sum(crash.failure["places"] == failure["places"] and not crash.steps for crash in failed)
                if failure["kind"] in ("overworked", "template") or same > MAX_REPEATS:
                    break
                continue
            if not way.get("act") and (mute := next((crash for crash in failed if crash.way.get("act")), None)):
                if mute.failure["error"] in self.own_errors or mute.is_its_own():
                    subject = failures.crashed(name, claim_of(names), mute.failure, self.outline, mute.shot.take)
                    return self.add_verdict(subject, claimed_by(definition["prose"], "learner"), [*names, name], False)
                raised = f"{mute.failure['error']}: {mute.failure['message'][:80]}"
                way = way | {"mute": f"its own choice of action raised {raised}"}
            learners = learners_in(self.session, way, shot, self.outline)
            if learners and (not way.get("guessed") or learners[0].identified([], faulty=False)):
                for learner in learners:
                    self.add(learner, definition["prose"])
                return
            stuck = next((take for take in shot.reply["takes"] if is_stuck(shot, take)), None)
            if stuck and not (learners or shot.reply["guessed"] or way.get("guessed")):
                return self.add_verdict(failures.stuck(name, claim_of(names), stuck), None, names, False)
            guessed += learners
        if guessed:
            likeliest = next((learner for learner in guessed if learner.identified([], faulty=True)), guessed[0])
            self.add(likeliest, definition["prose"])
        else:
            self.give_up(definition, failed)

    def give_up(self, definition: Definition, failed: list[Crash]) -> None:
        name, names = definition["name"], names_in(definition["name"])
        claim = claim_of(names)
        if definition["template"]:
            subject = failures.unchecked(name, claim, "template", "it is still the template, with blanks to fill in")
        else:
            subject = self.undriven(definition, claim, failed)
        minor = not claim or any(candidate.claim == claim and not candidate.part for candidate in self.found.values())
        if claim or (definition["kind"] != "template" and (failed or definition["kind"] != "loop")):
            self.add_verdict(subject, claimed_by(definition["prose"], "learner"), [*names, name], minor)

    def undriven(self, definition: Definition, algorithm: str | None, failed: list[Crash]) -> Subject:
        """The crash of the way that got furthest is looked into, if every way failed."""
        name = definition["name"]
        for crash in failed:
            if crash.failure["error"] == "NameError" and failures.is_own_fault(crash.failure, False, self.outline):
                return crash.verdict(name, algorithm)  # no argument of ours can cause that
        furthest = max(failed, key=lambda crash: (not crash.way.get("guessed"), crash.steps), default=None)
        if furthest and len(failed) >= min(len(definition["ways"]), MAX_REPEATS) and not furthest.way.get("guessed"):
            return furthest.verdict(name, algorithm)
        return failures.obstructed(name, algorithm, furthest and furthest.failure, self.outline)

    def choose(self, definition: Definition) -> Subject:
        """Judge a rule for choosing actions, on a table of our own."""
        failed = []
        for way in definition["ways"]:
            shot = survey(self.session, way)
            if failure := next((found for found in shot.reply["failures"] if found["kind"] != "stopped"), None):
                failed.append(Crash(self.session, self.outline, way, shot, failure))
            elif shot.take:
                layout = Layout((("<driver>", "q"),), 1)
                trial = Trial(self.session, way, shot.take["context"], layout)
                take = shot.take | {"defined": definition["defined"]}
                learner = Learner(definition["name"], trial, layout, shot, take, self.outline, False)
                return judge(learner, "epsilon-greedy")
        return self.undriven(definition, "epsilon-greedy", failed)
