"""`cubinet wrap`: runs a library's own build, and does its compiles as cached Bazel actions."""
