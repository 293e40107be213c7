"""Faults that are no variant of an update rule, and the notes that go with a pass."""

from .fault import Fault

GENERAL = [
    Fault(
        "wrong-algorithm",
        "is a right implementation of another algorithm than the one asked for or named",
        "With a next row of (4, 0) and the second action taken next, Q-learning's target uses 4 and SARSA's uses 0.",
        "Change the target, or check the code as the algorithm that it is.",
    ),
    Fault(
        "wrong-update",
        "departs from the rule in a way that has no name of its own",
        "r − γ·max Q(s′,·) in place of r + γ·max Q(s′,·).",
        "Compare the formula that the finding gives with the right one, or redo its case by hand.",
    ),
    Fault(
        "integer-table",
        "stores values in integers",
        "With α = ½ and a target of 1, an entry of 0 should become ½. An integer table keeps 0.",
        "Make the table of floats: np.zeros(shape), or np.full(shape, 0.0).",
    ),
    Fault(
        "shared-rows",
        "has table rows that are one object",
        "After Q = [[0, 0]] * 2 and Q[0][0] = 1, Q[1][0] is 1 too.",
        "Make a new row for each state: [[0.0] * n_actions for _ in range(n_states)].",
    ),
    Fault(
        "parameter-ignored",
        "accepts α, γ, ε, λ or an initial value, and does not use it",
        "Called with α = 0.3 and then with α = 0.6, it gives the very same table.",
        "Use the parameter, not a constant or a global of a similar name, and pass it on to helpers.",
    ),
    Fault(
        "epsilon-inverted",
        "explores with probability 1−ε",
        "With ε = 0.1, about one action in ten should be random, not nine.",
        "Explore when random() < ε.",
    ),
    Fault(
        "wrong-exploration-rate",
        "tests ε against a number that is not uniform on [0, 1), or for equality",
        "np.random.randn() < 0.1 holds about 54 times in 100, not 10: randn is normal.",
        "Explore when random() < ε.",
    ),
    Fault(
        "action-never-explored",
        "can never pick some action when it explores",
        "np.random.randint(0, 3) gives 0, 1 or 2: its upper bound is left out, unlike random.randint's.",
        "Draw from all the actions.",
    ),
    Fault(
        "not-greedy",
        "exploits by argmin or from the wrong row, or gives a policy that is not greedy in its values",
        "With values (1, 5) for the current state, the greedy action is the second.",
        "Take the argmax of the current state's action values.",
    ),
    Fault(
        "wrong-probabilities",
        "gives an ε-greedy policy whose probabilities are not ε/|A| each, with 1−ε more for the greedy action",
        "With ε = ½ and values (4, 0), the probabilities are (¾, ¼).",
        "Give each action ε/|A|, and add 1−ε to the greedy one, or share it among ties.",
    ),
    Fault(
        "course-convention",
        "is right by the textbook, but not in the way that the assignment requires",
        "The assignment asks for random ties, and np.argmax always takes the first.",
        "Follow the assignment's convention on ties, sweeps or rewards.",
    ),
    Fault(
        "not-finite",
        "produces NaN or infinity",
        "A step size of 1/N, used before N is raised from 0.",
        "Look for a division by zero, or a max over nothing.",
    ),
    Fault(
        "crash",
        "has a syntax error, or raises on input that it must handle",
        "Gymnasium's reset returns (state, info), so `Q[env.reset()]` raises IndexError.",
        "Run the file yourself to see the whole traceback.",
    ),
    Fault(
        "needs-zero-terminal-rows",
        "has no terminal mask, and so is exact only while the terminal states' values stay 0",
        "On a terminal step with r = 1, γ = ½ and 4 stored for the state reached, its target would be 3, not 1.",
        "Nothing is wrong as it stands. With another initial table, or on Blackjack, multiply by (not terminated).",
        severity="note",
    ),
    Fault(
        "needs-its-own-setting",
        "is tied to one environment, and exact only there",
        "A max that starts at 0 is exact where no reward is negative.",
        "Nothing is wrong as it stands. Mend it before using the code on another environment.",
        severity="note",
    ),
    Fault(
        "reshapes-rewards",
        "applies the right rule to rewards that it rewrites",
        "It gives −1 for falling into a hole, where FrozenLake gives 0.",
        "Nothing is wrong, but the values learnt are those of the rewritten rewards.",
        severity="note",
    ),
    Fault(
        "no-convergence-guarantee",
        "has step sizes or exploration that do not meet the convergence theorem's conditions",
        "With a constant α and noisy rewards the estimate keeps a variance of ασ²/(2−α).",
        "Nothing is wrong: a constant α is usual. For convergence let it fall with each pair's visits.",
        severity="note",
    ),
]
