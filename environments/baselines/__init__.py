"""The course's ready-made learners, one a module: `q_robot`, `min_dqn_robot` and `q_network`.

Import each from its own module, so that a program with only a table never waits for torch.
"""
