"""Where the probes found something wrong: whether the code had to be right there."""

from dataclasses import replace

from .diagnosis import Account, nearest_miss
from .fit import fit
from .hearing import AT_EPISODE_ENDS, Hearing
from .learner import MOST_STEPS
from .notes import note
from .reshaping import account_of
from .trial import GOES_ON


def in_its_setting(hearing: Hearing) -> Account | None:
    """The account that the code is held to. Code that is tied to one environment need only be right there."""
    account = account_of(hearing, hearing.shots)
    if not hearing.own or (account and not account.fault):
        return account
    if account and account.slip and (not account.slip.of_setting or is_general(hearing, account)):
        return account
    own = account_of(hearing, hearing.own)
    if account and account.fit.reading.at_terminal == "overwritten" and has_certain_moves(hearing):
        own = replace(account, fault=None, slip=None)
    if own and own.fault and own.fault.id == "truncation-as-terminal" and not reaches_its_time_limit(hearing):
        own = replace(own, fault=None, slip=None)
    if not own and not account and hearing.pins:  # the constants that we changed may be to blame
        unpinned = hearing.account([hearing.at_home("real", {})])
        own = unpinned if unpinned and hearing.is_right(unpinned) and meets_the_doubt(hearing, unpinned) else None
    if not own and account and fits_at_home(hearing, account):  # too little happens there to tell more
        own = replace(account, fault=None, slip=None)
    if hearing.is_right(own):
        why = f": elsewhere {account.slip.message}" if account and account.slip else ""
        hearing.notes.append(note("needs-its-own-setting", f"it is exact on its own environment only{why}"))
    return own or account


def meets_the_doubt(hearing: Hearing, account: Account) -> bool:
    """A run in which no episode terminates can't clear code that went wrong on a terminal step."""
    miss = next((nearest_miss(hearing.algorithm, found) for found in hearing.evidence(hearing.own)), None)
    return account.fit.terminal > 0 or not (miss is not None and miss.mismatch and miss.mismatch[1].step.terminated)


def also_drops_bootstrap(hearing: Hearing, account: Account) -> bool:
    """Whether, beside another fault, it treats a time limit that it can meet as terminal."""
    beside = account.fault is not None and account.fault.id != "truncation-as-terminal"
    return (
        beside
        and account.fit.reading.at_cut == "masked"
        and (hearing.take["takes_env"] or reaches_its_time_limit(hearing))
    )


def fits_at_home(hearing: Hearing, account: Account) -> bool:
    return any(
        fit(found.recordings, account.right, found.spare, account.fit.free) for found in hearing.evidence(hearing.own)
    )


def is_general(hearing: Hearing, account: Account) -> bool:
    """Whether the code at fault takes its environment, or its transition, as an argument."""
    take = hearing.take
    if account.fault and account.fault.id in AT_EPISODE_ENDS:  # the loop's doing
        return take["takes_env"]
    return take["takes_env"] or any(writer["takes_reward"] for writer in take["writers"])


def reaches_its_time_limit(hearing: Hearing) -> bool:
    """A step cap of its own may always come first."""
    limit = hearing.take["limit"]
    if not (limit and hearing.take["scripted"]):
        return bool(limit) or not hearing.take["made"]
    take = hearing.trial.shoot("probe", min(limit, MOST_STEPS) + 1, hearing.pins, [[0, 0, GOES_ON]]).take
    return take is None or len(take["steps"]) < limit or any(step["move"][5] for step in take["steps"])


def has_certain_moves(hearing: Hearing) -> bool:
    """Whether, tied to one environment, it always meets the same outcome after a pair."""
    take = hearing.at_home("real", hearing.pins).take
    outcomes = {tuple(map(repr, step["move"][:4])) for step in take["steps"]} if take else set()
    return not hearing.take["takes_env"] and len({outcome[:2] for outcome in outcomes}) == len(outcomes)
