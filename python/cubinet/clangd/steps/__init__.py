"""One module for each program that the `compile_commands` rule runs."""
