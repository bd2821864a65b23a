from environments.baselines.min_dqn_robot import MinDQNRobot as MinDQNRobot
