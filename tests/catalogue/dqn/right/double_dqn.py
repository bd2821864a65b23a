"""Double DQN with a dueling head, Huber loss and clipped gradients; it explores by counts."""

import random
from collections import Counter
from copy import deepcopy

import torch
from torch import nn

from environments.batch import Batch
from environments.robot import BaseRobot


class Dueling(nn.Module):
    def __init__(self, size, width=64):
        super().__init__()
        self.register_buffer("strides", torch.tensor([size, 1.0]))
        self.cells = nn.Embedding(size * size, width)
        self.value = nn.Linear(width, 1)
        self.advantage = nn.Linear(width, 4)
        nn.init.normal_(self.cells.weight, std=0.3)

    def forward(self, position):
        features = self.cells((position @ self.strides).long()).relu()
        advantage = self.advantage(features)
        return self.value(features) + advantage - advantage.mean(-1, keepdim=True)


@torch.no_grad()
def td_targets(target_model, batch, gamma, chooser=None):
    """`chooser` picks the next move, and the target network says what it is worth."""
    values = target_model(batch.next_states)
    picks = (values if chooser is None else chooser(batch.next_states)).argmax(-1)
    future = values[torch.arange(len(picks)), picks]
    return batch.rewards + gamma * future.masked_fill(batch.terminated, 0)


def td_loss(model, batch, targets):
    values = model(batch.states)
    return nn.functional.smooth_l1_loss(values[range(len(values)), batch.actions], targets)


def gradient_step(optimizer, loss):
    optimizer.zero_grad(set_to_none=True)
    loss.backward()
    for group in optimizer.param_groups:
        nn.utils.clip_grad_norm_(group["params"], 10.0)
    optimizer.step()


def make_target(model):
    return deepcopy(model).requires_grad_(False)


def sync_target(model, target_model):
    for source, copy in zip(model.parameters(), target_model.parameters(), strict=True):
        copy.data.copy_(source.data)


class Robot(BaseRobot):
    def __init__(self, maze, gamma=0.98, epsilon=0.2):
        super().__init__(maze)
        maze.reward = {"hit_wall": -4, "destination": 4, "default": -0.5}
        self.gamma, self.epsilon = gamma, epsilon
        self.eval_model = Dueling(maze.maze_size)
        self.target_model = make_target(self.eval_model)
        self.optimizer = torch.optim.Adam(
            self.eval_model.parameters(), 0.02, (0.5, 0.99), amsgrad=True
        )
        self.seen = {}
        self.counts = Counter()
        self.clock = 0

    def act(self, cell):
        with torch.inference_mode():
            return int(self.eval_model(torch.tensor(cell).float()).argmax())

    def replay(self):
        rows = torch.tensor(list(self.seen.values()))
        done = rows[:, 6].bool()
        never = torch.zeros_like(done)
        batch = Batch(rows[:, :2], rows[:, 2].long(), rows[:, 3], rows[:, 4:6], done, never)
        targets = td_targets(self.target_model, batch, self.gamma, chooser=self.eval_model)
        gradient_step(self.optimizer, td_loss(self.eval_model, batch, targets))

    def train_update(self):
        cell = self.sense_state()
        warming_up = self.clock < 30 * self.maze.maze_size**2
        if warming_up or random.random() < self.epsilon:
            a = min(range(4), key=lambda a: self.counts[cell, a])
        else:
            a = self.act(cell)
        reward = self.maze.move_robot(self.valid_action[a])
        after = self.sense_state()
        self.seen[cell, a] = [*cell, a, float(reward), *after, after == self.maze.destination]
        self.counts[cell, a] += 1 if after != cell else 100
        self.clock += 1
        if self.clock % 8 == 0:
            self.replay()
        if self.clock % 24 == 0:
            sync_target(self.eval_model, self.target_model)
        return self.valid_action[a], reward

    def test_update(self):
        action = self.valid_action[self.act(self.sense_state())]
        return action, self.maze.move_robot(action)
