"""Compiles the variants that no wheel holds, with ninja and the steps that Bazel runs.

`resolve`, `results` and `tools` serve a variant that was compiled before. They start
no process, and import the rest only for a compile.
"""
