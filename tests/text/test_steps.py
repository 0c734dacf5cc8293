import numpy as np
import pytest

from textkin import TextkinError
from textkin.text.steps import stop_words, tokenise, without_stop_words


def listed(tokens):
    return [[tokens.vocabulary[id] for id in tokens.ids[tokens.owners == row]] for row in range(len(tokens))]


@pytest.mark.parametrize(
    ("steps", "text", "expected"),
    [
        ([], "The  Hat, red!", "The Hat, red!"),
        (["lower"], "ÉTÉ Москва", "été москва"),
        (["punctuation"], "well-known, «yes»", "well known yes"),
        (["words"], "It’s 25kg, 猫が好き?", "It's 25 kg 猫 が 好 き"),
        (
            ["contractions"],
            "What’s Ann's? I can't, don't; they'll",
            "What is Ann's? I can not, do not; they will",
        ),
        (["numbers"], "$1,200.50 or ٣¥", "dollar number or number currency"),
    ],
)
def test_each_step_does_its_one_thing(steps, text, expected):
    assert listed(tokenise([text], steps)) == [expected.split()]


@pytest.mark.parametrize("texts", [[], [""], ["?!", "a", ""]])
def test_a_text_with_no_token_keeps_its_place(texts):
    assert listed(tokenise(texts, ["words"])) == [[text] if text == "a" else [] for text in texts]


def test_each_text_loses_only_its_own_languages_stop_words():
    lists = {language: stop_words(language) for language in ("en", "de-AT", "xx")}
    tokens = without_stop_words(tokenise(["The Katze und"] * 3), lists, ["en", "de-AT", "xx"])
    assert listed(tokens) == [["Katze", "und"], ["The", "Katze"], ["The", "Katze", "und"]]


def test_padding_cuts_long_texts_and_marks_what_is_real():
    ids, real = tokenise(["a b c", "", "c"]).padded(np.array([2, 0, 1]), 2)
    assert ids.tolist() == [[2, 3], [0, 1], [3, 3]]
    assert real.tolist() == [[True, False], [True, True], [False, False]]


def test_a_step_from_a_newer_textkin_is_named():
    with pytest.raises(TextkinError, match='"stem"'):
        tokenise(["a"], ["stem"])
