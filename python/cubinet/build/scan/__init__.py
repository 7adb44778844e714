"""Finds the declared files that a source may reach, so that no other is in its compiles' keys."""
