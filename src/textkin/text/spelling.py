"""Corrects unknown words to the likeliest known word that is one slip away."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from textkin.runtime.threads import blocks

# A shorter word is one slip from too many others.
_SHORTEST = 5
_BLOCK_WORDS = 1024


def corrections(unknown: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """`known` has the likeliest first. A slip adds, drops or changes a letter, or swaps two, but spares the first."""
    asked, offered = defaultdict(list), defaultdict(list)
    for word in unknown:
        if len(word) >= _SHORTEST and not any(map(str.isdigit, word)):
            asked[word[0], len(word)].append(word)
    for word in known if asked else ():
        for length in range(len(word) - 1, len(word) + 2):
            offered[word[0], length].append(word)
    found: dict[str, str] = {}
    for key in asked.keys() & offered.keys():
        for part in blocks(len(asked[key]), _BLOCK_WORDS):
            words = asked[key][part]
            slips = process.cdist(words, offered[key], scorer=OSA.distance, score_cutoff=1)
            nearest = zip(words, slips.argmin(axis=1), slips.min(axis=1), strict=True)
            found |= {word: offered[key][at] for word, at, least in nearest if least <= 1}
    return found
