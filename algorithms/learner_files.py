"""Tables by state that a learner can be given as files: groups, features and initial values."""

from collections import Counter

import numpy as np

from .errors import InputError
from .mdp import MDP
from .model_files import ALIASES
from .policy_files import positions
from .tables import Table, read_table


def read_groups(mdp: MDP, path: str) -> list[str]:
    """A label for each state, from the columns `state` and `group`."""
    table = read_table(path, ("state", "group"), aliases=ALIASES)
    labels = dict(zip(_each_state(mdp, table), table.column("group", filled=True), strict=True))
    spellings = {label.casefold(): label for label in labels.values()}
    for label in (label for label in labels.values() if spellings[label.casefold()] != label):
        raise InputError(
            f"{table.name} has the groups {label!r} and {spellings[label.casefold()]!r}: write one, or rename"
        )
    return [labels.get(state, "") for state in range(mdp.n_states)]


def read_features(mdp: MDP, path: str) -> np.ndarray:
    """[state, feature], from the column `state` and one more for each feature."""
    table = read_table(path, ("state",))
    columns = [name for at, name in enumerate(table.header) if name.strip() and at != table.index("state")]
    if not columns or len({table.index(name) for name in columns}) < len(columns):
        raise InputError(f"{table.name} needs, beside state, a column with a name of its own for each feature")
    features = np.zeros((mdp.n_states, len(columns)))
    features[_each_state(mdp, table)] = np.transpose([_numbers(table, name) for name in columns])
    return features


def read_initial_values(mdp: MDP, path: str, on_states: bool) -> np.ndarray:
    """V or Q from the columns `state`, `value` and, for Q, `action`. What the file leaves out is 0."""
    table = read_table(path, ("state", "value") if on_states else ("state", "action", "value"), aliases=ALIASES)
    at = [positions(table, "state", mdp.states)] + ([] if on_states else [positions(table, "action", mdp.actions)])
    _refuse_repeats(table, list(zip(*at, strict=True)))
    values = np.zeros(mdp.n_states if on_states else mdp.shape)
    values[tuple(at)] = _numbers(table, "value")
    return values


def _numbers(table: Table, column: str) -> list[float]:
    table.column(column, filled=True)
    return [float(number or 0) for number in table.numbers(column)]


def _each_state(mdp: MDP, table: Table) -> list[int]:
    states = positions(table, "state", mdp.states)
    _refuse_repeats(table, states)
    for missing in np.setdiff1d(np.flatnonzero(~mdp.terminal), states)[:1]:
        raise InputError(f"{table.name} has no row for state {mdp.states[missing]!r}")
    return states


def _refuse_repeats(table: Table, keys: list) -> None:
    counts = Counter(keys)
    for row in (row for row in reversed(range(len(keys))) if counts[keys[row]] > 1):
        raise InputError(f"{table.where(row)} repeats the entry of line {table.lines[keys.index(keys[row])]}")
