"""Never walks into a wall: it chooses and bootstraps among legal moves, so wall values are junk."""

import copy
import random

import torch
from torch import nn

from environments.robot import BaseRobot


class QNet(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.size = size
        self.embed = nn.Embedding(size**2, 32)
        self.mlp = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 4))
        nn.init.uniform_(self.embed.weight, -0.3, 0.3)

    def forward(self, cell):
        return self.mlp(self.embed(cell[..., 0].long() * self.size + cell[..., 1].long()))


class Robot(BaseRobot):
    gamma = 0.95
    epsilon = 0.3

    def __init__(self, maze):
        super().__init__(maze)
        maze.set_reward({"hit_wall": -5.0, "destination": 2.0, "default": -0.2})
        self.eval_model = QNet(maze.maze_size)
        self.target_model = copy.deepcopy(self.eval_model)
        self.optimizer = torch.optim.Adam(self.eval_model.parameters(), 0.003, (0.7, 0.99))
        self.buffer = {}
        self.steps = 0

    def best_legal(self):
        with torch.no_grad():
            q = self.eval_model(torch.tensor(self.sense_state(), dtype=torch.float32))
        return max(self.current_state_valid_actions(), key=lambda a: q[self.valid_action.index(a)])

    def optimise(self):
        s, a, r, s2, done, legal = map(torch.tensor, zip(*self.buffer.values(), strict=True))
        with torch.no_grad():
            future = self.target_model(s2.float()).masked_fill(~legal, -1e9).max(1).values
        y = r + self.gamma * future * ~done
        loss = (self.eval_model(s.float()).gather(1, a[:, None])[:, 0] - y).square().mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

    def train_update(self):
        state, legal = self.sense_state(), self.current_state_valid_actions()
        unknown = [a for a in legal if (state, a) not in self.buffer]
        if unknown:
            action = unknown[0]
        elif random.random() < self.epsilon:
            action = random.choice(legal)
        else:
            action = self.best_legal()
        reward = self.maze.move_robot(action)
        after = self.sense_state()
        mask = [not self.maze.is_hit_wall(after, a) for a in self.valid_action]
        index, done = self.valid_action.index(action), after == self.maze.destination
        self.buffer[state, action] = (state, index, reward, after, done, mask)
        self.steps += 1
        if self.steps % 6 == 0:
            self.optimise()
        if self.steps % 24 == 0:
            self.target_model = copy.deepcopy(self.eval_model)
        return action, reward

    def test_update(self):
        action = self.best_legal()
        return action, self.maze.move_robot(action)
