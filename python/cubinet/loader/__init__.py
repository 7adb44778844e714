"""Finds, verifies and enters built artifacts.

A load from a wheel is on every worker's start-up path. Modules that it does not need, such as
`pathlib`, the store and the HTTP client, are imported by the functions that do.
"""
