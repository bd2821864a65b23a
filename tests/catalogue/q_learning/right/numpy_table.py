"""A float32 array for a table, random ties, the blended form, and epsilon decayed by step."""

import numpy as np

ACTIONS = np.array(["u", "r", "d", "l"])


class Robot:
    def __init__(self, maze, alpha=0.7, gamma=0.95, epsilon=1.0):
        self.maze, self.alpha, self.gamma, self.epsilon = maze, alpha, gamma, epsilon
        self.q_table = np.zeros((maze.maze_size, maze.maze_size, 4), np.float32)
        self.rng = np.random.default_rng()

    def best(self, state):
        values = self.q_table[state]
        return self.rng.choice(np.flatnonzero(values == values.max()))

    def train_update(self):
        state = self.maze.sense_robot()
        a = self.rng.integers(4) if self.rng.random() < self.epsilon else self.best(state)
        reward = self.maze.move_robot(ACTIONS[a])
        target = reward
        if reward != self.maze.reward["destination"]:
            target += self.gamma * self.q_table[self.maze.sense_robot()].max()
        self.q_table[state][a] = (1 - self.alpha) * self.q_table[state][a] + self.alpha * target
        self.epsilon = max(0.05, self.epsilon * 0.999)
        return ACTIONS[a], reward

    def test_update(self):
        action = ACTIONS[self.best(self.maze.sense_robot())]
        return action, self.maze.move_robot(action)
