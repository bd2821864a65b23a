"""Probes run a student's code and write down what it did. They decide nothing."""
