"""Soft target updates, a summed squared loss, random ties, and gradients cleared after the step."""

import copy
import random
from collections import Counter

import torch
from torch import nn

from environments import Maze, ReplayDataSet
from environments.batch import Batch

TAU = 0.1
MOVES = "urdl"


class CellNumber(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.width = width

    def forward(self, x):
        return (x[..., 0] * self.width + x[..., 1]).round().long()


def td_targets(target_model, batch, gamma):
    targets = batch.rewards.clone()
    alive = ~batch.terminated
    with torch.no_grad():
        targets[alive] += gamma * target_model(batch.next_states).max(dim=-1).values[alive]
    return targets


def td_loss(model, batch, targets):
    taken = (model(batch.states) * nn.functional.one_hot(batch.actions, 4)).sum(dim=1)
    return ((taken - targets) ** 2).sum()


def gradient_step(optimizer, loss):
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


def make_target(model):
    return copy.deepcopy(model)


def sync_target(model, target_model):
    with torch.no_grad():
        for fast, slow in zip(model.parameters(), target_model.parameters(), strict=True):
            slow.mul_(1 - TAU).add_(TAU * fast)


class Robot:
    def __init__(self, maze: Maze):
        self.maze = maze
        maze.set_reward(reward={"default": -0.1, "hit_wall": -1.0, "destination": 1.0})
        n = maze.maze_size
        self.eval_model = nn.Sequential(
            CellNumber(n), nn.Embedding(n * n, 64), nn.LeakyReLU(), nn.Linear(64, 4)
        )
        self.eval_model[1].weight.data *= 0.2
        self.target_model = make_target(self.eval_model)
        self.optimizer = torch.optim.Adam(self.eval_model.parameters(), lr=0.004)
        self.memory = ReplayDataSet(5000)
        self.visits = Counter()
        self.t = 0

    def reset(self):
        self.maze.reset_robot()

    def values(self, cell):
        return self.eval_model(torch.tensor([cell], dtype=torch.float))[0].tolist()

    def pick(self, scores):
        return random.choice([a for a, score in enumerate(scores) if score == max(scores)])

    def train_update(self):
        cell = self.maze.sense_robot()
        bonus = [1 / (0.1 + self.visits[cell, a]) ** 0.5 for a in range(4)]
        a = self.pick([q + b for q, b in zip(self.values(cell), bonus, strict=True)])
        self.visits[cell, a] += 1
        reward = self.maze.move_robot(MOVES[a])
        after = self.maze.sense_robot()
        self.memory.add(cell, a, reward, after, int(after == self.maze.destination))
        self.t += 1
        if self.t % 4 == 0:
            s, acts, r, s2, done = map(torch.tensor, self.memory.random_sample(len(self.memory)))
            done = done[:, 0] == 1
            batch = Batch(s.float(), acts[:, 0], r[:, 0].float(), s2.float(), done, done & False)
            loss = td_loss(self.eval_model, batch, td_targets(self.target_model, batch, 0.95))
            gradient_step(self.optimizer, loss)
            sync_target(self.eval_model, self.target_model)
        return MOVES[a], reward

    def test_update(self):
        action = MOVES[self.pick(self.values(self.maze.sense_robot()))]
        return action, self.maze.move_robot(action)
