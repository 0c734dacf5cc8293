"""The published systems, each declared from the parts of the packages above."""
