"""The two ways in: evaluate scored pairs, or ranked candidates."""

from textkin.evaluation.matches import evaluate_matches
from textkin.evaluation.pairs import evaluate_pairs
from textkin.evaluation.result import Evaluation

__all__ = ["Evaluation", "evaluate_matches", "evaluate_pairs"]
