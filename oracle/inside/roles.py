"""What a name stands for. A role is only ever a guess about how to call code; the data then confirm it or not."""

import re
import unicodedata
from functools import cache

GREEK = {"α": "alpha", "γ": "gamma", "ε": "epsilon", "λ": "lambda", "θ": "theta", "π": "pi", "η": "eta", "τ": "tau"}

STATE = (
    r"(?:s|st|x|states?|obs?|observations?|pos|position|cell|loc|location|tile|square|estados?|etats?|zustand"
    r"|zustande|allapot\w*|stat[oi]|stan|状态|состояние)"
)
ACTION = (
    r"(?:a|u|acts?|actions?|moves?|direction|accion(?:es)?|acao|acoes|aktion(?:en)?|akcio\w*|azion[ei]|动作|действие)"
)
NEXT = (
    r"(?:next|nxt|new|succ|successor|prime|dash|plus|after|following|tp1|t1|sig|siguiente|nuev[oa]|prox|proxim[oa]"
    r"|nov[oa]|suivante?|nouvel(?:le)?|neue?r?|folge|naechster?|nachster?|uj|kov|kovetkezo|prossim[oa]|新|下一个?)"
)
NOW = r"(?:cur|curr|current|old|prev|previous|last|past|this|tm1|t|0|1|idx|index|id|taken|actual|chosen|selected)"
COUNT = r"(?:n|nb|no|nr|num|number|numero|nombre|anzahl|total|size|count|dim|szama|数)"
OF = r"(?:_?(?:of|de|space))?"
ALPHA = (
    r"(?:alpha|alfa|lr|learn(?:ing)?_?rate|step_?size|eta|学习率|步长"
    r"|(?:tas|tax|taux)\w*apr\w*|taux\w*app\w*|lernrate|tanulasi\w*)"
)
EPSILON = (
    r"(?:eps|epsi\w*lon|epszilon|episilon|epsylon|explor(?:e|ation|acion|acao)(?:_(?:rate|prob\w*|proba))?|探索率)"
)
GAMMA = (
    r"(?:gamm?a|discount(?:ing)?(?:_?(?:factor|rate))?|disc|reward_decay"
    r"|descuento|desconto|diskont\w*|diszkont\w*|折扣\w*)"
)
DECAY = (
    r"(?:decay\w*|dec|decrease|decrement|anneal\w*|delta|step|steps|episodes|frames|schedule|fraction|power|exponent)"
)
FLOOR = r"(?:min|minimum|final|end|floor|lo|low|last|f)"


def word(pattern: str) -> str:
    """A name that holds `pattern` as whole words."""
    return rf"(?:\w+_)?{pattern}(?:_\w+)?"


def both(first: str, second: str) -> str:
    return rf"(?={word(first)}$){word(second)}"


