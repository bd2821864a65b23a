"""Turns the maze into an adjacency list first, and keeps its state in globals that it resets."""

from collections import deque
from itertools import pairwise

graph = {}
previous = {}


def read(maze):
    graph.clear()
    previous.clear()
    previous[maze.start_point] = None
    for row in range(maze.maze_size):
        for column in range(maze.maze_size):
            steps = [maze.move_map[a] for a in maze.can_move_actions((row, column))]
            graph[row, column] = [(row + down, column + right) for down, right in steps]


def moves(maze):
    if maze.destination not in previous:
        return None
    cells = deque([maze.destination])
    while previous[cells[0]]:
        cells.appendleft(previous[cells[0]])
    names = {step: name for name, step in maze.move_map.items()}
    return deque(names[b[0] - a[0], b[1] - a[1]] for a, b in pairwise(cells))


def my_search(maze):
    def descend(cell):
        for other in graph[cell]:
            if other not in previous:
                previous[other] = cell
                descend(other)

    read(maze)
    descend(maze.start_point)
    return moves(maze)


def breadth_first_search(maze):
    read(maze)
    queue = [maze.start_point]
    for cell in queue:
        for other in graph[cell]:
            if other not in previous:
                previous[other] = cell
                queue.append(other)
    return moves(maze)


def a_star_search(maze):
    read(maze)
    g = dict.fromkeys(graph, float("inf")) | {maze.start_point: 0}
    unsettled, (last_row, last_column) = set(graph), maze.destination
    while maze.destination in unsettled:
        cell = min(unsettled, key=lambda c: g[c] + last_row - c[0] + last_column - c[1])
        unsettled.remove(cell)
        for other in graph[cell]:
            if g[cell] + 1 < g[other]:
                g[other], previous[other] = g[cell] + 1, cell
    return moves(maze)
