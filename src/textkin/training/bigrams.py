"""Learns word vectors from how often two words share a sentence, a paragraph and a document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textkin.encoders.lexical import with_values
from textkin.encoders.parts import Part
from textkin.encoders.vectors import unit
from textkin.runtime.threads import blocks, spread
from textkin.search.runs import place_in_run
from textkin.signals.stored.bigram import presence
from textkin.text.corpus import Corpus
from textkin.text.fingerprints import fingerprints
from textkin.text.words import split_words

_MOST_WORDS = 20_000
# Longer paragraphs and documents are counted in runs of this many sentences: the cost grows with their square.
_PARAGRAPH, _DOCUMENT = 6, 24
# Each word keeps this many of its companions, those that it meets most beyond chance.
_COMPANIONS = 300
_BLOCK_WORDS = 256
# The tree is grown over the commonest words, and each of the others joins its nearest's clusters.
_CLUSTERED = 2000
_CLUSTER_SIZES = (4, 16)


@dataclass(frozen=True)
class Bigrams:
    """A corpus's words, the commonest first, and how often each meets each."""

    words: list[str]
    seen: np.ndarray
    """How many sentences hold each word."""
    counts: sparse.csr_array
    totals: np.ndarray
    """Each word's count with all the others, kept or not."""

    @property
    def noise(self) -> np.ndarray:
        """Each word's chance as a companion by luck, flattened as in word2vec so that rare ones do not stand out."""
        return self.totals**0.75 / np.sum(self.totals**0.75)


Learner = Callable[[Bigrams, int], np.ndarray]


def _merged(held: sparse.csr_array, groups: np.ndarray, most: int) -> sparse.csr_array:
    """The words of each group of sentences."""
    runs = np.cumsum(place_in_run(groups) % most == 0) - 1
    return (sparse.csr_array((np.ones(len(runs), np.float32), (runs, np.arange(len(runs))))) @ held).sign()


def count_bigrams(corpus: Corpus, weights: Sequence[float], least: int) -> Bigrams:
    """`weights` is what sharing a sentence, a paragraph and a document each counts."""
    words = split_words(corpus.sentences)
    held = presence(words)
    seen = held.sum(axis=0)
    kept = np.argsort(-seen, kind="stable")[: min(np.count_nonzero(seen >= least), _MOST_WORDS)]
    held = held[:, kept]
    levels = held, _merged(held, corpus.paragraphs, _PARAGRAPH), _merged(held, corpus.documents, _DOCUMENT)
    units = sparse.vstack(levels, format="csr")
    worth = np.repeat(np.array(weights, np.float32), [level.shape[0] for level in levels])
    holders = sparse.csr_array(units.T.multiply(worth))
    totals = holders @ units.sum(axis=1) + 1e-6

    def companions(part: slice) -> sparse.csr_array:
        counts = (holders[part] @ units).toarray()
        if len(kept) > _COMPANIONS:
            others = np.argpartition(-counts / totals**0.75, _COMPANIONS, axis=1)[:, _COMPANIONS:]
            np.put_along_axis(counts, others, 0, axis=1)
        return sparse.csr_array(counts)

    counts = sparse.vstack(
        list(spread(companions, blocks(len(kept), _BLOCK_WORDS) or [slice(0)])), format="csr"
    )
    return Bigrams([words.vocabulary[at] for at in kept], seen[kept], counts, totals)


def factorised(bigrams: Bigrams, width: int) -> np.ndarray:
    """What training with one negative sample for each positive tends to: factors of the pairs' mutual information."""
    counts = bigrams.counts
    expected = np.repeat(bigrams.totals, np.diff(counts.indptr)) * bigrams.noise[counts.indices]
    information = with_values(counts, np.log(np.maximum(counts.data / expected, 1)).astype(np.float32))
    basis = np.random.default_rng(0).standard_normal((counts.shape[0], width + 16), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(information @ (information.T @ basis))[0]
    reduced = information.T @ basis
    squares, axes = np.linalg.eigh(reduced.T @ reduced)
    return (basis @ axes * np.maximum(squares, 0) ** 0.25)[:, -width:]


def refined(vectors: np.ndarray, seen: np.ndarray, pull: float) -> np.ndarray:
    """Draw each word toward its clusters in Ward's tree. Those weigh as much as `pull` sentences of its own."""
    from scipy.cluster import hierarchy

    common = vectors[:_CLUSTERED]
    if not pull or len(common) < 2:
        return vectors
    tree = hierarchy.ward(common)
    nearest = np.concatenate(
        [np.argmax(vectors[part] @ common.T, axis=1) for part in blocks(len(vectors), 2048)]
    )
    found = vectors * seen[:, None]
    for size in _CLUSTER_SIZES:
        clusters = hierarchy.fcluster(tree, len(common) // size + 1, "maxclust")[nearest]
        centres = np.zeros((clusters.max() + 1, vectors.shape[1]), np.float32)
        np.add.at(centres, clusters, vectors)
        found += unit(centres)[clusters] * (pull / len(_CLUSTER_SIZES))
    return unit(found)


def bigram_part(
    corpus: Corpus,
    learn: Learner = factorised,
    width: int = 128,
    weights: Sequence[float] = (1, 0.3, 0.1),
    least: int = 3,
    pull: float = 2,
) -> Part:
    """A word has a vector if `least` sentences hold it."""
    bigrams = count_bigrams(corpus, weights, least)
    vectors = np.zeros((0, width), np.float32)
    if bigrams.words:
        vectors = refined(unit(learn(bigrams, width)), bigrams.seen, pull)
        rarity = np.log((len(corpus) + 1) / bigrams.seen)
        # What every sentence shares would make any two look alike.
        vectors -= np.average(vectors, axis=0, weights=rarity * bigrams.seen)
        vectors *= (rarity / rarity.max())[:, None]
    words = fingerprints(bigrams.words)
    order = np.argsort(words)
    return Part("bigram", arrays={"words": words[order], "vectors": vectors[order].astype(np.float16)})
