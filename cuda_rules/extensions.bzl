"""cubinet's module extensions."""

load("//cuda_rules/private/repositories:artifacts.bzl", _artifacts = "artifacts")
load("//cuda_rules/private/repositories:packages.bzl", _packages = "packages")

artifacts = _artifacts
packages = _packages
