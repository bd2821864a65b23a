"""The textbook recipe, slow and plain: one-hot input, a deque, epsilon-greedy, hard syncs."""

import copy
import random
from collections import deque

import torch
import torch.nn.functional as F
from torch import nn

from environments.batch import Batch
from environments.robot import BaseRobot

GAMMA = 0.98
BATCH_SIZE = 256
LEARN_EVERY = 8
SYNC_EVERY = 40


class Net(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.size = size
        self.fc1 = nn.Linear(size * size, 64)
        self.fc2 = nn.Linear(64, 4)

    def forward(self, x):
        index = (x[..., 0] * self.size + x[..., 1]).long()
        x = F.one_hot(index, self.size * self.size).float()
        return self.fc2(F.relu(self.fc1(x)))


def td_targets(target_model, batch, gamma):
    next_q = target_model(batch.next_states).max(1)[0].detach()
    return batch.rewards + gamma * next_q * (1 - batch.terminated.float())


def td_loss(model, batch, targets):
    q = model(batch.states).gather(1, batch.actions.view(-1, 1))
    return nn.MSELoss()(q, targets.view(-1, 1))


def gradient_step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def make_target(model):
    target = copy.deepcopy(model)
    target.eval()
    return target


def sync_target(model, target_model):
    target_model.load_state_dict(model.state_dict())


class Robot(BaseRobot):
    def __init__(self, maze):
        super().__init__(maze)
        maze.set_reward({"hit_wall": -1.0, "destination": 1.0, "default": -0.1})
        self.eval_model = Net(maze.maze_size)
        self.target_model = make_target(self.eval_model)
        self.optimizer = torch.optim.Adam(self.eval_model.parameters(), lr=3e-3, betas=(0.5, 0.999))
        self.memory = deque(maxlen=20000)
        self.epsilon = 1.0
        self.steps = 0

    def greedy(self, state):
        with torch.no_grad():
            return self.eval_model(torch.FloatTensor([state])).argmax(1).item()

    def train_update(self):
        state = self.sense_state()
        a = random.randrange(4) if random.random() < self.epsilon else self.greedy(state)
        reward = self.maze.move_robot(self.valid_action[a])
        next_state = self.sense_state()
        self.memory.append((state, a, reward, next_state, next_state == self.maze.destination))
        self.epsilon = max(0.2, self.epsilon * 0.999)
        self.steps += 1

        if len(self.memory) >= BATCH_SIZE and self.steps % LEARN_EVERY == 0:
            s, acts, r, s2, done = zip(*random.sample(self.memory, BATCH_SIZE), strict=True)
            batch = Batch(
                torch.FloatTensor(s),
                torch.LongTensor(acts),
                torch.FloatTensor(r),
                torch.FloatTensor(s2),
                torch.BoolTensor(done),
                torch.zeros(BATCH_SIZE, dtype=torch.bool),
            )
            targets = td_targets(self.target_model, batch, GAMMA)
            gradient_step(self.optimizer, td_loss(self.eval_model, batch, targets))
        if self.steps % SYNC_EVERY == 0:
            sync_target(self.eval_model, self.target_model)
        return self.valid_action[a], reward

    def test_update(self):
        action = self.valid_action[self.greedy(self.sense_state())]
        return action, self.maze.move_robot(action)
