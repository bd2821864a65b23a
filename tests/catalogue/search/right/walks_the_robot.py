"""DFS walks the robot and returns its whole trail; the others move copies of the maze about."""

import copy
import heapq
import itertools

BACK = {"u": "d", "d": "u", "l": "r", "r": "l"}


def my_search(maze):
    trail, way_back, been = [], [], {maze.sense_robot()}
    while maze.sense_robot() != maze.destination:
        for action in maze.can_move_actions(maze.sense_robot()):
            maze.move_robot(action)
            if maze.sense_robot() not in been:
                been.add(maze.sense_robot())
                trail.append(action)
                way_back.append(BACK[action])
                break
            maze.move_robot(BACK[action])
        else:
            if not way_back:
                return None
            trail.append(way_back.pop())
            maze.move_robot(trail[-1])
    return trail


def best_first(maze, guess):
    ticket = itertools.count()
    worlds, done = [(0, next(ticket), maze, [])], set()
    while worlds:
        *_, world, path = heapq.heappop(worlds)
        here = world.sense_robot()
        if here == world.destination:
            return path
        if here not in done:
            done.add(here)
            for action in world.can_move_actions(here):
                twin = copy.deepcopy(world)
                twin.move_robot(action)
                rank = len(path) + guess(*twin.sense_robot())
                heapq.heappush(worlds, (rank, next(ticket), twin, [*path, action]))
    return None


def breadth_first_search(maze):
    return best_first(maze, lambda row, column: 0)


def a_star_search(maze):
    return best_first(maze, lambda row, column: 2 * maze.maze_size - 2 - row - column)
