"""Heads, built-in models and the model folder."""
