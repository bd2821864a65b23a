"""The lesson's steps in plain Python: a deque of rows, and a loop over the boards."""

import copy
import random
from collections import deque

import torch
from torch import nn

from environments.batch import Batch
from environments.gridworld import GridworldBatch

STEPS = {"static": 500, "player": 600, "random": 4000}


def choose_actions(model, states, epsilon):
    bests = model(states).argmax(dim=1).tolist()
    return torch.tensor(
        [random.randrange(4) if random.random() < epsilon else best for best in bests]
    )


class ReplayBuffer:
    def __init__(self, capacity):
        self.rows = deque(maxlen=capacity)

    def __len__(self):
        return len(self.rows)

    def add(self, batch):
        self.rows.extend(zip(*batch, strict=True))

    def sample(self, size):
        columns = zip(*random.sample(self.rows, size), strict=True)
        return Batch(*(torch.stack(column) for column in columns))


def train(mode):
    model = nn.Sequential(
        nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 4)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    games, memory = GridworldBatch(32, mode=mode), ReplayBuffer(10_000)
    for step in range(STEPS[mode]):
        if step % 25 == 0:
            target = copy.deepcopy(model)
        states = torch.tensor(games.observe())
        actions = choose_actions(model, states, max(0.2, 1 - step / STEPS[mode]))
        rewards, ended, cut = map(torch.tensor, games.step(actions.numpy()))
        memory.add(Batch(states, actions, rewards, torch.tensor(games.observe()), ended, cut))
        games.restart((ended | cut).numpy())

        batch = memory.sample(min(96, len(memory)))
        future = target(batch.next_states).detach().amax(1) * ~batch.terminated
        taken = model(batch.states)[range(len(future)), batch.actions]
        optimizer.zero_grad()
        nn.functional.mse_loss(taken, batch.rewards + 0.9 * future).backward()
        optimizer.step()
    return model
