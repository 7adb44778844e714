"""Hermetic, cached CUDA kernel builds, and the loader for what they produce."""
