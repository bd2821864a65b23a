"""Resets itself at the exit, returns numpy strings, and one-hot encodes outside the network."""

import numpy as np
import torch
from QRobot import QRobot
from torch import nn, optim

ACTIONS = np.array(["u", "r", "d", "l"])


class Robot(QRobot):
    def __init__(self, maze):
        self.maze = maze
        self.maze.reward["hit_wall"] = -3.0
        self.maze.reward["destination"] = 3.0
        self.maze.reward["default"] = -0.5
        self.n = maze.maze_size
        self.eye = torch.eye(self.n**2)
        self.eval_model = self.build()
        self.target_model = self.build()
        self.optimizer = optim.Adam(
            self.eval_model.parameters(), lr=0.01, betas=(0.5, 0.99), amsgrad=True
        )
        # 每个 (格子, 动作) 只记一条经验
        self.next_cell = np.full((self.n**2, 4), -1)
        self.payoff = np.zeros((self.n**2, 4), dtype=np.float32)
        self.taken = np.zeros((self.n**2, 4))
        self.goal = self.number(maze.destination)
        self.count = 0

    def build(self):
        return nn.Sequential(nn.Linear(self.n**2, 48), nn.ReLU(), nn.Linear(48, 4))

    def number(self, cell):
        return cell[0] * self.n + cell[1]

    def best(self, s):
        return ACTIONS[np.argmax(self.eval_model(self.eye[s]).detach().numpy())]

    def move(self, action):
        reward = self.maze.move_robot(action)
        s = self.number(self.maze.sense_robot())
        if s == self.goal:
            self.maze.reset_robot()
        return reward, s

    def fit(self):
        s, a = np.nonzero(self.next_cell >= 0)
        s2 = self.next_cell[s, a]
        future = self.target_model(self.eye).detach().numpy().max(axis=1)
        future[self.goal] = 0
        y = torch.from_numpy(self.payoff[s, a] + 0.98 * future[s2])
        self.optimizer.zero_grad()
        (self.eval_model(self.eye)[s, a] - y).pow(2).mean().backward()
        self.optimizer.step()

    def train_update(self):
        s = self.number(self.maze.sense_robot())
        rarest = ACTIONS[self.taken[s] == self.taken[s].min()]
        epsilon = 0.3 if self.goal in self.next_cell else 1.0
        action = np.random.choice(rarest) if np.random.rand() < epsilon else self.best(s)
        a = list(ACTIONS).index(action)
        reward, self.next_cell[s, a] = self.move(action)
        self.payoff[s, a] = reward
        self.taken[s, a] += 50 if self.next_cell[s, a] == s else 1
        self.count += 1
        if self.count % 6 == 0:
            self.fit()
        if self.count % 24 == 0:
            self.target_model.load_state_dict(self.eval_model.state_dict())
        return action, reward

    def test_update(self):
        action = self.best(self.number(self.maze.sense_robot()))
        return action, self.move(action)[0]
