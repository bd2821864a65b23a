"""A small alpha, much exploring, one class for the agent and another for the robot."""

import random

import numpy as np

from environments.maze import ACTIONS
from environments.robot import BaseRobot


class Agent:
    def __init__(self):
        self.alpha, self.gamma, self.epsilon = 0.1, 0.9, 0.5
        self.q_table, self.visits = {}, {}

    def values(self, state):
        if state not in self.q_table:
            self.q_table[state] = {action: random.uniform(-0.01, 0.01) for action in ACTIONS}
            self.visits[state] = 0
        return np.array([self.q_table[state][action] for action in ACTIONS])

    def act(self, state, epsilon):
        chances = np.full(4, epsilon / 4)
        chances[np.argmax(self.values(state))] += 1 - epsilon
        return str(np.random.choice(ACTIONS, p=chances))

    def learn(self, state, action, reward, next_state, done):
        self.visits[state] += 1
        target = reward if done else reward + self.gamma * np.max(self.values(next_state))
        self.q_table[state][action] += self.alpha * (target - self.q_table[state][action])


class Robot(Agent, BaseRobot):
    def __init__(self, maze):
        Agent.__init__(self)
        BaseRobot.__init__(self, maze)

    def train_update(self):
        state = self.sense_state()
        action = self.act(state, self.epsilon)
        reward = self.maze.move_robot(action)
        next_state = self.sense_state()
        self.learn(state, action, reward, next_state, next_state == self.maze.destination)
        return action, reward

    def test_update(self):
        action = self.act(self.sense_state(), 0)
        return action, self.maze.move_robot(action)
