"""Runs nvcc's tools. Every file here is part of the cache key of every CUDA action."""