# The first match wins. Names are in snake case, without accents.
ROLES = {
    "quiet": word(r"(?:verbose|render\w*|plots?|plotting|show|display|debug|log|print|visuali[sz]e|save|progress)"),
    "seed": r"(?:random_|rng_|planning_random_)?seed|random_state",
    "rng": r"rng|gen|generator|rand|np_random|rand_generator|prng|rs",
    "epsilon-decay": both(EPSILON, DECAY) + r"|decay(?:_rate|_factor)?|anneal",
    "epsilon-floor": both(EPSILON, FLOOR),
    "alpha-decay": both(ALPHA, r"(?:decay\w*|dec|decrease|anneal\w*|schedule|power|exponent)"),
    "alpha-floor": both(ALPHA, FLOOR),
    "lambda": word(r"(?:lambda|lambd|lamb|lam|lamda|lmbda|lmbd|lmda|lmb|lbd|lbda|lambtha|trace_decay)"),
    "alpha": word(ALPHA),
    "gamma": word(GAMMA),
    "epsilon": word(EPSILON),
    "greediness": r"e_?greedy|greedy_(?:prob\w*|rate|factor)|exploit\w*",
    "temperature": word(r"(?:temp|temperature|temperatura|tau)"),
    "planning": word(r"(?:planning|plan|plans|simulations|simulated|replays|dyna_steps)"),
    "n-states": rf"{COUNT}{OF}_?{STATE}|{STATE}{OF}_{COUNT}|(?:状态数)",
    "n-actions": rf"{COUNT}{OF}_?{ACTION}|{ACTION}{OF}_{COUNT}|(?:动作数)",
    "state-space": rf"{STATE}_(?:space|list|set)|all_states|states|estados|etats",
    "legal-actions": rf"(?:get_)?(?:legal|valid|possible|available|allowed)_{ACTION}(?:_fn)?|actions?_(?:fn|func\w*)",
    "action-space": rf"{ACTION}_(?:space|list|set)|all_actions|actions|moves|acciones|acoes|aktionen|akciok|azioni",
    "config": word(r"(?:conf(?:ig\w*)?|cfg|params|parameters|settings|info|args|opts|options|hyper\w*|hp)"),
    "env-name": r"(?:env|environment|game)_(?:name|id)",
    "env": word(
        r"(?:env|environment|environnement|entorno|ambiente|umgebung|kornyezet|world|gridworld|maze|game|环境)"
    ),
    "max-steps": both(r"(?:max|limit|cap|per|length)", r"(?:steps?|t|len|length|moves|pasos)") + r"|horizon|max_ep_len",
    "episodes": word(r"(?:episod\w*|epizod\w*|epis|epochs?|trials|games|回合\w*|n_ep|num_ep)"),
    "sweeps": word(r"(?:iter\w*|its?|sweeps?)"),
    "steps": word(r"(?:steps|timesteps|budget|pasos)"),
    "tolerance": word(r"(?:tol|tolerance|theta|thresh\w*|precision|accuracy|atol|umbral|seuil)"),
    "initial-value": both(r"(?:init|initial|start|default|optimistic|0)", r"(?:q|v|val|value)") + r"|init|optimism",
    "traces": word(r"(?:traces?|elig\w*)") + r"|z",
    "counts": word(r"(?:counts?|visits|visited)"),
    "truncated": word(r"(?:trunc\w*|time_?out|timed_out|cut)"),
    "terminated": r"(?:is_|episode_|game_|next_)?(?:d|dones?|term|termin\w+|end|ended|over|finished|final|fin|fini"
    r"|fertig|vege|kesz|hecho|absorbing|last|终止|结束)(?:_flag)?|is_terminal_state",
    "reward": rf"(?:(?:{NOW}|{NEXT}|immediate)_)?(?:r|rw|rwd|rew|reward|recompen[sc][ae]|belohnung|jutalom|ricompensa"
    rf"|premio|payoff|奖励|награда)(?:_(?:{NOW}|{NEXT}))?",
    "next-state": rf"(?:{NEXT}|n)_?{STATE}(?:_idx|_index)?|{STATE}(?:_|_?[2pn])|{STATE}_?{NEXT}|{NEXT}",
    "next-action": rf"(?:{NEXT}|n)_?{ACTION}(?:_idx|_index)?|{ACTION}(?:_|_?[2pn])|{ACTION}_?{NEXT}",
    "state": rf"(?:{NOW}_?)?{STATE}(?:_?{NOW})?",
    "action": rf"(?:{NOW}_?)?{ACTION}(?:_?{NOW})?",
    "policy": word(r"(?:policy|pi|pol|politica|politique|strategy|behaviou?r|策略)"),
    "agent": word(r"(?:agent|agente|learner|brain)"),
    "q": word(r"(?:q|q_?table|q_?values?|q_?vals?|qs|qsa|action_values?|q表)") + r"|table|tabla|tabela",
    "v": word(r"(?:v|values?|vals|utilit\w+|valores|valeurs|estimates)"),
    "model": r"p|mdp|model|dynamics|transitions?|trans|transition_\w+",
    "n": r"n|n_?step",
}
PATTERNS = {role: re.compile(pattern) for role, pattern in ROLES.items()}
EXACT = {
    "nS": "n-states",
    "nA": "n-actions",
    "ns": "next-state",
    "na": "next-action",
    "pos": "state",
    "n_obs": "next-state",
}

# Single letters that mean a hyperparameter often enough to try, when nothing better is known.
INITIALS = {"g": "gamma", "y": "gamma", "beta": "gamma", "df": "gamma", "e": "epsilon", "l": "lambda"}

RESTRICTED = re.compile(r"(?i)mask|legal|valid|possible|available|allowed|feasible|neighbo")  # said of actions
RATES = ("alpha", "gamma", "epsilon", "lambda")


@cache
def words(name: str) -> str:
    """`nextState2` as `next_state_2`. A trailing underscore stays, since `s_` means s′."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d_])(?=\d)", "_", plain).lower()
    plain = "".join(f"_{GREEK[c]}_" if c in GREEK else c for c in plain)
    return re.sub(r"[\W_]+", "_", plain).strip("_") + "_" * name.endswith("_")


@cache
def role_of(name: str) -> str | None:
    if name in EXACT:
        return EXACT[name]
    spelt = words(name)
    if len(spelt) > 60:
        return None
    for candidate in (spelt, spelt.rstrip("_")):
        for role, pattern in PATTERNS.items():
            if pattern.fullmatch(candidate):
                return role
    return None
