"""Packs wheels. It runs in actions, with the locked `wheel`, `packaging` and `setuptools`."""
