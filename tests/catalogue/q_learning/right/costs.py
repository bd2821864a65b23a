"""Costs with argmin, in a QRobot that never calls its parent's `__init__`, and resets itself."""

import random
from collections import defaultdict

from QRobot import QRobot


class Robot(QRobot):
    def __init__(self, maze):
        self.maze = maze
        maze.set_reward(reward={"hit_wall": 10.0, "destination": -50.0, "default": 1.0})
        self.alpha, self.gamma, self.epsilon = 0.6, 0.98, 0.2
        self.q_table = defaultdict(lambda: {"u": 0.0, "r": 0.0, "d": 0.0, "l": 0.0})

    def move(self, epsilon):
        self.state = self.sense_state()
        costs = self.q_table[self.state]
        action = min(costs, key=costs.get)
        if random.random() < epsilon:
            action = random.choice([other for other in costs if other != action])
        cost = self.maze.move_robot(action)
        self.next_state = self.sense_state()
        if self.next_state == self.maze.destination:
            self.maze.reset_robot()
        return action, cost

    def train_update(self):
        action, cost = self.move(self.epsilon)
        to_come = 0 if cost == -50 else min(self.q_table[self.next_state].values())
        row = self.q_table[self.state]
        row[action] += self.alpha * (cost + self.gamma * to_come - row[action])
        return action, cost

    def test_update(self):
        return self.move(epsilon=0)
