"""Installs locked parts (Bazel, CUDA, gcc, headers) once per user, with only Python and pip."""
