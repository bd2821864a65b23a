"""A table, built from the baseline's pieces, that returns a shaped reward."""

import random

from QRobot import QRobot


class Robot(QRobot):
    def train_update(self):
        self.state = self.sense_state()
        self.create_Qtable_line(self.state)
        row = self.q_table[self.state]
        if random.random() < self.epsilon:
            action = random.choice(self.current_state_valid_actions())
        else:
            action = max(row, key=row.get)
        reward = self.maze.move_robot(action)
        self.update_Qtable(reward, action, self.sense_state())
        self.update_parameter()
        return action, reward

    def test_update(self):
        action, reward = super().test_update()
        return action, reward + 0.01 * sum(self.sense_state())
