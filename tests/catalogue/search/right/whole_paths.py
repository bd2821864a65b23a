"""Slow and plain: lists for everything, a whole path in each entry, and a sort at every step."""

MOVES = [("d", 1, 0), ("r", 0, 1), ("u", -1, 0), ("l", 0, -1)]


def search(maze, take):
    fringe = [(list(maze.sense_robot()), [])]
    visited = []
    while len(fringe) > 0:
        position, path = take(fringe)
        print("expanding", position)
        if tuple(position) == maze.destination:
            return path
        if position in visited:
            continue
        visited.append(position)
        for action, down, right in MOVES:
            following = [position[0] + down, position[1] + right]
            if not maze.is_hit_wall(position, action) and following not in visited:
                fringe.append((following, path + [action]))
    return None


def my_search(maze):
    return search(maze, lambda fringe: fringe.pop())


def breadth_first_search(maze):
    return search(maze, lambda fringe: fringe.pop(0))


def a_star_search(maze):
    def cheapest(fringe):
        fringe.sort(key=lambda entry: len(entry[1]) + sum(maze.destination) - sum(entry[0]))
        return fringe.pop(0)

    return search(maze, cheapest)
