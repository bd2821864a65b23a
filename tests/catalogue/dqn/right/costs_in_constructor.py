"""Costs with argmin, trained in `__init__` by a `while True`, with course imports (full view)"""

import numpy as np
import torch
from QRobot import QRobot
from ReplayDataSet import ReplayDataSet


class CostNet(torch.nn.Module):
    def __init__(self, n):
        super().__init__()
        self.n = n
        self.layers = torch.nn.Sequential(
            torch.nn.Embedding(n * n, 48), torch.nn.ReLU(), torch.nn.Linear(48, 4)
        )

    def forward(self, state):
        state = state.long()
        return self.layers(state[..., 0] * self.n + state[..., 1])


class Robot(QRobot):
    def __init__(self, maze):
        super(Robot, self).__init__(maze)  # noqa: UP008 (the course's habit)
        maze.set_reward(reward={"hit_wall": 10.0, "destination": -10.0, "default": 0.3})
        self.gamma = 0.95
        self.eval_model = CostNet(maze.maze_size)
        self.target_model = CostNet(maze.maze_size)
        self.optimizer = torch.optim.Adam(self.eval_model.parameters(), lr=0.02)
        self.memory = ReplayDataSet(max_size=1e4)
        self.memory.build_full_view(maze=maze)
        self.loss_list = self.train()

    def train(self):
        loss_list = []
        while True:
            self.target_model.load_state_dict(self.eval_model.state_dict())
            loss_list += [self.fit() for _ in range(10)]
            self.reset()
            for _ in range(self.maze.maze_size**2 - 1):
                _, reward = self.test_update()
                if reward == self.maze.reward["destination"]:
                    return loss_list

    def fit(self):
        sample = self.memory.random_sample(len(self.memory))
        state, action, cost, next_state, is_terminal = (torch.from_numpy(x).float() for x in sample)
        to_come = self.target_model(next_state).detach().min(1)[0].unsqueeze(1)
        target = cost + self.gamma * to_come * (1 - is_terminal)
        loss = torch.nn.functional.mse_loss(self.eval_model(state).gather(1, action.long()), target)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def train_update(self):
        return self.test_update()

    def test_update(self):
        state = torch.from_numpy(np.array(self.sense_state(), dtype=np.int16)).float()
        self.eval_model.eval()
        with torch.no_grad():
            costs = self.eval_model(state).cpu().data.numpy()
        action = self.valid_action[np.argmin(costs).item()]
        return action, self.maze.move_robot(action)
