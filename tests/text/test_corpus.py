import numpy as np
import pytest

from textkin.text.corpus import split_corpus, with_deletions


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Bello opened the clinic in May.", 'She said "it is 2.5 km from here!"', "Good."],
        ["यह पहला वाक्य है और काफ़ी लंबा है।", "यह दूसरा वाक्य है।"],
        ["ይህ የመጀመሪያው ረጅም ዓረፍተ ነገር ነው።", "ይህ ሁለተኛው ነው።"],
    ],
)
def test_a_line_is_cut_into_its_sentences(sentences):
    assert split_corpus([" ".join(sentences)]).sentences == sentences


def test_sentences_need_no_spaces_between_them():
    assert split_corpus(["今天的天气很好。我们去公园散步吧！好"]).sentences == [
        "今天的天气很好。",
        "我们去公园散步吧！",
        "好",
    ]


@pytest.mark.parametrize("line", ["word " * 999 + "end", "ภาษาไทย" * 999])
def test_text_with_no_stops_is_cut_and_none_is_lost(line):
    found = split_corpus([line]).sentences
    assert max(map(len, found)) <= 400
    assert "".join(found).replace(" ", "") == line.replace(" ", "")


def test_a_blank_line_ends_a_paragraph():
    corpus = split_corpus(["a\r\nb\r\n \r\n\r\nc", "d"])
    assert corpus.sentences == ["a", "b", "c", "d"]
    assert corpus.paragraphs.tolist() == [0, 0, 1, 2]
    assert corpus.documents.tolist() == [0, 0, 0, 1]


def test_a_repeated_line_counts_once_and_the_order_of_documents_not_at_all():
    assert split_corpus(["b\nThanks!", "a\nThanks!", "", "Thanks! "]).sentences == ["Thanks!", "a", "b"]


def test_deletion_keeps_whole_words_and_reaches_unspaced_text():
    chance, words = np.random.default_rng(0), [f"w{at}" for at in range(200)]
    kept = with_deletions(" ".join(words), 0.6, chance).split()
    assert set(kept) < set(words) and 60 < len(kept) < 100
    assert 60 < len(with_deletions("光合" * 100, 0.6, chance)) < 100
    assert with_deletions("a b", 0.95, chance)
