"""Double DQN on clean input: a class, numpy arrays for replay, Huber loss, a soft target update."""

import numpy as np
import torch
import torch.nn.functional as F

from environments import GridworldBatch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1 = torch.nn.Linear(64, 128)
        self.fc2 = torch.nn.Linear(128, 128)
        self.out = torch.nn.Linear(128, 4)

    def forward(self, x):
        return self.out(F.relu(self.fc2(F.relu(self.fc1(x)))))


class Agent:
    def __init__(self, slots, width):
        self.online, self.slow = Net(), Net()
        self.slow.load_state_dict(self.online.state_dict())
        self.opt = torch.optim.Adam(self.online.parameters(), lr=3e-3)
        self.obs = np.zeros((slots, width, 2, 64), np.float32)
        self.facts = np.zeros((slots, width, 3), np.float32)
        self.t = 0

    @torch.no_grad()
    def act(self, obs, eps):
        greedy = self.online(torch.tensor(obs)).argmax(1).numpy()
        wild = np.random.randint(4, size=len(obs))
        return np.where(np.random.rand(len(obs)) < eps, wild, greedy)

    def store(self, obs, action, reward, new_obs, done):
        slot = self.t % len(self.obs)
        self.obs[slot] = np.stack([obs, new_obs], axis=1)
        self.facts[slot] = np.stack([action, reward, done], axis=1)
        self.t += 1

    def fit(self):
        slots, width = self.obs.shape[:2]
        picks = np.random.randint(min(self.t, slots), size=128), np.random.randint(width, size=128)
        obs, new_obs = torch.tensor(self.obs[picks]).unbind(1)
        action, reward, done = torch.tensor(self.facts[picks]).T
        rows = torch.arange(128)
        with torch.no_grad():
            ahead = self.slow(new_obs)[rows, self.online(new_obs).argmax(1)]
        loss = F.smooth_l1_loss(
            self.online(obs)[rows, action.long()], reward + 0.9 * (1 - done) * ahead
        )
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        for slow, fast in zip(self.slow.parameters(), self.online.parameters(), strict=True):
            slow.data.lerp_(fast.data, 0.05)


def train(mode):
    steps = 4000 if mode == "random" else 1000
    env, agent = GridworldBatch(32, mode=mode), Agent(slots=500, width=32)
    for step in range(steps):
        obs = env.observe()
        action = agent.act(obs, eps=max(0.1, 1 - 2 * step / steps))
        reward, done, cut_short = env.step(action)
        agent.store(obs, action, reward, env.observe(), done)
        env.restart(done | cut_short)
        agent.fit()
    return agent.online
