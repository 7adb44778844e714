"""Lets the packages of bazel_tools that name sh_binary load."""

def sh_binary(name, srcs = [], visibility = None, **_ignored):
    native.filegroup(name = name, srcs = srcs, visibility = visibility)
