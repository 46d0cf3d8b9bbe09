"""Simulated signals and noise, in NumPy alone."""
