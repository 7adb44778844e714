"""The compile driver. Bazel and the JIT run the same steps: `python -m cubinet.compile.steps.X`."""
