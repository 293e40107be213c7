"""What a name stands for in a planner, where ε is a tolerance, T a model and U a table of values."""

import re
from functools import cache

from ..roles import ACTION, STATE, role_of, word, words

VALUE = r"(?:v|vf|vs|values?|vals?|utilit\w+|valor(?:es)?|valeurs?|valori|werte?|ertek\w*|价值\w*|cost_to_go)"
REWARD = r"(?:r|rew|rewards?|costs?|payoffs?|recompen[sc][ae]s?|belohnung\w*|jutalo?m\w*|ricompens[ae]|奖励\w*)"
MOVES = (
    r"(?:trans|transi[tcz]\w+|dynamics|succ|successors|next_states|outcomes|kernel|ue?bergang\w*|atmenet\w*|转移\w*)"
)
ENDS = r"(?:termin\w+|absorbing|goals?|ends?|final|exits?|holes?|traps?|pits?|walls?|obstacles?|blocked|done)"

# The first match wins; what none matches is left to the roles that learners use.
ROLES = {
    "change": word(r"(?:delta|deltas|diff\w*|change\w*|residual\w*|gap|err|errors?|stable|converged)"),
    "quiet": word(r"(?:every|interval|freq\w*|history|track|trace)"),
    "reward": rf"(?!.*(?:decay|prob|trans)){word(REWARD)}",
    "q": r"(?:\w+_)?(?:q|qs|q_?(?:table|values?|vals?|func\w*)|action_values?)(?:_\w+)?",
    "v": rf"{VALUE}(?:_\w+)?|(?:\w+_)?{VALUE}(?:_(?:table|func\w*|fn|new|old|\d))?",
    "model": rf"(?!(?:n|num)_){word(MOVES)}"
    r"|[pt](?:_(?:sas?|ss|a|pi|mat\w*|table|tensor))?|tp|probs|prob\w*ies|model[eo]?l?o?",
    "probability": word(r"(?:pr|prob\w*|chance|weight|wahrsch\w*|概率)"),
    "terminals": rf"(?:is_)?{ENDS}(?:_(?:{STATE}|set|list|mask))?|{STATE}_{ENDS}",
    "policy": rf"(?:best|greedy|optimal|opt)_{ACTION}s?|politi[kc]\w*|strategie|richtlinie",
    "env": r"mdp|mrp|problem|task|grid|lake|grid_?world",
    "sweeps": r"k|h|horizon|n_?max|max_k|rounds|(?:n|num|max)_(?:rounds|backups|updates|loops)",
}
PATTERNS = {role: re.compile(pattern) for role, pattern in ROLES.items()}
EXACT = {"U": "v", "J": "v", "S": "states", "A": "actions", "beta": "gamma", "pi": "policy", "mu": "policy"}
SIZES = ("n-states", "n-actions", "states", "actions", "terminals")
GIVEN = ("env", "model", "reward", "gamma", "tolerance", "sweeps", *SIZES)  # what a planner is told
RENAMED = {
    **dict.fromkeys(("epsilon", "epsilon-floor"), "tolerance"),
    **dict.fromkeys(("episodes", "steps", "max-steps"), "sweeps"),
    **{"state-space": "states", "action-space": "actions", "legal-actions": "actions", "config": "env"},
}


@cache
def role(name: str) -> str | None:
    if name in EXACT:
        return EXACT[name]
    if role_of(name) in ("gamma", "n-states", "n-actions", "tolerance", "quiet"):
        return role_of(name)
    spelt = re.sub(r"^(?:get|compute|calc|calculate)_", "", words(name))[:60].rstrip("_")
    found = next((role for role, pattern in PATTERNS.items() if pattern.fullmatch(spelt)), None)
    found = found or role_of(name) or role_of(spelt)
    return RENAMED.get(found or "", found)
