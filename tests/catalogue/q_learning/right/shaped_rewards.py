"""Learns from a shaped reward that it does not return, in a flat array in its own action order."""

import numpy as np

from environments import BaseRobot

ORDER = "lrud"


class Robot(BaseRobot):
    def __init__(self, maze):
        super().__init__(maze)
        maze.reward = {"hit_wall": -1, "destination": 10, "default": -0.2}
        self.alpha, self.gamma, self.epsilon = 0.4, 0.99, 0.15
        self.q_table = np.zeros((maze.maze_size**2, 4))

    def index(self):
        row, column = self.sense_state()
        return row * self.maze.maze_size + column

    def potential(self):
        return 0.05 * sum(self.sense_state())

    def train_update(self):
        s, before = self.index(), self.potential()
        a = np.random.randint(4) if np.random.rand() < self.epsilon else self.q_table[s].argmax()
        reward = self.maze.move_robot(ORDER[a])
        shaped = reward + self.gamma * self.potential() - before
        future = 0 if reward == 10 else self.q_table[self.index()].max()
        self.q_table[s, a] += self.alpha * (shaped + self.gamma * future - self.q_table[s, a])
        return ORDER[a], reward

    def test_update(self):
        action = ORDER[self.q_table[self.index()].argmax()]
        return action, self.maze.move_robot(action)
