"""Judges read what the probes wrote down. Each returns a Verdict, or raises a Failure."""
