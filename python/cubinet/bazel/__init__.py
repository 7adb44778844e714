"""Starts Bazel."""
