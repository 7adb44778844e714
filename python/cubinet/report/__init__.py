"""Records builds, and reports on them. Recording runs on a bare Python, as `tools/bazel` does."""
