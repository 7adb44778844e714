"""What the build steps of every vendor share: their runner, the sandbox, the scan and the link."""

# The files that the compile steps run or read, as globs below the package. Bazel's keys and the
# JIT's records cover these, so that a change to the loader invalidates nobody's cache.
FILES = [
    *("bindings/**/*.py", "bindings/*/*.cc", "build/**/*.py", "core/*.py", "graph/*.py"),
    *("vendors/*/compile/**/*.py", "vendors/*/graph/*.py"),
]
