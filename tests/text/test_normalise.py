import unicodedata

import pytest

from textkin.text.normalise import clean, distinct, fold, join_fields


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("  red\u00a0wool\t\r\nhat ", "red wool hat"),
        ("cafe\u0301", "café"),
        ("cafe\u200b\u0301", "café"),
        ("\ufeffco\u00adop\u200e\x00\ud800", "coop"),
        ("\u200b \u3000", ""),
        ("Ｎｏ² Case, kept!", "Ｎｏ² Case, kept!"),
        ("می\u200cروم 👩\u200d🔬", "می\u200cروم 👩\u200d🔬"),
    ],
)
def test_clean_removes_only_what_cannot_be_seen(text, cleaned):
    assert clean(text) == clean(cleaned) == cleaned


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("¿Dónde ESTÁ?", "donde esta"),
        ("Straße İstanbul ΟΔΌΣ", "strasse istanbul οδοσ"),
        ("Don’t e-mail PS-LX350", "dont email pslx350"),
        ("Ｂ２ ٤٢ ४२ ๔๒", "b2 42 42 42"),
        ("C++, C# and 5%", "c++ c# and 5%"),
        ("كِتَـاب יֶלֶד Ёж", "كتاب ילד еж"),
        ("שָׁלוֹם", "שלום"),
        ("?!…", ""),
    ],
)
def test_fold_drops_case_accents_and_punctuation(text, folded):
    assert fold(text) == fold(folded) == folded


@pytest.mark.parametrize(
    "text", ["स्टेशन कहाँ है", "สถานีอยู่ที่ไหน", "ጣቢያው የት ነው", "车站", "がっこう", "어디예요", "🙂"]
)
def test_no_script_loses_its_letters(text):
    assert fold(clean(unicodedata.normalize("NFD", text))) == text


def test_distinct_texts_are_cleaned_and_sorted_and_blanks_have_no_place():
    texts, places = distinct(["tea", " tea\u00a0", "", "NA", " \u200b", "Tea"])
    assert (texts, places.tolist()) == (["NA", "Tea", "tea"], [2, 2, -1, 0, -1, 1])
    texts, places = distinct([])
    assert (texts, places.tolist()) == ([], [])


@pytest.mark.parametrize(
    ("cells", "joined"),
    [
        (["Fractions"], "Fractions"),
        (["Fractions", "Adding halves"], "Fractions. Adding halves"),
        (["Why?", "分数。", "End"], "Why? 分数。 End"),
        (["Fractions", " ", " Fractions"], "Fractions"),
        (["", " "], ""),
    ],
)
def test_fields_join_as_sentences_without_blanks_or_repeats(cells, joined):
    assert join_fields([[cell] for cell in cells]) == [joined]
