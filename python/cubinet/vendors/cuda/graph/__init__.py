"""CUDA's gencodes and its pipeline, in portable Python: see `cubinet.graph`."""
