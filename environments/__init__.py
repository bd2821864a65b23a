"""The worlds that students work in, and the tools that come with them.

Each name is imported on first use, so that a search never waits for torch or matplotlib.
"""

lazy from environments.batch import Batch
lazy from environments.gridworld import Gridworld, GridworldBatch, test_model, win_rate
lazy from environments.maze import Maze
lazy from environments.replay import ReplayDataSet
lazy from environments.robot import BaseRobot
lazy from environments.runner import Runner

__all__ = [
    "BaseRobot",
    "Batch",
    "Gridworld",
    "GridworldBatch",
    "Maze",
    "ReplayDataSet",
    "Runner",
    "test_model",
    "win_rate",
]
