"""The freedoms that a correct learner has, and the combinations of them that stay correct."""

from types import SimpleNamespace

from .submission import spellings

TITLES = {
    "td0": ("TD(0) prediction", "td_zero"),
    "td-lambda": ("TD(lambda) prediction", "td_lambda"),
    "q-learning": ("Q-learning", "q_learning"),
    "sarsa": ("SARSA", "sarsa"),
    "expected-sarsa": ("Expected SARSA", "expected_sarsa"),
    "double-q": ("Double Q-learning", "double_q_learning"),
    "n-step-sarsa": ("n-step SARSA", "n_step_sarsa"),
    "sarsa-lambda": ("SARSA(lambda)", "sarsa_lambda"),
    "watkins-q-lambda": ("Watkins's Q(lambda)", "watkins_q_lambda"),
    "dyna-q": ("Dyna-Q", "dyna_q"),
    "mc-prediction": ("Monte Carlo prediction", "mc_prediction"),
    "mc-control": ("Monte Carlo control", "mc_control"),
    "epsilon-greedy": ("Epsilon-greedy action selection", "epsilon_greedy"),
}
PREDICTION = {"td0", "td-lambda", "mc-prediction"}
TRACES = {"td-lambda", "sarsa-lambda", "watkins-q-lambda"}
MONTE_CARLO = {"mc-prediction", "mc-control"}
COMMITS = {"sarsa", "n-step-sarsa", "sarsa-lambda", "watkins-q-lambda"}  # the update needs the next action
ONE_STEP = {"td0", "q-learning", "sarsa", "expected-sarsa"}
TIED = ["script", "notebook", "builds-env", "global-env"]
NAMES = {
    "alpha": "learning_rate lr ALPHA step_size eta",
    "gamma": "discount discount_factor GAMMA",
    "epsilon": "eps EPSILON exploration_rate",
    "lam": "lambda_ lmbda trace_decay",
    "episodes": "num_episodes n_episodes",
    "Q": "q_table qtable q_values",
    "V": "values value_table",
    "state": "obs s",
    "next_state": "new_state s_ s2",
    "action": "a",
    "next_action": "a2",
    "reward": "r",
    "choose_action": "select_action get_action act pick",
    "update": "learn",
}


def draw(random, algorithm, plain):
    """`plain` keeps to what the reference can follow: fixed names, ε-greedy, no evaluation and no Taxi."""

    def pick(*options, beyond=()):
        return random.choice(options if plain else options + beyond)

    shapes = [*TIED, "function", "function", "trainer", "agent"]
    shapes += ["agent-alone", "update"] * (algorithm in ONE_STEP) + ["agent-alone"] * (
        algorithm in ("double-q", "dyna-q")
    )
    shapes += ["rl-glue"] * (algorithm in ONE_STEP - PREDICTION)
    style = SimpleNamespace(
        algorithm=algorithm,
        shape="choice" if algorithm == "epsilon-greedy" else pick(*shapes),
        api=pick("new", "new", "old", "home-made"),
        environment=pick("FrozenLake", "CliffWalking", beyond=("Taxi",)),
        demo=pick(True, False),
        table=pick(*["array"] * 5, *["float32", "lists", "pairs", "rows", "nested"] * 2, "frame"),
        initial=pick("zero", "zero", "constant", "random"),
        mask=pick("none", "product", "branch", "conditional"),
        arithmetic=pick("incremental", "weighted", "error"),
        generator=pick("numpy", "random", "default_rng", "RandomState"),
        spare_draws=pick(False, False, True),
        ties=pick("first", "last", "random"),
        exploration=pick("all", "all", "all", "others", beyond=("softmax", "none", "random")),
        alpha=pick("constant", "constant", "episode", "step", "visit"),
        epsilon=pick("constant", "constant", "episode", "step", beyond=("exponential", "visit")),
        early=algorithm in COMMITS or pick(False, False, True),
        cap=pick(None, None, 30, 100),
        extra_reset=pick(False, False, True),
        evaluation=pick(False, False, beyond=(True,)),
        trace=pick("accumulating", "replacing", "dutch"),
        sampling=pick("pairs", beyond=("states", "recent")),
        first_visit=pick(True, False),
        values={
            "alpha": pick(0.1, 0.25, beyond=(0.5, 0.05, 0.8)),  # at 0.5, α and 1 − α can't be told apart
            "gamma": pick(0.8, 0.9, 0.95, beyond=(0.99, 1.0)),
            "epsilon": pick(0.2, 0.3, beyond=(0.1, 0.5, 1.0)),
            "lam": pick(0.5, 0.7, beyond=(0.9,)),
            "n": pick(2, 3, 4),
            "planning_steps": pick(3, 5, beyond=(20,)),
        },
        names={} if plain else spellings(random, NAMES),
    )
    return reconciled(style)


def reconciled(style):
    if style.shape in ("agent-alone", "update", "choice", "rl-glue"):  # the file has no loop
        style.api, style.environment, style.demo, style.cap, style.evaluation = "new", "FrozenLake", False, None, False
        style.epsilon, style.alpha = "constant", "constant"
    if style.shape in ("function", "trainer") and not style.demo and style.api != "home-made":
        style.environment = "FrozenLake"  # the file names none
    if style.shape == "choice" and style.exploration not in ("all", "others"):
        style.exploration = "all"
    if style.shape in ("update", "choice"):
        style.table = "array"  # the file does not show what it is given
    if style.shape == "update":
        style.initial = "zero"  # only a table of its own that starts elsewhere makes a lost terminal mask a fault
    if style.shape == "rl-glue":
        style.mask = "branch"
    if style.algorithm in PREDICTION:
        style.exploration, style.early = "random", False
        style.table = {"rows": "pairs", "nested": "pairs", "frame": "array"}.get(style.table, style.table)
    if style.algorithm in PREDICTION | MONTE_CARLO or style.exploration in ("none", "random"):
        style.cap = style.cap or (200 if style.environment == "CliffWalking" or style.api == "home-made" else None)
    if style.algorithm in MONTE_CARLO:  # its returns are used after the last step
        style.alpha, style.early = style.alpha.replace("step", "episode"), False
    if style.algorithm in TRACES and style.alpha == "visit":
        style.alpha = "episode"
    if style.exploration not in ("all", "others") or (style.epsilon == "visit" and style.algorithm == "expected-sarsa"):
        style.epsilon = "constant"
    if style.initial == "random" and style.table in ("pairs", "rows", "nested"):
        style.initial = "constant"
    if style.initial != "zero" and style.mask == "none":
        style.mask = "product"
    return style


def parameters(style):
    """Those that the code uses, so that none is accepted and ignored."""
    used = {
        "alpha": style.alpha != "visit" and style.shape != "choice",
        "gamma": style.shape != "choice",
        "epsilon": style.exploration in ("all", "others"),
        "lam": style.algorithm in TRACES,
        "n": style.algorithm == "n-step-sarsa",
        "planning_steps": style.algorithm == "dyna-q",
    }
    return {name: value for name, value in style.values.items() if used[name]}
