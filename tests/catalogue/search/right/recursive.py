"""Recursive DFS that undoes its moves, BFS a layer at a time, and A* by straight-line distance."""

import math
from queue import PriorityQueue


def after(maze, cell, action):
    return tuple(a + b for a, b in zip(cell, maze.move_map[action], strict=True))


def visit(maze, cell, path, seen):
    if cell == maze.destination:
        return True
    seen.add(cell)
    for action in maze.can_move_actions(cell):
        if after(maze, cell, action) not in seen:
            path.append(action)
            if visit(maze, after(maze, cell, action), path, seen):
                return True
            path.pop()
    return False


def my_search(maze):
    path = []
    return path if visit(maze, maze.sense_robot(), path, set()) else None


def breadth_first_search(maze):
    layer, seen = {maze.sense_robot(): ""}, set()
    while layer and maze.destination not in layer:
        seen.update(layer)
        layer = {
            after(maze, cell, action): path + action
            for cell, path in layer.items()
            for action in maze.can_move_actions(cell)
            if after(maze, cell, action) not in seen
        }
    return layer.get(maze.destination)


def a_star_search(maze):
    frontier, closed = PriorityQueue(), set()
    frontier.put((0, maze.sense_robot(), ()))
    while not frontier.empty():
        _, cell, path = frontier.get()
        if cell == maze.destination:
            return path
        if cell not in closed:
            closed.add(cell)
            for action in maze.can_move_actions(cell):
                child = after(maze, cell, action)
                f = len(path) + 1 + math.dist(child, maze.destination)
                frontier.put((f, child, (*path, action)))
    return None
