"""The basic comparisons of two sequences, whether of characters, words or tags.

A signal that ends in `_first` or `_second` belongs to one text, and the two change places when a pair is swapped.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from rapidfuzz import distance, process

from textkin.signals.named import Group
from textkin.signals.pairs import Pairs
from textkin.text.steps import Tokens

# Edit distances cost with the square of a sequence's length.
LONGEST = 300
_ORDER: dict[str, Callable[..., Any]] = {
    "edits": distance.Levenshtein.normalized_similarity,
    "subsequence": distance.LCSseq.normalized_similarity,
    "prefix": distance.Prefix.similarity,
    "suffix": distance.Postfix.similarity,
}


def swapped(name: str) -> str:
    """The signal that stands in this one's place when a pair is swapped."""
    stem, _, end = name.rpartition("_")
    return {"first": f"{stem}_second", "second": f"{stem}_first"}.get(end, name)


def sided(name: str, pairs: Pairs, values: np.ndarray) -> Group:
    """A value that each text has, and the gap between the two."""
    first, second = values[pairs.left], values[pairs.right]
    return {f"{name}_first": first, f"{name}_second": second, f"{name}_difference": np.abs(first - second)}


def lengths(name: str, pairs: Pairs, values: np.ndarray) -> Group:
    fewer, more = pairs.ends(values)
    ratio = (fewer + 1) / (more + 1)
    return sided(name, pairs, values) | {
        f"{name}_ratio": ratio,
        f"{name}_log_ratio": np.log(ratio),
        f"{name}_log_difference": np.log1p(more - fewer),
    }


def shared(pairs: Pairs, tokens: Tokens, weights: Mapping[str, np.ndarray | None]) -> Group:
    """How much of their tokens the texts have in common, under each weighting of the vocabulary."""
    sides = tokens.counts[pairs.left], tokens.counts[pairs.right]
    common = sides[0].minimum(sides[1])
    found: Group = {}
    for name, weight in weights.items():
        first, second, both = (
            each.sum(axis=1) if weight is None else each @ weight for each in (*sides, common)
        )
        found |= {
            f"{name}_shared": both,
            f"{name}_only_first": first - both,
            f"{name}_only_second": second - both,
            f"{name}_jaccard": both / (first + second - both + 1e-3),
            f"{name}_contained": both / (np.minimum(first, second) + 1e-3),
        }
    return found


def likeness(
    name: str, pairs: Pairs, sequences: Sequence[Any], scorers: Mapping[str, Callable[..., Any]]
) -> Group:
    left, right = ([sequences[at][:LONGEST] for at in side.tolist()] for side in (pairs.left, pairs.right))
    return {
        f"{name}_{kind}": process.cpdist(left, right, scorer=scorer, dtype=np.float32)
        for kind, scorer in scorers.items()
    }


def order(name: str, pairs: Pairs, tokens: Tokens) -> Group:
    """How alike the texts are as sequences of tokens."""

    def listed() -> list[list[int]]:
        ids = tokens.ids.tolist()
        return [ids[start:end] for start, end in pairwise(tokens.bounds.tolist())]

    return likeness(name, pairs, pairs.texts.once(("sequences", name), listed), _ORDER)
