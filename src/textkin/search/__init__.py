"""Vectors to top-k candidates."""
