"""Rows hold only the legal moves, start optimistic, and epsilon falls with each episode."""

import random

from environments import BaseRobot


class Robot(BaseRobot):
    alpha, gamma, epsilon = 0.8, 0.95, 0.3

    def __init__(self, maze):
        super().__init__(maze)
        cells = [(r, c) for r in range(maze.maze_size) for c in range(maze.maze_size)]
        self.q_table = {cell: dict.fromkeys(maze.can_move_actions(cell), 5.0) for cell in cells}

    def reset(self):
        super().reset()
        self.epsilon *= 0.99

    def greedy(self, cell):
        return max(self.maze.can_move_actions(cell), key=lambda a: self.q_table[cell][a])

    def train_update(self):
        cell = self.sense_state()
        if random.uniform(0, 1) > self.epsilon:
            action = self.greedy(cell)
        else:
            action = random.choice(self.current_state_valid_actions())
        reward = self.maze.move_robot(action)
        there = self.sense_state()
        corner = (self.maze.maze_size - 1, self.maze.maze_size - 1)
        future = 0 if there == corner else self.q_table[there][self.greedy(there)]
        error = reward + self.gamma * future - self.q_table[cell][action]
        self.q_table[cell][action] += self.alpha * error
        return action, reward

    def test_update(self):
        action = self.greedy(self.sense_state())
        return action, self.maze.move_robot(action)
