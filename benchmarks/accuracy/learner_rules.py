"""The statements of a correct learner. `$` stands before whatever a class would keep in `self`."""

from .learner_styles import MONTE_CARLO, PREDICTION, TRACES
from .submission import block, lines

GENERATORS = {  # how it is made, a number in [0, 1), an action
    "numpy": ("", "np.random.rand()", "np.random.randint({})"),
    "random": ("", "random.random()", "random.randint(0, {} - 1)"),
    "default_rng": ("rng = np.random.default_rng(3)", "rng.random()", "int(rng.integers(0, {}))"),
    "RandomState": ("rng = np.random.RandomState(3)", "rng.uniform(0, 1)", "rng.choice({})"),
}


class Rules:
    def __init__(self, style):
        self.style, self.algorithm = style, style.algorithm
        self.predicts = style.algorithm in PREDICTION
        self.tables = ["V"] if self.predicts else ["Q", "Q2"] if style.algorithm == "double-q" else ["Q"]
        self.is_array = style.table in ("array", "float32")
        self.seeding, self.uniform, self.below = GENERATORS[style.generator]
        self.key = "state" if self.predicts else "(state, action)"

    def cell(self, state="state", action="action", table="$Q"):
        if self.predicts:
            return f"$V[{state}]"
        form = {"lists": "{}[{}][{}]", "rows": "{}[{}][{}]", "nested": "{}[{}][{}]", "frame": "{}.at[{}, {}]"}
        return form.get(self.style.table, "{}[{}, {}]").format(table, state, action)

    def row(self, state, table="$Q"):
        if self.style.table in ("pairs", "nested"):
            return f"[{self.cell(state, 'b', table)} for b in range($n_actions)]"
        return f"{table}.loc[{state}].to_numpy()" if self.style.table == "frame" else f"{table}[{state}]"

    def new_table(self):
        kind, initial = self.style.table, self.style.initial
        shape = "$n_states" if self.predicts else "($n_states, $n_actions)"
        value = {"zero": "0.0", "constant": "2.5", "random": self.uniform}[initial]
        array = {"zero": "np.zeros({})", "constant": "np.full({}, 2.5)", "random": "np.random.uniform(-1, 1, {})"}
        array, row = array[initial].format(shape), value if self.predicts else f"[{value} for _ in range($n_actions)]"
        return {
            "array": array,
            "float32": f"{array}.astype(np.float32)",
            "frame": f"pd.DataFrame({array})",
            "lists": f"[{row} for _ in range($n_states)]",
            "pairs": f"defaultdict(lambda: {value})",
            "rows": f"defaultdict(lambda: np.full($n_actions, {value}))",
            "nested": f"defaultdict(lambda: defaultdict(lambda: {value}))",
        }[kind]

    def set_up(self):
        return lines(
            *(f"${table} = {self.new_table()}" for table in self.tables),
            self.style.alpha == "visit" and "$visits = defaultdict(int)",
            self.style.epsilon == "visit" and "$seen = defaultdict(int)",
            self.algorithm == "dyna-q" and "$model = {}",
        )

    def greedy(self, row):
        return {
            "first": f"int(np.argmax({row}))",
            "last": f"$n_actions - 1 - int(np.argmax({row}[::-1]))",
            "random": f"int(np.random.choice(np.flatnonzero(np.array({row}) == max({row}))))",
        }[self.style.ties]

    def choose(self):
        kind, anything = self.style.exploration, self.below.format("$n_actions")
        if kind == "random":
            return f"return {anything}"
        both = f"np.add({self.row('state')}, {self.row('state', '$Q2')})"
        start = lines(
            f"row = {both if self.algorithm == 'double-q' else self.row('state')}",
            self.style.spare_draws and f"noise = {self.uniform}",
        )
        if kind == "softmax":
            return lines(start, self.probabilities(), "return int(np.random.choice($n_actions, p=weights))")
        other = f"(best + 1 + {self.below.format('($n_actions - 1)')}) % $n_actions"
        rate = "$epsilon / $seen[state] ** 0.5" if self.style.epsilon == "visit" else "$epsilon"
        return lines(
            start,
            self.style.epsilon == "visit" and "$seen[state] += 1",
            f"best = {self.greedy('row')}",
            kind != "none" and block(f"if {self.uniform} < {rate}", f"return {anything if kind == 'all' else other}"),
            "return best",
        )

    def probabilities(self):
        return {
            "all": "weights = np.full($n_actions, $epsilon / $n_actions)\nweights[np.argmax(row)] += 1 - $epsilon",
            "others": "weights = np.full($n_actions, $epsilon / ($n_actions - 1))\n"
            "weights[np.argmax(row)] = 1 - $epsilon",
            "softmax": "weights = np.exp((np.array(row, dtype=float) - max(row)) / 0.7)\nweights /= weights.sum()",
            "none": "weights = np.eye($n_actions)[np.argmax(row)]",
            "random": "weights = np.ones($n_actions) / $n_actions",
        }[self.style.exploration]

    def target(self, value, reward="reward", ended="terminated", discount="$gamma"):
        full = f"{reward} + {discount} * {value}"
        return {
            "none": f"target = {full}",
            "product": f"target = {full} * (1 - {ended})",
            "conditional": f"target = {reward} if {ended} else {full}",
            "branch": lines(block(f"if {ended}", f"target = {reward}"), block("else", f"target = {full}")),
        }[self.style.mask]

    def move(self, state="state", action="action", table="$Q", target="target"):
        cell, key = self.cell(state, action, table), state if self.predicts else f"{state}, {action}"
        counts, size = self.style.alpha == "visit", "rate" if self.style.alpha == "visit" else "$alpha"
        return lines(
            counts and f"$visits[{key}] += 1\nrate = 1 / $visits[{key}]",
            {
                "incremental": f"{cell} += {size} * ({target} - {cell})",
                "weighted": f"{cell} = (1 - {size}) * {cell} + {size} * {target}",
                "error": f"error = {target} - {cell}\n{cell} = {cell} + {size} * error",
            }[self.style.arithmetic],
        )

    def start_episode(self):
        if self.algorithm in TRACES:
            return f"$traces = {f'np.zeros_like(${self.tables[0]})' if self.is_array else 'defaultdict(float)'}"
        return "$history = []" if self.algorithm in MONTE_CARLO | {"n-step-sarsa"} else ""

    def learn(self):
        if self.algorithm in MONTE_CARLO:
            return f"$history.append(({self.key}, reward))"
        special = {"double-q": self.double, "n-step-sarsa": self.n_step}.get(self.algorithm)
        if special:
            return special()
        value, first = self.cell("next_state", "next_action"), ""
        if self.algorithm in ("q-learning", "dyna-q", "watkins-q-lambda", "epsilon-greedy"):
            value = f"max({self.row('next_state')})"
        if self.algorithm == "expected-sarsa":
            value, first = "np.dot(weights, row)", lines(f"row = {self.row('next_state')}", self.probabilities())
        change = self.traced() if self.algorithm in TRACES else self.move()
        return lines(first, self.target(value), change, self.algorithm == "dyna-q" and self.plan())

    def double(self):
        def half(own, other):
            best = f"best = {self.greedy(self.row('next_state', own))}"
            return lines(best, self.target(self.cell("next_state", "best", other)), self.move(table=own))

        return lines(block(f"if {self.uniform} < 0.5", half("$Q", "$Q2")), block("else", half("$Q2", "$Q")))

    def n_step(self):
        due = block(
            "while $history and (done or len($history) == $n)",
            "G = sum($gamma ** i * past[2] for i, past in enumerate($history))",
            self.target(self.cell("next_state", "next_action"), "G", discount="$gamma ** len($history)"),
            "old_state, old_action, _ = $history.pop(0)",
            self.move("old_state", "old_action"),
        )
        return lines("$history.append((state, action, reward))", due)

    def traced(self):
        trace, watkins = f"$traces[{self.key.strip('()')}]", self.algorithm == "watkins-q-lambda"
        bump = {
            "accumulating": f"{trace} += 1",
            "replacing": f"{trace} = 1",
            "dutch": f"{trace} = (1 - $alpha) * {trace} + 1",
        }
        keys = "x" if self.predicts else "x, u"
        each = f"{self.cell('x', 'u')} += $alpha * delta * $traces[{keys}]\n$traces[{keys}] *= $gamma * $lam"
        whole = f"${self.tables[0]} += $alpha * delta * $traces\n$traces *= $gamma * $lam"
        return lines(
            f"delta = target - {self.cell()}",
            watkins and f"explored = {self.cell('next_state', 'next_action')} < max({self.row('next_state')})",
            bump[self.style.trace],
            whole if self.is_array else block(f"for {keys} in $traces", each),
            watkins and block("if explored", self.start_episode()),
        )

    def plan(self):
        sample = {
            "pairs": "x, u = random.choice(list($model))",
            "recent": "x, u = random.choice(list($model)[-10:])",
            "states": "x = random.choice(list({key[0] for key in $model}))\n"
            "u = random.choice([key[1] for key in $model if key[0] == x])",
        }[self.style.sampling]
        target = self.target(f"max({self.row('y')})", "gain", "ended")
        planning = block(
            "for _ in range($planning_steps)", sample, "gain, y, ended = $model[x, u]", target, self.move("x", "u")
        )
        return lines("$model[state, action] = (reward, next_state, terminated)", planning)

    def end_episode(self):
        if self.algorithm not in MONTE_CARLO:
            return ""
        move = lines("x = key" if self.predicts else "x, u = key", self.move("x", "u", target="G"))
        first = block("if key not in [past[0] for past in $history[:i]]", move)
        backwards = "for i in range(len($history) - 1, -1, -1)"
        each = ["key, gain = $history[i]", "G = gain + $gamma * G", first if self.style.first_visit else move]
        return lines("G = 0.0", block(backwards, *each))

    def schedules(self, when):
        factor = {"episode": 0.995, "step": 0.9995}[when]
        fading = when == "episode" and self.style.epsilon == "exponential"
        return lines(
            self.style.alpha == when and f"$alpha = max(0.02, $alpha * {factor})",
            self.style.epsilon == when and f"$epsilon = max(0.15, $epsilon * {factor})",
            fading and "$epsilon = 0.05 + ($epsilon - 0.05) * np.exp(-0.01)",
        )
