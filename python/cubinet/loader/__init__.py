"""Finds, verifies and enters built artifacts.

Every process that loads a kernel runs this code as it starts. What is slow to import (`ctypes`,
`pathlib`, the store, the HTTP client) is therefore imported by the functions that need it.
"""
