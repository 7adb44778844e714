"""Which actions a target needs, and with which sources, macros and gencodes.

The JIT imports these modules. Bazel loads the same text, which `cubinet.bazel.starlark` turns into
Starlark. They are therefore *portable*: they keep to what both languages have.
"""
