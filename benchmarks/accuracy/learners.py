"""Puts a correct learner's statements into one of the shapes that coursework takes."""

import re

from .learner_rules import Rules
from .learner_styles import COMMITS, MONTE_CARLO, TITLES, draw, parameters
from .submission import Submission, assignments, block, lines, listed, paragraphs

GRID = """class GridWorld:
    n_states, n_actions = 16, 4

    def reset(self):
        self.position = 0
        return self.position

    def step(self, move):
        down, right = [(-1, 0), (0, 1), (1, 0), (0, -1)][move]
        self.position = 4 * min(3, max(0, self.position // 4 + down)) + min(3, max(0, self.position % 4 + right))
        return self.position, {15: 10, 6: -5}.get(self.position, -1), self.position in (6, 15)"""
IDS = {
    "new": {"FrozenLake": "FrozenLake-v1", "CliffWalking": "CliffWalking-v1", "Taxi": "Taxi-v3"},
    "old": {"FrozenLake": "FrozenLake-v0", "CliffWalking": "CliffWalking-v0", "Taxi": "Taxi-v3"},
}
RESULTS = {"new": "terminated, truncated, _", "old": "terminated, info", "home-made": "terminated"}


def learner(random, algorithm, plain=False):
    return Writer(draw(random, algorithm, plain)).submission()


def local(code):
    return code.replace("$", "")


def kept(code, owner="self"):
    return code.replace("$", f"{owner}.")


