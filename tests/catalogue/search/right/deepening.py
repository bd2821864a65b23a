"""Iterative deepening, a BFS that starts from the exit, and A* with f raised a round at a time."""

from collections import deque


def around(maze, cell):
    for action, (down, right) in maze.move_map.items():
        if not maze.is_hit_wall(cell, action):
            yield action, (cell[0] + down, cell[1] + right)


def within(maze, bound, guess):
    """A path whose g + h never passes the bound."""
    stack, least = [(maze.sense_robot(), [])], {}
    while stack:
        cell, path = stack.pop()
        if len(path) + guess(cell) <= bound and len(path) < least.get(cell, bound + 1):
            if cell == maze.destination:
                return path
            least[cell] = len(path)
            stack += [(child, [*path, action]) for action, child in around(maze, cell)]
    return None


def deepen(maze, guess):
    paths = (within(maze, bound, guess) for bound in range(maze.maze_size**2))
    return next((path for path in paths if path is not None), None)


def my_search(maze):
    return deepen(maze, lambda cell: 0)


def breadth_first_search(maze):
    distance, queue = {maze.destination: 0}, deque([maze.destination])
    while queue:
        cell = queue.popleft()
        for _, child in around(maze, cell):
            if child not in distance:
                distance[child] = distance[cell] + 1
                queue.append(child)
    cell, path = maze.sense_robot(), []
    while distance[cell]:
        action, cell = min(around(maze, cell), key=lambda pair: distance[pair[1]])
        path.append(action)
    return path


def a_star_search(maze):
    return deepen(maze, lambda cell: sum(maze.destination) - sum(cell))
