"""The continuous-space phrase model's score: over a hypothesis's phrase pairs, the sum of their vectors' products.

Arrays `W1` and `W2`; files `words.txt` and, if it had one, `table.gz`; the setting `marked`.
"""

import gzip
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textkin.encoders.parts import Part
from textkin.formats.hypotheses import Sentence
from textkin.formats.phrase_table import PhraseTable, read_phrase_table
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import progress
from textkin.search.products import pair_products
from textkin.signals.consensus import split_tokens
from textkin.signals.derivations import Pair, derivations
from textkin.signals.hypotheses import HypothesisSignals
from textkin.signals.named import Group


@dataclass(frozen=True)
class Phrases:
    """The distinct phrases and phrase pairs of some hypotheses."""

    words: sparse.csr_array
    """How often each phrase has each word."""
    sources: np.ndarray
    targets: np.ndarray
    uses: sparse.csr_array
    """How often each hypothesis has each pair."""

    def only(self, rows: np.ndarray) -> "Phrases":
        uses, pairs = used_columns(self.uses[rows])
        phrases, places = np.unique([self.sources[pairs], self.targets[pairs]], return_inverse=True)
        sources, targets = places.reshape(2, -1)
        return Phrases(self.words[phrases], sources, targets, uses)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        return self.uses @ pair_products(vectors, self.sources, vectors, self.targets).astype(np.float64)


def used_columns(rows: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """The rows without their empty columns, and the columns that are left."""
    used = np.bincount(rows.indices, minlength=rows.shape[1]) > 0
    places = (np.cumsum(used) - 1)[rows.indices]
    return sparse.csr_array((rows.data, places, rows.indptr), (rows.shape[0], used.sum())), np.flatnonzero(
        used
    )


def layers(words: sparse.csr_array, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each phrase's hidden units, and its vector."""
    hidden = np.tanh(words @ first)
    return hidden, np.tanh(hidden @ second)


def phrase_words(text: str) -> list[str]:
    return split_tokens(text.casefold())


def count_words(texts: Iterable[str], vocabulary: Mapping[str, int]) -> sparse.csr_array:
    return _tally(
        ([vocabulary[w] for w in phrase_words(text) if w in vocabulary] for text in texts), vocabulary
    )


def _tally(rows: Iterable[list[int]], columns: Mapping) -> sparse.csr_array:
    flat: list[int] = []
    bounds = [0]
    for row in rows:
        flat += row
        bounds.append(len(flat))
    parts = (np.ones(len(flat), np.float32), np.array(flat, np.int64), bounds)
    counts = sparse.csr_array(parts, (len(bounds) - 1, len(columns)))
    counts.sum_duplicates()
    return counts


def read_phrases(
    sentences: Sequence[Sentence], table: PhraseTable | None, vocabulary: Mapping[str, int]
) -> tuple[Phrases, int]:
    """Also how many hypotheses could be split into phrases. Any other is one phrase, and its source another."""
    pairs: dict[Pair, int] = {}
    rows, split = [], 0
    with progress("Finding phrases", len(sentences), "sentences") as advance:
        for sentence in sentences:
            for each, found in zip(sentence.hypotheses, derivations(sentence, table), strict=True):
                split += found is not None
                rows.append(
                    [pairs.setdefault(p, len(pairs)) for p in found or [(sentence.source or "", each.text)]]
                )
            advance(1)
    phrases: dict[str, int] = {}
    sides = np.array([[phrases.setdefault(side, len(phrases)) for side in pair] for pair in pairs])
    return Phrases(count_words(phrases, vocabulary), sides[:, 0], sides[:, 1], _tally(rows, pairs)), split


def of_hypotheses(part: Part, signals: HypothesisSignals) -> Group:
    def table() -> PhraseTable | None:
        packed = part.files.get("table.gz")
        return (
            read_phrase_table(gzip.decompress(packed).decode().split("\n"), "The model's table")
            if packed
            else None
        )

    vocabulary = part.once(
        "words", lambda: {w: at for at, w in enumerate(part.files["words.txt"].decode().split())}
    )
    phrases, _ = read_phrases(signals.sentences, part.once("table", table), vocabulary)
    return {"score": phrases.scores(layers(phrases.words, part.arrays["W1"], part.arrays["W2"])[1])}


def bound(part: Part, sample: Sequence[Sentence], inputs: Sequence[str]) -> Part:
    marked = any(each.alignment for sentence in sample for each in sentence.hypotheses)
    if "table.gz" not in part.files and marked != part.settings["marked"]:
        raise TextkinError(
            f"The model learned from lists {'without' if marked else 'with'} phrase marks or alignments, "
            f"and these have {'them' if marked else 'none'}. Train it on lists like these."
        )
    return part
