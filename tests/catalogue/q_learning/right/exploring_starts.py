"""Each episode starts on a random cell. The table is keyed by (state, action) pairs."""

import random


class Robot:
    def __init__(self, maze):
        self.maze, self.q_table = maze, {}
        self.alpha, self.gamma, self.epsilon = 0.5, 0.9, 0.2
        self.state = maze.sense_robot()

    def reset(self):
        size = self.maze.maze_size
        self.state = self.maze.robot["loc"] = divmod(random.randrange(size * size - 1), size)

    def value(self, state, action):
        return self.q_table.get((state, action), 0.0)

    def policy(self, state):
        return max("udlr", key=lambda action: self.value(state, action))

    def train_update(self):
        state = self.state
        action = random.choice("udlr") if random.random() < self.epsilon else self.policy(state)
        sample = reward = self.maze.move_robot(action)
        self.state = self.maze.sense_robot()
        if self.state != self.maze.destination:
            sample += self.gamma * self.value(self.state, self.policy(self.state))
        old = self.value(state, action)
        self.q_table[state, action] = (1 - self.alpha) * old + self.alpha * sample
        return action, reward

    def test_update(self):
        action = self.policy(self.maze.sense_robot())
        return [action, self.maze.move_robot(action)]
