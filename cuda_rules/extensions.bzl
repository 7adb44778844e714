"""cubinet's module extensions."""

load("//cuda_rules/private/repositories:artifacts.bzl", _artifacts = "artifacts")
load("//cuda_rules/private/repositories:packages.bzl", _packages = "packages")
load("//cuda_rules/private/repositories:toolchains.bzl", _toolchains = "toolchains")

artifacts = _artifacts
packages = _packages
toolchains = _toolchains
