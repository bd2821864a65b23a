from environments import Gridworld as Gridworld
