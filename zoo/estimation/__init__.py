"""Fits a chirp's parameters: the search, its refinement, and the choice of a model."""
