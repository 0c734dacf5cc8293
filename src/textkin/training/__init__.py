"""Learning from labels: splits and fitting."""
