"""Errors, keys and file formats. Depends on nothing but the standard library."""
