import util
from learningAgents import ValueEstimationAgent


class ValueIterationAgent(ValueEstimationAgent):
    def __init__(self, mdp, discount=0.9, iterations=100):
        self.mdp = mdp
        self.discount = discount
        self.iterations = iterations
        self.values = util.Counter()
        self.runValueIteration()

    def runValueIteration(self):
        for i in range(self.iterations):
            fresh = util.Counter()
            for state in self.mdp.getStates():
                action = self.computeActionFromValues(state)
                if action:
                    fresh[state] = self.computeQValueFromValues(state, action)
            self.values = fresh

    def getValue(self, state):
        return self.values[state]

    def computeQValueFromValues(self, state, action):
        total = 0
        for nextState, prob in self.mdp.getTransitionStatesAndProbs(state, action):
            reward = self.mdp.getReward(state, action, nextState)
            total += prob * (reward + self.discount * self.getValue(nextState))
        return total

    def computeActionFromValues(self, state):
        if self.mdp.isTerminal(state):
            return None
        scores = util.Counter()
        for action in self.mdp.getPossibleActions(state):
            scores[action] = self.computeQValueFromValues(state, action)
        return scores.argMax()

    def getPolicy(self, state):
        return self.computeActionFromValues(state)


class AsynchronousValueIterationAgent(ValueIterationAgent):
    def __init__(self, mdp, discount=0.9, iterations=1000):
        ValueIterationAgent.__init__(self, mdp, discount, iterations)

    def runValueIteration(self):
        states = self.mdp.getStates()
        for i in range(self.iterations):
            state = states[i % len(states)]
            if not self.mdp.isTerminal(state):
                self.values[state] = max(self.computeQValueFromValues(state, a) for a in self.mdp.getPossibleActions(state))
