from environments.baselines.q_robot import QRobot as QRobot
