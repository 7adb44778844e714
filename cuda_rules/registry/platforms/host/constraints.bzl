"""The one host for which cubinet has locked tools."""

HOST_CONSTRAINTS = ["@platforms//cpu:x86_64", "@platforms//os:linux"]
