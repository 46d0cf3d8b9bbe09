"""Finds and fits chirps that start, stop and change in amplitude."""
