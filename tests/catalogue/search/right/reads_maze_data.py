"""numpy throughout: the walls come from maze_data, and the moves go back as numpy strings."""

import numpy as np

NAMES = np.array(["u", "r", "d", "l"])
JUMPS = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])


def solve(maze, priority):
    """`priority` ranks all the cells at once, from their costs and when they were reached."""
    walls = maze.maze_data
    cost, reached = np.full(walls.shape[:2], np.inf), np.zeros(walls.shape[:2])
    entered_by, is_open = np.full(cost.shape, -1), np.zeros(cost.shape, bool)
    cost[maze.robot["loc"]], is_open[maze.robot["loc"]] = 0, True
    while is_open.any():
        ranks = np.where(is_open, priority(cost, reached), np.inf)
        cell = np.unravel_index(ranks.argmin(), cost.shape)
        if cell == maze.destination:
            moves = []
            while entered_by[cell] >= 0:
                moves.insert(0, entered_by[cell])
                cell = tuple(cell - JUMPS[moves[0]])
            return NAMES[np.array(moves, int)]
        is_open[cell] = False
        for side in np.flatnonzero(walls[cell]):
            child = tuple(cell + JUMPS[side])
            if cost[cell] + 1 < cost[child]:
                cost[child], entered_by[child], is_open[child] = cost[cell] + 1, side, True
                reached[child] = reached.max() + 1
    return None


def my_search(maze):
    return solve(maze, lambda cost, reached: -reached)


def breadth_first_search(maze):
    return solve(maze, lambda cost, reached: reached)


def a_star_search(maze):
    rows, columns = np.indices(maze.maze_data.shape[:2])
    to_go = np.maximum(abs(rows - maze.destination[0]), abs(columns - maze.destination[1]))
    return solve(maze, lambda cost, reached: cost + to_go)
