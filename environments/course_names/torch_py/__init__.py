"""The name under which the course keeps its PyTorch classes."""
