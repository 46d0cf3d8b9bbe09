"""Text tables. They are written back by swapping cells in place, so that every other byte survives."""
