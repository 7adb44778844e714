"""Finds, verifies and enters built artifacts.

This is on every worker's start-up path. What is slow to import (`ctypes`, `pathlib`, the store,
the HTTP client) is therefore imported by the functions that need it.
"""
