from environments.baselines.q_network import QNetwork as QNetwork
