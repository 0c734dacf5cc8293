from itertools import pairwise

import pytest

from textkin.text.words import canonical, split_words


def listed(texts):
    words = split_words(texts)
    return [[words.vocabulary[at] for at in words.ids[start:end]] for start, end in pairwise(words.bounds)]


SPLITS = {
    "Don’t stop, Ann!": ["don't", "stop", "ann"],
    "": [],
    "-5 to 3-4, or 1,200.50%": ["-5", "to", "3", "4", "or", "1200.50", "%"],
    "B2 C# $3": ["b", "2", "c", "#", "$", "3"],
    "?!": [],
    "स्टेशन कहाँ है": ["स्टेशन", "कहाँ", "है"],
    "iPhone手机": ["iphone", "手", "机"],
    "ที่ไหน": ["ที่", "ไ", "ห", "น"],
}


def test_texts_split_into_words_numbers_and_symbols_in_any_script():
    assert listed(list(SPLITS)) == list(SPLITS.values())


@pytest.mark.parametrize("texts", [[], [""], ["?", ""]])
def test_texts_without_words_keep_their_rows(texts):
    assert listed(texts) == [[] for _ in texts]


def test_a_capital_counts_unless_it_starts_the_text_or_stands_alone():
    words = split_words(["Visit Paris", "", "Paris I love NASA"])
    assert words.capitals.tolist() == [False, True, False, False, False, True]
    assert words.vocabulary == ["i", "love", "nasa", "paris", "visit"]


@pytest.mark.parametrize(
    ("word", "spelling"),
    [
        ("STRAẞE", "strasse"),
        ("Don’t", "don't"),
        ("Ｔｅａ", "tea"),
        ("1,000,000", "1000000"),
        ("3,5", "3.5"),
        ("٤٢", "42"),
        ("４２", "42"),
        ("-7", "-7"),
        ("−7", "-7"),
        ("07", "7"),
        ("00", "0"),
        ("007", "007"),
        ("²", "2"),
    ],
)
def test_a_word_or_number_has_one_spelling(word, spelling):
    assert canonical(word) == spelling
