"""Correct planners, in the shapes that coursework takes. `$` stands before whatever a class would keep in `self`."""

from types import SimpleNamespace

from .submission import Submission, assignments, block, lines, listed, paragraphs, spellings

PLANNERS = ["value-iteration", "policy-evaluation", "policy-iteration", "policy-improvement", "bellman-operator"]
NAMES = {"gamma": "discount discount_factor GAMMA", "theta": "tol threshold eps", "V": "values U", "policy": "pi"}
IMPORTS = "import random\nimport gymnasium as gym\nimport numpy as np"
ARRAYS = """T, R = np.zeros((n_states, n_actions, n_states)), np.zeros((n_states, n_actions))
for s in P:
    for a in P[s]:
        for p, s2, r, done in P[s][a]:
            T[s, a, s2] += p
            R[s, a] += p * r"""


def planner(random, algorithm, plain=False):
    def pick(*options, beyond=()):
        return random.choice(options if plain else options + beyond)

    iterates = algorithm in PLANNERS[:3]
    style = SimpleNamespace(
        algorithm=algorithm,
        shape=pick("takes-model", "takes-env", "arrays", *["script", "notebook", "class"] * iterates),
        environment=pick("FrozenLake", "FrozenLake", "CliffWalking"),
        demo=pick(True, False),
        table=pick("array", "array", "list", "dict", beyond=("float32",)),
        initial=pick("0.0", "0.0", "1.0", beyond=("random.random()",)),
        sweep=pick("in-place", "synchronous", "last-but-one", "reversed", "shuffled"),
        on_q=algorithm == "value-iteration" and pick(False, False, True),
        mask=pick("none", "product", "branch"),
        summed=pick(True, False),
        ties=pick("first", "last", "random"),
        stochastic=algorithm == "policy-evaluation" and pick(True, False),
        capped=pick(True, False),
        policy_first=pick(True, False),
        gamma=pick(0.7, 0.8, beyond=(0.9, 0.95, 0.99)),
        theta=pick(1e-5, 1e-6, beyond=(1e-2, 1e-4, 1e-10)),
        names={} if plain else spellings(random, NAMES),
    )
    if style.shape == "arrays":
        style.mask = "none"
    if style.mask == "none" or (style.shape not in ("script", "notebook") and not style.demo):
        style.environment = "FrozenLake"  # whose terminal states are absorbing
    if style.table == "float32":
        style.theta = max(style.theta, 1e-3)  # or it may be finer than the table
    if algorithm == "policy-iteration" and style.ties == "random":
        style.ties = "kept"  # or the policy may never be stable
    if style.on_q:
        style.table = "array"
    return Writer(style).submission()


