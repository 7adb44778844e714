"""cubinet's module extensions."""

load("//cuda_rules/private/repositories:packages.bzl", _packages = "packages")

packages = _packages
