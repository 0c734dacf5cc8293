"""Finding the phrase pairs behind a hypothesis."""

import math

import pytest

from textkin import TextkinError
from textkin.formats.hypotheses import Hypothesis, Sentence
from textkin.formats.phrase_table import read_phrase_table
from textkin.signals.derivations import derivations

TABLE = read_phrase_table(
    [
        "das ||| the ||| 0.5 0.5 ||| 0-0",
        "haus ||| house ||| 0.5 0.25",
        "das haus ||| the house ||| 0.1 0.2",
        "rote ||| red ||| 1 0.5",
    ],
    "table",
)
WORDS = [("das", "the"), ("haus", "house")]


def derived(source, *hypotheses, table=TABLE):
    return derivations(Sentence(0, list(hypotheses), source), table)


def scored(text, *chances):
    return Hypothesis(text, names=("LM0", "tm_0", "tm_1"), values=[-9, *map(math.log, chances)])


def test_the_printed_scores_tell_derivations_of_one_text_apart():
    found = derived("das haus", scored("the house", 0.25, 0.125), scored("the house", 0.1, 0.2))
    assert found == [WORDS, [("das haus", "the house")]]


def test_phrases_may_move_far_and_unknown_words_are_copied():
    middle = list("abcdefgh")
    found = derived(f"das {' '.join(middle)} haus", scored(f"house {' '.join(middle)} the", 0.25, 0.125))
    assert found == [[WORDS[1], *zip(middle, middle, strict=True), WORDS[0]]]


def test_without_matching_scores_any_derivation_serves_but_it_must_cover_the_source_once():
    found = derived(
        "das rote haus", scored("the red house", 0.9, 0.9), Hypothesis("the red"), Hypothesis("the the house")
    )
    assert found == [[WORDS[0], ("rote", "red"), WORDS[1]], None, None]


@pytest.mark.parametrize("alignment", ["0=0 1-2=1-2", "0-0 1-1 1-2 2-2"])
def test_alignments_of_phrases_or_of_words_give_pairs(alignment):
    found = derived("a b c", Hypothesis("x y z", alignment=alignment), table=None)
    assert found == [[("a", "x"), ("b c", "y z")]]


def test_marks_past_the_end_of_the_source_are_reported():
    with pytest.raises(TextkinError, match="source word 5, but line 1 of the source has 2"):
        derived("a b", Hypothesis("x", alignment="0-4=0"))


@pytest.mark.parametrize("line", ["a ||| b", "a ||| b ||| 0.5", "a ||| b ||| -1 -2", "a ||| b ||| x y"])
def test_a_malformed_phrase_table_is_reported_with_its_line(line):
    with pytest.raises(TextkinError, match="table, line 2"):
        read_phrase_table(["a ||| b ||| 0.5 0.5", line], "table")
