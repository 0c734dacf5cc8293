"""Matrix products against sacrebleu, a pair at a time."""

import random

import numpy as np
import pytest
from sacrebleu import BLEU, CHRF

from textkin.signals import consensus, overlap

ODD = [
    "",
    " ",
    "a",
    "ab",
    "aaaaaaaaaaaa",
    "a a a a a a",
    "光合作用 🙂🙂",
    "x\0y",
    "the cat the cat the",
    "\ud83d",
]


def sentences(count, letters="abc ", seed=0):
    chance = random.Random(seed)
    return ["".join(chance.choices(letters, k=chance.randint(1, 40))) for _ in range(count)]


def slow(metric, texts):
    return np.array([[metric.sentence_score(own, [other]).score for other in texts] for own in texts])


@pytest.mark.parametrize("cells", [2**20, 100])
def test_pairwise_chrf_is_sacrebleus(monkeypatch, cells):
    monkeypatch.setattr(overlap, "_BLOCK_CELLS", cells)
    texts = ODD + sentences(10)
    np.testing.assert_allclose(consensus.pairwise_chrf(texts), slow(CHRF(), texts), atol=1e-9)


def test_an_alphabet_too_large_for_one_key_gives_the_same_chrf():
    long = "".join(map(chr, range(0x4E00, 0x4E00 + 2500)))
    texts = [long, long[1000:] + long[:900], long[::2]]
    np.testing.assert_allclose(consensus.pairwise_chrf(texts), slow(CHRF(), texts), atol=1e-9)


def test_bleu_consensus_is_the_weighted_mean_of_sacrebleus_sentence_scores():
    texts = ODD + sentences(10, "ab  ")
    votes = np.random.default_rng(0).random((len(texts), 2))
    found = consensus.consensus("bleu", overlap.words([text.split() for text in texts]), votes)
    wanted = slow(BLEU(tokenize="none", effective_order=True), texts) @ (votes / votes.sum(axis=0))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_a_very_long_list_is_judged_by_a_sample_that_keeps_the_weight_of_repeats(monkeypatch):
    symbols, votes = overlap.characters(sorted(sentences(300))), np.ones((300, 1))
    votes[7] = 100
    exact = consensus.consensus("chrf", symbols, votes)
    monkeypatch.setattr(consensus, "MOST_VOTERS", 128)
    monkeypatch.setattr(consensus, "_SAMPLE", 128)
    sampled = consensus.consensus("chrf", symbols, votes)
    assert sampled.argmax() == exact.argmax() == 7
    assert 0 < np.abs(sampled - exact).mean() < 1


def test_tokens_keep_marks_with_their_letters_and_part_unspaced_scripts():
    assert consensus.split_tokens("हिन्दी, ok. 你好") == ["हिन्दी", ",", "ok", ".", "你", "好"]
