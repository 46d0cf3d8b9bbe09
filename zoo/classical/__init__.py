"""Filters and estimators without a network: the baselines."""
