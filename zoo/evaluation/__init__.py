"""Scores a preset on a user's own recordings."""
