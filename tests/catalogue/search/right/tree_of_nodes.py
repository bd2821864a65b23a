"""Node objects with parents, neighbours in a random order, and the open and closed lists."""

import random


class Node:
    def __init__(self, loc, parent=None, action=None):
        self.loc, self.parent, self.action = loc, parent, action
        self.g = parent.g + 1 if parent else 0

    def __eq__(self, other):
        return self.loc == other.loc

    def children(self, maze):
        actions = maze.can_move_actions(self.loc)
        random.shuffle(actions)
        for action in actions:
            move = maze.move_map[action]
            yield Node((self.loc[0] + move[0], self.loc[1] + move[1]), self, action)

    def path(self):
        node, actions = self, []
        while node.parent is not None:
            actions.insert(0, node.action)
            node = node.parent
        return actions


def graph_search(maze, score):
    open_list, closed_list = [Node(maze.sense_robot())], []
    while open_list:
        node = min(open_list, key=score)
        open_list.remove(node)
        closed_list.append(node)
        if node.loc == maze.destination:
            return node.path()
        for child in node.children(maze):
            if child in open_list and open_list[open_list.index(child)].g > child.g:
                open_list.remove(child)
            if child not in closed_list and child not in open_list:
                open_list.append(child)
    return None


def my_search(maze):
    return graph_search(maze, lambda node: -node.g)


def breadth_first_search(maze):
    return graph_search(maze, lambda node: node.g)


def a_star_search(maze):
    def score(node):
        h = abs(maze.destination[0] - node.loc[0]) + abs(maze.destination[1] - node.loc[1])
        return node.g + h, h

    return graph_search(maze, score)
