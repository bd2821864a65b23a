from environments import Runner as Runner
