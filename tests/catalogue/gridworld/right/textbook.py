"""A plain DQN: one board at a time, a deque for replay, a target network and input noise."""

import copy
import random
from collections import deque

import numpy as np
import torch
from Gridworld import Gridworld
from torch import nn

EPISODES = {"static": 500, "player": 1000, "random": 6000}
GAMMA = 0.9
MEMORY = 10_000
BATCH = 64
SYNC_EVERY = 500
MOVE_LIMIT = 50


def observe(game):
    noisy = game.board.render_np().reshape(1, 64) + np.random.rand(1, 64) / 10
    return torch.from_numpy(noisy).float()


def train(mode):
    net = nn.Sequential(
        nn.Linear(64, 150), nn.ReLU(), nn.Linear(150, 100), nn.ReLU(), nn.Linear(100, 4)
    )
    frozen = copy.deepcopy(net)
    adam = torch.optim.Adam(net.parameters(), lr=0.001)
    memory = deque(maxlen=MEMORY)
    total_moves = 0

    for episode in range(EPISODES[mode]):
        epsilon = max(0.1, 1 - episode / EPISODES[mode])
        game = Gridworld(size=4, mode=mode)
        state = observe(game)
        for _ in range(MOVE_LIMIT):
            if random.random() < epsilon:
                action = random.randrange(4)
            else:
                action = net(state).argmax().item()
            game.makeMove("udlr"[action])
            reward, after = game.reward(), observe(game)
            over = reward != -1
            memory.append((state, action, reward, after, over))
            state = after

            if len(memory) >= BATCH:
                s, a, r, s2, d = zip(*random.sample(memory, BATCH), strict=True)
                with torch.no_grad():
                    best_next = frozen(torch.cat(s2)).max(dim=1).values
                wanted = torch.tensor(r) + GAMMA * (1 - torch.tensor(d).float()) * best_next
                got = net(torch.cat(s)).gather(1, torch.tensor(a).unsqueeze(1)).squeeze(1)
                loss = nn.functional.mse_loss(got, wanted)
                adam.zero_grad()
                loss.backward()
                adam.step()

            total_moves += 1
            if total_moves % SYNC_EVERY == 0:
                frozen.load_state_dict(net.state_dict())
            if over:
                break
    return net