class Writer(Rules):
    def __init__(self, style):
        super().__init__(style)
        self.values, (self.title, self.name) = parameters(style), TITLES[style.algorithm]
        if self.algorithm in MONTE_CARLO:
            self.title = f"{'First' if style.first_visit else 'Every'}-visit {self.title}"
        self.class_name = self.name.title().replace("_", "") + "Agent"
        self.defaults = listed(*assignments(self.values, "{name}={value}"))
        self.make = "env = GridWorld()"
        self.sizes = "$n_states, $n_actions = env.n_states, env.n_actions"
        if style.api != "home-made":
            self.make = f'env = gym.make("{IDS[style.api][style.environment]}")'
            self.sizes = "$n_states, $n_actions = env.observation_space.n, env.action_space.n"
        self.reset = "state, _ = env.reset()" if style.api == "new" else "state = env.reset()"
        self.step = f"next_state, reward, {RESULTS[style.api]} = env.step(action)"
        self.over = "terminated or truncated" if style.api == "new" else "terminated"

    def submission(self):
        shape = self.style.shape.replace("-", "_").replace("notebook", "script")
        body, call = getattr(self, shape)()
        shown = call if self.style.demo else ""
        gym = {"new": "import gymnasium as gym", "old": "import gym"}.get(self.style.api)
        imports = lines(
            f'"""{self.title}."""\nimport random\nfrom collections import defaultdict\nimport numpy as np',
            self.style.table == "frame" and "import pandas as pd",
            "gym.make" in body + shown and gym,
            self.style.shape == "rl-glue" and "from agent import BaseAgent",
        )
        head = paragraphs(imports, self.seeding, self.style.api == "home-made" and GRID)
        return Submission(self.style, head, body, shown and block('if __name__ == "__main__"', shown), call)

    def loop(self, choose, start, learn, end):
        """The training loop. `choose` is a call with {} for the state."""
        style = self.style
        steps = lines(
            not style.early and f"action = {choose.format('state')}",
            self.step,
            f"done = {self.over}" + (f" or t == {style.cap - 1}" if style.cap else ""),
            style.early and f"next_action = {choose.format('next_state')}",
            learn,
            self.schedules("step"),
            "state, action = next_state, next_action" if style.early else "state = next_state",
        )
        capped = block(f"for t in range({style.cap})", steps, block("if done", "break"))
        trial = lines(
            f"action = {choose.format('state')}", self.step, "state = next_state", block(f"if {self.over}", "break")
        )
        episode = block(
            "for episode in range(episodes)",
            self.reset,
            start,
            style.early and f"action = {choose.format('state')}",
            capped if style.cap else lines("done = False", block("while not done", steps)),
            end,
            self.schedules("episode"),
            style.evaluation and block("if episode % 10 == 9", self.reset, block("for _ in range(20)", trial)),
        )
        return lines(style.extra_reset and "env.reset()", episode)

    def free_function(self, name, first, code):
        """A function that takes what it uses, and the call of it."""
        arguments = listed(*first, *dict.fromkeys(re.findall(r"\$(\w+)", code)))
        return block(f"def {name}({arguments})", local(code)), f"{name}({arguments})"

    def training(self):
        """The function that chooses actions, and the statements that set up and train."""
        chooser, call = self.free_function("choose_action", ["state"], self.choose())
        loop = self.loop(call.replace("(state", "({}"), self.start_episode(), self.learn(), self.end_episode())
        return chooser, local(lines(self.sizes, self.set_up(), loop))

    def script(self):
        chooser, training = self.training()
        return paragraphs(lines(self.make, *assignments(self.values), "episodes = 2000"), chooser, training), ""

    def function(self, env="env", before="", inside=""):
        chooser, training = self.training()
        header = f"def {self.name}({listed(env, 'episodes=500', self.defaults)})"
        body = paragraphs(before, chooser, block(header, inside, training, f"return {listed(*self.tables)}"))
        return body, lines(env and self.make, f"result = {self.name}({env})")

    def builds_env(self):
        return self.function("", inside=self.make)

    def global_env(self):
        return self.function("", before=self.make)

    def methods(self, first, sizes, *others):
        remember = assignments(self.values, "self.{name} = {name}")
        start = block(f"def __init__(self, {first}, {self.defaults})", sizes, *remember, self.set_up())
        chooser = block("def choose_action(self, state)", self.choose())
        return kept(block(f"class {self.class_name}", paragraphs(start, chooser, *others)))

    def trainer(self):
        loop = self.loop("self.choose_action({})", self.start_episode(), self.learn(), self.end_episode())
        train = block("def train(self, episodes=500)", loop.replace("env.", "self.env."))
        body = self.methods("env", lines("self.env = env", self.sizes), train)
        return body, lines(self.make, f"agent = {self.class_name}(env)", "agent.train()")

    def transition(self):
        return [
            "state",
            not self.predicts and "action",
            "reward",
            self.algorithm not in MONTE_CARLO and "next_state",
            self.algorithm in COMMITS and "next_action",
            "terminated" in self.learn() and "terminated",
            self.algorithm == "n-step-sarsa" and "done",
        ]

    def outside(self, make_agent, loop):
        return lines(self.make, local(self.sizes), make_agent, "episodes = 500", kept(loop, "agent"))

    def agent_alone(self):
        start, end, arguments = self.start_episode(), self.end_episode(), listed(*self.transition())
        body = self.methods(
            "n_states, n_actions",
            "self.n_states, self.n_actions = n_states, n_actions",
            start and block("def start_episode(self)", start),
            block(f"def update(self, {arguments})", self.learn()),
            end and block("def end_episode(self)", end),
        )
        calls = start and "agent.start_episode()", f"agent.update({arguments})", end and "agent.end_episode()"
        loop = self.loop("agent.choose_action({})", *calls)
        return body, self.outside(f"agent = {self.class_name}(n_states, n_actions)", loop)

    def agent(self):
        return paragraphs(*self.agent_alone()), ""

    def update(self):
        learn = self.learn().replace("$n_actions", "len(row)")
        body, call = self.free_function(f"{self.name}_update", self.transition(), learn)
        return body, self.script()[0].replace(self.training()[1], "") + self.driven("choose_action", call)

    def choice(self):
        code = lines("n_actions = Q.shape[1]", local(self.choose()))
        body = block("def epsilon_greedy(Q, state, epsilon)", code)
        settings = lines(self.make, *assignments(self.style.values), "episodes = 500\n")
        return body, settings + self.driven("epsilon_greedy(Q, {}, epsilon)", self.learn())

    def driven(self, choose, learn):
        if "{}" not in choose:
            choose = self.free_function(choose, ["state"], self.choose())[1].replace("(state", "({}")
        return local(lines(self.sizes, self.set_up(), self.loop(choose, "", learn, "")))

    def rl_glue(self):
        keys = {"n_states": "num_states", "n_actions": "num_actions", "alpha": "step_size", "gamma": "discount"}
        keys |= {"epsilon": "epsilon"} if "epsilon" in self.values else {}
        recall, choose = "state, action = self.last", "next_action = self.choose_action(next_state)"
        go_on = "self.last = next_state, next_action\nreturn next_action"
        self.style.mask = "none"  # agent_end takes the terminal steps
        methods = paragraphs(
            block("def agent_init(self, info)", *assignments(keys, '${name} = info["{value}"]'), self.set_up()),
            block("def choose_action(self, state)", self.choose()),
            block("def agent_start(self, next_state)", choose, go_on),
            block("def agent_step(self, reward, next_state)", recall, choose, self.learn(), go_on),
            block("def agent_end(self, reward)", recall, self.move(target="reward")),
        )
        info = {keys[name]: value for name, value in self.values.items()} | {"num_states": 16, "num_actions": 4}
        learn = lines(
            block("if terminated", "agent.agent_end(reward)"),
            block("else", "action = agent.agent_step(reward, next_state)"),
        )
        steps = block("while True", self.step, learn, block(f"if {self.over}", "break"))
        loop = block("for episode in range(episodes)", self.reset, "action = agent.agent_start(state)", steps)
        driver = self.outside(f"agent = {self.class_name}()\nagent.agent_init({info})", loop)
        return kept(block(f"class {self.class_name}(BaseAgent)", methods)), driver
