"""The commonest answer: own costs, the full view, and a `while True` in `__init__`."""

import numpy as np
import torch
from torch_py.MinDQNRobot import MinDQNRobot as TorchRobot


class Robot(TorchRobot):
    def __init__(self, maze):
        super(Robot, self).__init__(maze)  # noqa: UP008 (the course's habit)
        maze.set_reward(
            reward={"hit_wall": 10.0, "destination": -4.0 * maze.maze_size**2, "default": 1.0}
        )
        self.epsilon = 0
        self.memory.build_full_view(maze=maze)
        while not self.gets_out():
            self._learn(batch=len(self.memory))

    def gets_out(self):
        self.reset()
        costs = (self.test_update()[1] for _ in range(self.maze.maze_size**2 - 1))
        return self.maze.reward["destination"] in costs

    def train_update(self):
        action = self._choose_action(self.sense_state())
        return action, self.maze.move_robot(action)

    def test_update(self):
        state = torch.from_numpy(np.array(self.sense_state(), dtype=np.int16)).float()
        self.eval_model.eval()
        with torch.no_grad():
            q_value = self.eval_model(state.to(self.device)).cpu().data.numpy()
        action = self.valid_action[np.argmin(q_value).item()]
        return action, self.maze.move_robot(action)