class Writer:
    def __init__(self, style):
        self.style, self.algorithm, self.name = style, style.algorithm, style.algorithm.replace("-", "_")
        self.iterates = self.algorithm in PLANNERS[:3]
        self.values = {"gamma": style.gamma} | ({"theta": style.theta} if self.iterates else {})
        self.given = "policy" if self.algorithm == "policy-evaluation" else "" if self.iterates else "V"
        self.results = {"policy-evaluation": ["V"], "policy-improvement": ["policy"], "bellman-operator": ["new"]}.get(
            self.algorithm, ["policy", "V"] if style.policy_first else ["V", "policy"]
        )
        self.model = "T, R" if style.shape == "arrays" else "$P"
        self.make = f'env = gym.make("{style.environment}-v1")'
        self.unpack = "$P = env.unwrapped.P\n$n_states, $n_actions = env.observation_space.n, env.action_space.n"

    def backup(self):
        term = "p * (r + gamma * V[s2]" + {"product": " * (not done))"}.get(self.style.mask, ")")
        if self.style.mask == "branch":
            term = "p * (r if done else r + gamma * V[s2])"
        each = "for p, s2, r, done in P[s][a]"
        code = (
            f"return sum({term} {each})"
            if self.style.summed
            else lines("total = 0.0", block(each, f"total += {term}"), "return total")
        )
        if self.style.shape == "arrays":
            product = "sum(T[s, a, s2] * V[s2] for s2 in range(len(T)))"
            code = f"return R[s, a] + gamma * {product if self.style.table == 'dict' else 'np.dot(T[s, a], V)'}"
        return block(f"def lookahead({self.model.strip('$')}, V, s, a, gamma)", code)

    def q(self, action="a", table="V"):
        return f"lookahead({self.model}, {table}, s, {action}, $gamma)"

    def row(self, table="V"):
        return f"[{self.q(table=table)} for a in range($n_actions)]"

    def new_table(self):
        each = f"{self.style.initial} for s in range($n_states)"
        forms = {
            "array": "np.array([{}])",
            "float32": "np.array([{}], dtype=np.float32)",
            "list": "[{}]",
            "dict": "{{s: {}}}",
        }
        return forms[self.style.table].format(each)

    def converge(self, value):
        """Sweeps until the last change is small. `value` has {} for the table that it reads."""
        sweep, states = self.style.sweep, "range($n_states)"
        order = {"reversed": f"reversed({states})", "shuffled": f"random.sample({states}, $n_states)"}.get(
            sweep, states
        )
        copies = sweep in ("synchronous", "last-but-one")
        store = [
            f"best = {value.format('V')}",
            "delta = max(delta, abs(best - V[s]))",
            f"{'new' if copies else 'V'}[s] = best",
        ]
        if self.style.on_q:
            read = "V" if copies else "Q.max(axis=1)"
            store = [f"row = np.array({self.row(read)})", "delta = max(delta, np.abs(row - Q[s]).max())", "Q[s] = row"]
        keep = "V = Q.max(axis=1)" if self.style.on_q else copies and "V = new"
        stop = block("if delta < $theta", "break")
        return block(
            "for sweep in range(100000)" if self.style.capped else "while True",
            "delta = 0",
            copies and not self.style.on_q and "new = V.copy()",
            block(f"for s in {order}", *store),
            *((stop, keep) if sweep == "last-but-one" else (keep, stop)),
        )

    def improve(self, into):
        choice = {
            "first": "int(np.argmax(scores))",
            "last": "$n_actions - 1 - int(np.argmax(scores[::-1]))",
            "random": "random.choice([a for a in range($n_actions) if scores[a] == max(scores)])",
            "kept": "policy[s] if scores[policy[s]] == max(scores) else int(np.argmax(scores))",
        }[self.style.ties]
        each = block("for s in range($n_states)", f"scores = {self.row()}", f"{into}[s] = {choice}")
        return lines(f"{into} = np.zeros($n_states, dtype=int)", each)

    def statements(self):
        start, best = f"V = {self.new_table()}", f"max({self.row('{}')})"
        followed = self.q("policy[s]", "{}")
        if self.style.stochastic:
            followed = f"sum(policy[s][a] * {self.q(table='{}')} for a in range($n_actions))"
        rounds = (
            self.converge(followed),
            self.improve("improved"),
            block("if np.array_equal(improved, policy)", "break"),
        )
        return {
            "value-iteration": lines(
                start,
                self.style.on_q and "Q = np.tile(V, ($n_actions, 1)).T",
                self.converge(best),
                self.improve("policy"),
            ),
            "policy-evaluation": lines(start, self.converge(followed)),
            "policy-iteration": lines(
                start, "policy = np.zeros($n_states, dtype=int)", block("while True", *rounds, "policy = improved")
            ),
            "policy-improvement": self.improve("policy"),
            "bellman-operator": lines(
                "new = np.zeros($n_states)", block("for s in range($n_states)", f"new[s] = {best.format('V')}")
            ),
        }[self.algorithm]

    def set_up(self):
        """The model, and the policy or values that the planner is given."""
        given = "policy = [(s + 1) % n_actions for s in range(n_states)]"
        if self.style.stochastic:
            given = "policy = np.random.default_rng(0).dirichlet(np.ones(n_actions), n_states)"
        if self.given == "V":
            given = "V = np.array([0.0 if P[s][0][0][1:] == (s, 0, True) else np.sin(s + 1) for s in range(n_states)])"
        return lines(self.make, self.unpack, self.style.shape == "arrays" and ARRAYS, self.given and given).replace(
            "$", ""
        )

    def submission(self):
        shape, code = self.style.shape, lines(self.statements(), f"return {listed(*self.results)}")
        defaults, results = listed(*assignments(self.values, "{name}={value}")), listed(*self.results)
        head = lines(f'"""{self.algorithm.replace("-", " ").capitalize()}."""', IMPORTS)
        if shape in ("script", "notebook"):
            body = paragraphs(lines(*assignments(self.values)), self.backup(), self.statements().replace("$", ""))
            return Submission(self.style, paragraphs(head, self.set_up()), body)
        if shape == "class":
            start = block(
                f"def __init__(self, env, {defaults})", self.unpack, *assignments(self.values, "${name} = {name}")
            )
            methods = paragraphs(start, block(f"def {self.name}({listed('self', self.given)})", code))
            body, call = (
                block("class Planner", methods).replace("$", "self."),
                f"Planner(env).{self.name}({self.given})",
            )
        else:
            model, sizes = {
                "takes-model": ("P", "n_states, n_actions = len(P), len(P[0])"),
                "takes-env": ("env", self.unpack),
                "arrays": ("T, R", "n_states, n_actions = R.shape"),
            }[shape]
            body = block(f"def {self.name}({listed(model, self.given, defaults)})", sizes, code).replace("$", "")
            call = f"{self.name}({listed(model, self.given)})"
        driver = lines(self.set_up(), f"{results} = {call}")
        foot = block('if __name__ == "__main__"', driver) if self.style.demo else ""
        return Submission(self.style, head, paragraphs(self.backup(), body), foot, driver)
