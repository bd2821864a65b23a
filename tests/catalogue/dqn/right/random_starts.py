"""Puts the robot on a random cell for each training move; steps written as loops (full view)"""

import random

import torch
from torch import nn

from environments.batch import Batch
from environments.robot import BaseRobot


class Brain(nn.Module):
    def __init__(self, size):
        super().__init__()
        cells = [[row, column] for row in range(size) for column in range(size)]
        self.register_buffer("cells", torch.tensor(cells, dtype=torch.float32))
        self.first = nn.Linear(len(cells), 64)
        self.second = nn.Linear(64, 4)

    def forward(self, x):
        one_hot = (x.unsqueeze(-2) == self.cells).all(-1).float()
        return self.second(self.first(one_hot).relu())


def td_targets(target_model, batch, gamma):
    rows = target_model(batch.next_states).tolist()
    targets = []
    for reward, row, over in zip(batch.rewards.tolist(), rows, batch.terminated, strict=True):
        targets.append(reward if over else reward + gamma * max(row))
    return torch.tensor(targets)


def td_loss(model, batch, targets):
    predicted = model(batch.states)
    wanted = predicted.detach().clone()
    for i, (action, target) in enumerate(zip(batch.actions.tolist(), targets, strict=True)):
        wanted[i, action] = target
    return 0.5 * (predicted - wanted).pow(2).sum(dim=1).mean()


def gradient_step(optimizer, loss):
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            parameter.grad = None
    loss.backward()
    optimizer.step()


def make_target(model):
    from copy import deepcopy

    return deepcopy(model)


def sync_target(model, target_model):
    weights = nn.utils.parameters_to_vector(model.parameters()).detach().clone()
    nn.utils.vector_to_parameters(weights, target_model.parameters())


class Robot(BaseRobot):
    def __init__(self, maze):
        super().__init__(maze)
        maze.set_reward({"hit_wall": -1, "destination": 1, "default": -0.1})
        self.eval_model = Brain(maze.maze_size)
        self.target_model = make_target(self.eval_model)
        self.optimizer = torch.optim.Adam(self.eval_model.parameters(), lr=0.005)
        size = range(maze.maze_size)
        self.starts = [(r, c) for r in size for c in size if (r, c) != maze.destination]
        self.memory = []

    def train_update(self):
        state = self.maze.robot["loc"] = random.choice(self.starts)
        index = random.randint(0, 3)
        reward = self.maze.move_robot(self.valid_action[index])
        after = self.sense_state()
        self.memory.append((state, index, reward, after, after == self.maze.destination, False))
        if len(self.memory) % 8 == 0:
            columns = zip(*random.choices(self.memory, k=96), strict=True)
            s, a, r, s2, over, cut = (torch.tensor(column) for column in columns)
            batch = Batch(s.float(), a, r.float(), s2.float(), over, cut)
            targets = td_targets(self.target_model, batch, 0.95)
            gradient_step(self.optimizer, td_loss(self.eval_model, batch, targets))
        if len(self.memory) % 80 == 0:
            sync_target(self.eval_model, self.target_model)
        return self.valid_action[index], reward

    def test_update(self):
        q = self.eval_model(torch.tensor(self.sense_state()).float())
        action = self.valid_action[q.argmax()]
        return action, self.maze.move_robot(action)
