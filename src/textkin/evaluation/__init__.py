"""Metrics and the report: arrays in, figures out."""
