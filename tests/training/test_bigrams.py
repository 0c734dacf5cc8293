from itertools import product

import numpy as np

from textkin.encoders.vectors import unit
from textkin.text.corpus import split_corpus
from textkin.training.bigrams import count_bigrams, factorised, refined


def test_counts_weigh_the_sentences_paragraphs_and_documents_that_two_words_share():
    documents = ["a b\nb c\n\nd a", "a b c\n\ne"]
    found = count_bigrams(split_corpus(documents), (1, 0.25, 0.125), 1)
    for (row, first), (column, second) in product(enumerate(found.words), repeat=2):
        levels = ([part for each in documents for part in each.split(end)] for end in ("\n", "\n\n", "none"))
        shared = [sum(first in part and second in part for part in level) for level in levels]
        assert found.counts[row, column] == np.dot(shared, (1, 0.25, 0.125))


def test_words_that_share_only_paragraphs_are_alike_only_if_paragraphs_count():
    chance = np.random.default_rng(0)
    topics = [[f"{topic}{letter}" for letter in "abcdef"] for topic in "xyz"]
    lines = ([f"{word} {'!' * row}" for word in chance.choice(topics[row % 3], 3)] for row in range(90))
    corpus, gaps = split_corpus(["\n\n".join(map("\n".join, lines))]), []
    for weights in ((1, 1, 0), (1, 0, 0)):
        found = count_bigrams(corpus, weights, 1)
        vectors = dict(zip(found.words, unit(factorised(found, 18)), strict=True))
        gaps.append(vectors["xa"] @ vectors["xb"] - vectors["xa"] @ vectors["yb"])
    assert gaps[0] > 0.3 > 0.05 > abs(gaps[1])


def test_clusters_draw_rare_words_in_and_leave_common_ones():
    chance = np.random.default_rng(0)
    centres = np.repeat(unit(chance.normal(size=(6, 32))), 16, axis=0)
    vectors, seen = unit(centres + chance.normal(0, 0.1, centres.shape)), np.tile([500, 2], 48)
    gains = np.sum((refined(vectors, seen, 2) - vectors) * centres, axis=1)
    assert gains[seen == 2].mean() > 0.03
    assert np.abs(gains[seen == 500]).max() < 0.005
