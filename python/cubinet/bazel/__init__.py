"""Starts Bazel, with the caches and the budget that the settings ask for."""
