"""Describes the compiles to clangd, as `compile_commands.json`."""
