"""Trains for a fixed number of episodes as it is built, with epsilon set by a schedule."""

import math
import random

from environments import BaseRobot


class Robot(BaseRobot):
    def __init__(self, maze):
        super().__init__(maze)
        self.alpha, self.gamma, self.epsilon, self.steps = 0.3, 0.9, 1.0, 0
        size = maze.maze_size
        self.q_table = {(r, c): [0.0] * 4 for r in range(size) for c in range(size)}
        for _ in range(300):
            while self.sense_state() != maze.destination:
                self.train_update()
            self.reset()

    def train_update(self):
        self.steps += 1
        self.epsilon = 0.05 + 0.95 * math.exp(-self.steps / 2000)
        values = self.q_table[self.sense_state()]
        i = random.randrange(4) if random.random() < self.epsilon else values.index(max(values))
        reward = self.maze.move_robot(self.valid_action[i])
        going_on = self.sense_state() != self.maze.destination
        target = reward + self.gamma * max(self.q_table[self.sense_state()]) * going_on
        values[i] -= self.alpha * (values[i] - target)
        return self.valid_action[i], reward

    def test_update(self):
        values = self.q_table[self.sense_state()]
        action = self.valid_action[values.index(max(values))]
        return action, self.maze.move_robot(action)
