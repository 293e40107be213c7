import random

import util
from learningAgents import ReinforcementAgent


class QLearningAgent(ReinforcementAgent):
    def __init__(self, **args):
        ReinforcementAgent.__init__(self, **args)
        self.values = util.Counter()

    def getQValue(self, state, action):
        return self.values[(state, action)]

    def computeValueFromQValues(self, state):
        return max((self.getQValue(state, a) for a in self.getLegalActions(state)), default=0.0)

    def computeActionFromQValues(self, state):
        best = self.computeValueFromQValues(state)
        actions = [a for a in self.getLegalActions(state) if self.getQValue(state, a) == best]
        return random.choice(actions) if actions else None

    def getAction(self, state):
        legal = self.getLegalActions(state)
        if legal and util.flipCoin(self.epsilon):
            return random.choice(legal)
        return self.computeActionFromQValues(state)

    def update(self, state, action, nextState, reward):
        sample = reward + self.discount * self.computeValueFromQValues(nextState)
        self.values[(state, action)] = (1 - self.alpha) * self.getQValue(state, action) + self.alpha * sample
