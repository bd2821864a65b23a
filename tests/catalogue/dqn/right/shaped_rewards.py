"""Rewards shaped by the distance to the exit, and returned; it learns in bursts, with RMSprop."""

import copy
import random

import torch
import torch.nn as nn

from environments.robot import BaseRobot

CONFIG = {"gamma": 0.95, "burst": 50, "epsilon": 0.2}
CONFIG["lr"] = 0.002


class Network(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.grid = nn.Parameter(0.1 * torch.randn(size, size, 32))
        self.out = nn.Linear(32, 4)

    def forward(self, x):
        return self.out(nn.functional.elu(self.grid[x[..., 0].long(), x[..., 1].long()]))


class Robot(BaseRobot):
    def __init__(self, maze):
        BaseRobot.__init__(self, maze)
        self.eval_model = Network(maze.maze_size)
        self.optimizer = torch.optim.RMSprop(self.eval_model.parameters(), lr=CONFIG["lr"])
        self.experience = {}
        self.steps = 0

    def potential(self, cell):
        row, column = self.maze.destination
        return -0.05 * (abs(row - cell[0]) + abs(column - cell[1]))

    def step(self, action):
        before = self.sense_state()
        self.maze.move_robot(action)
        after = self.sense_state()
        reward = -1.5 if after == before else 2.0 if after == self.maze.destination else -0.3
        return reward + CONFIG["gamma"] * self.potential(after) - self.potential(before)

    def policy(self):
        with torch.no_grad():
            values = self.eval_model(torch.Tensor(self.sense_state()))
        return max(zip(values.tolist(), self.valid_action, strict=True))[1]

    def burst(self):
        states, actions, rewards, nexts = zip(*self.experience.values(), strict=True)
        going_on = torch.Tensor([cell != self.maze.destination for cell in nexts])
        states, rewards, nexts = torch.Tensor(states), torch.Tensor(rewards), torch.Tensor(nexts)
        actions = torch.tensor(actions)[:, None]
        for _ in range(2):
            self.target_model = copy.deepcopy(self.eval_model).requires_grad_(False)
            targets = rewards + CONFIG["gamma"] * going_on * self.target_model(nexts).amax(1)
            for _ in range(4):
                values = self.eval_model(states).take_along_dim(actions, 1).flatten()
                self.eval_model.zero_grad()
                nn.HuberLoss()(values, targets).backward()
                self.optimizer.step()

    def train_update(self):
        state = self.sense_state()
        fresh = [a for a in self.valid_action if (state, a) not in self.experience]
        explore = fresh or random.random() < CONFIG["epsilon"]
        action = random.choice(fresh or self.valid_action) if explore else self.policy()
        reward = self.step(action)
        index = self.valid_action.index(action)
        self.experience[state, action] = state, index, reward, self.sense_state()
        self.steps += 1
        if self.steps % CONFIG["burst"] == 0:
            self.burst()
        return action, reward

    def test_update(self):
        action = self.policy()
        return action, self.step(action)
