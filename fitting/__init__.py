"""Fits the built-in heads. Run `python -m fitting --data DIR`."""
