"""The pytest plugin. It loads in every pytest run on the machine, so it imports nothing more until it is used."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("bellcheck", "checking reinforcement-learning code").addoption
    add("--bellcheck", action="append", default=[], metavar="FILE[::NAME]", help="judge this script or notebook")
    add("--bellcheck-as", metavar="ALGORITHM", help="what it is meant to be, such as q-learning")
    add("--bellcheck-allow", action="append", default=[], metavar="ID", help="turn this fault into a note")
    add("--bellcheck-seed", type=int, default=0, metavar="N", help="the same seed gives the same answer (default: 0)")


def pytest_configure(config: pytest.Config) -> None:
    if not config.option.bellcheck:
        if config.option.bellcheck_as or config.option.bellcheck_allow:
            raise pytest.UsageError("--bellcheck-as and --bellcheck-allow need --bellcheck FILE")
    elif config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = []  # collecting the folder would import the files in it, unconfined


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> Iterator[None]:
    """The tests are added ahead of other plugins' turns, so that `-k` and the like apply to them."""
    config = session.config
    for target in config.option.bellcheck:
        path = config.invocation_params.dir / target.partition("::")[0]
        items += session.genitems(CheckedFile.from_parent(session, path=path, nodeid=target, target=target))
    return (yield)


class CheckedFile(pytest.File):
    def __init__(self, *, target: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target = target

    def collect(self) -> list["CheckItem"]:
        from ..algorithms.errors import InputError
        from .live import check
        from .testing import outcomes

        given = self.config.option
        try:
            verdict = check(self.target, given.bellcheck_as, allow=given.bellcheck_allow, seed=given.bellcheck_seed)
        except InputError as error:
            raise self.CollectError(f"bellcheck: {error}") from error
        if verdict.unconfined:
            self.warn(pytest.PytestWarning(f"not confined on this system: {', '.join(verdict.unconfined)}"))
        return [CheckItem.from_parent(self, name=repr(outcome), outcome=outcome) for outcome in outcomes(verdict)]


class CheckItem(pytest.Item):
    def __init__(self, *, outcome: Callable[[], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.outcome = outcome

    def runtest(self) -> None:
        self.outcome()

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
