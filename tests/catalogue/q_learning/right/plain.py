"""Everything inside train_update, with rows made on first sight."""

import random

from environments import BaseRobot


class Robot(BaseRobot):
    def __init__(self, maze):
        super().__init__(maze)
        self.alpha = 0.5
        self.gamma = 0.9
        self.epsilon = 0.1
        self.q_table = {}

    def row(self, state):
        if state not in self.q_table:
            self.q_table[state] = dict.fromkeys(self.valid_action, 0.0)
        return self.q_table[state]

    def train_update(self):
        row = self.row(self.sense_state())
        explore = random.random() < self.epsilon
        action = random.choice(self.valid_action) if explore else max(row, key=row.get)
        reward = self.maze.move_robot(action)
        after = self.sense_state()
        done = after == self.maze.destination
        best = 0 if done else max(self.row(after).values())
        old, target = row[action], reward + self.gamma * best
        row[action] = old + self.alpha * (target - old)
        return action, reward

    def test_update(self):
        values = self.row(self.sense_state())
        move = max(values, key=values.get)
        return move, self.maze.move_robot(move)
