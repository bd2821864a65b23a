"""Subclasses MinDQNRobot, but brings its own network and learner, fed from maze_data (full view)"""

import numpy as np
import torch
import torch.nn.functional as F
from torch_py.MinDQNRobot import MinDQNRobot as TorchRobot


class Bumps(torch.nn.Module):
    """A radial basis function on each cell, then two layers."""

    def __init__(self, size):
        super().__init__()
        self.centres = torch.cartesian_prod(torch.arange(size), torch.arange(size)).float()
        self.hidden = torch.nn.Linear(size * size, 96)
        self.last = torch.nn.Linear(96, 4)

    def forward(self, state):
        near = torch.exp(-4 * (state.unsqueeze(-2) - self.centres).abs().sum(-1).clamp(max=5))
        return self.last(F.relu(self.hidden(near)))


class Robot(TorchRobot):
    def __init__(self, maze):
        super().__init__(maze)
        self.gamma = 0.98
        maze.set_reward(reward={"hit_wall": -5.0, "destination": 5.0, "default": -0.5})
        cells = list(np.ndindex(maze.maze_size, maze.maze_size))
        is_open = maze.maze_data.reshape(-1, 4) == 1
        jumps = np.array([-maze.maze_size, 1, maze.maze_size, -1])
        self.cells = torch.tensor(cells).float()
        self.leads_to = torch.tensor(np.arange(len(cells))[:, None] + jumps * is_open)
        self.arrives = self.leads_to == cells.index(maze.destination)
        self.pays = torch.where(torch.tensor(is_open), -0.5, -5.0).masked_fill(self.arrives, 5.0)

    def _build_network(self):
        self.eval_model = Bumps(self.maze.maze_size)
        self.target_model = Bumps(self.maze.maze_size)
        self.optimizer = torch.optim.Adam(
            self.eval_model.parameters(), lr=0.01, betas=(0.5, 0.9), amsgrad=True
        )

    def target_replace_op(self):
        self.target_model.load_state_dict(self.eval_model.state_dict())

    def _choose_action(self, state):
        return self.valid_action[self.eval_model(torch.Tensor(state)).argmax().item()]

    def _learn(self, batch=None):
        best = self.target_model(self.cells).detach().max(dim=1)[0]
        targets = self.pays + self.gamma * best[self.leads_to] * ~self.arrives
        loss = F.mse_loss(self.eval_model(self.cells), targets)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def train_update(self):
        self.step += 1
        if self.step % 4 == 0:
            self._learn()
        if self.step % 32 == 0:
            self.target_replace_op()
        return self.test_update()

    def test_update(self):
        action = self._choose_action(self.sense_state())
        return action, self.maze.move_robot(action)
