"""Fills the memory with the full view, and leaves the rest to the baseline's own methods."""

from torch_py.MinDQNRobot import MinDQNRobot


class Robot(MinDQNRobot):
    def __init__(self, maze):
        super().__init__(maze)
        maze.reward = {"hit_wall": 15.0, "destination": -200.0, "default": 1.0}
        self.memory.build_full_view(maze)
        self.batch_size, self.EveryUpdate = len(self.memory), 4
