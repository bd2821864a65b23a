"""Fitted Q-iteration: collect random play first, then fit a convolutional network to it.

The network has dropout and is returned in training mode, and the rewards are scaled down.
"""

import random

import torch
from torch import nn

from environments import Gridworld


def collect(mode, count):
    rows = []
    while len(rows) < count:
        game = Gridworld(4, mode)
        for _ in range(10 if mode == "random" else 100):
            before, move = game.board.render_np().ravel(), random.randint(0, 3)
            game.makeMove(["u", "d", "l", "r"][move])
            rows.append((before, move, game.reward() / 10, game.board.render_np().ravel()))
            if game.terminated:
                break
    before, moves, rewards, after = zip(*rows, strict=True)
    return as_tensor(before), torch.tensor(moves), torch.tensor(rewards), as_tensor(after)


def as_tensor(boards):
    return torch.stack([torch.from_numpy(board) for board in boards]).float()


def train(mode):
    before, moves, rewards, after = collect(mode, 50_000 if mode == "random" else 6000)
    net = nn.Sequential(
        nn.Unflatten(1, (4, 4, 4)),
        nn.Conv2d(4, 16, 3, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(256, 96),
        nn.ReLU(),
        nn.Dropout(0.02),
        nn.Linear(96, 4),
    )
    optimizer = torch.optim.AdamW(net.parameters(), lr=0.002)
    for _ in range(20):
        with torch.no_grad():
            goals = rewards + 0.9 * (rewards.abs() < 1) * net.eval()(after).max(1)[0]
        net.train()
        for rows in torch.randperm(len(moves)).split(256 if mode == "random" else 128):
            chosen = (net(before[rows]) * nn.functional.one_hot(moves[rows], 4)).sum(1)
            net.zero_grad()
            (chosen - goals[rows]).square().mean().backward()
            optimizer.step()
    return net
