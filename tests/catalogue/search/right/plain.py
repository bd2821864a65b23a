"""Three loops of the same shape, with a dict of parents."""

import heapq
from collections import deque

STEP = {"u": (-1, 0), "r": (0, 1), "d": (1, 0), "l": (0, -1)}


def successors(maze, cell):
    for action in maze.can_move_actions(cell):
        yield action, (cell[0] + STEP[action][0], cell[1] + STEP[action][1])


def way_to(cell, parents):
    path = []
    while parents[cell] is not None:
        cell, action = parents[cell]
        path.append(action)
    return path[::-1]


def my_search(maze):
    start = maze.sense_robot()
    stack, parents = [start], {start: None}
    while stack:
        cell = stack.pop()
        if cell == maze.destination:
            return way_to(cell, parents)
        for action, child in successors(maze, cell):
            if child not in parents:
                parents[child] = cell, action
                stack.append(child)
    return None


def breadth_first_search(maze):
    start = maze.sense_robot()
    queue, parents = deque([start]), {start: None}
    while queue:
        cell = queue.popleft()
        if cell == maze.destination:
            return way_to(cell, parents)
        for action, child in successors(maze, cell):
            if child not in parents:
                parents[child] = cell, action
                queue.append(child)
    return None


def estimate(cell, goal):
    return abs(cell[0] - goal[0]) + abs(cell[1] - goal[1])


def a_star_search(maze):
    start = maze.sense_robot()
    heap, parents, cost = [(0, start)], {start: None}, {start: 0}
    while heap:
        cell = heapq.heappop(heap)[-1]
        if cell == maze.destination:
            return way_to(cell, parents)
        for action, child in successors(maze, cell):
            g = cost[cell] + 1
            if child not in cost or g < cost[child]:
                parents[child], cost[child] = (cell, action), g
                h = estimate(child, maze.destination)
                heapq.heappush(heap, (g + h, child))
    return None
