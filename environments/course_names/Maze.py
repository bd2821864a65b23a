from environments import Maze as Maze
