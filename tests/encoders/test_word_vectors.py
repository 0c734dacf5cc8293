import gzip
import struct

import numpy as np
import pytest

from textkin import TextkinError
from textkin.encoders.vectors import unit
from textkin.encoders.word_vectors import read_vectors

WORDS = ["the", "The", "café", "猫", "rare"]
ROWS = np.random.default_rng(0).normal(size=(5, 4)).astype("<f4")
LINES = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, ROWS, strict=True))


def word2vec(end):
    rows = (word.encode() + b" " + row.tobytes() + end for word, row in zip(WORDS, ROWS, strict=True))
    return b"5 4\n" + b"".join(rows)


def fasttext(words, rows, shortest=0, longest=0):
    buckets, width = len(rows) - len(words), rows.shape[1]
    head = struct.pack("<14id", 793712314, 12, width, *[1] * 7, buckets, shortest, longest, 100, 1e-4)
    entries = b"".join(word.encode() + struct.pack("<xqb", 1, 0) for word in words)
    counts = struct.pack("<3i2q", len(words), len(words), 0, 9, -1)
    return head + counts + entries + struct.pack("<?2q", False, *rows.shape) + rows.tobytes()


FILES = {
    "glove": LINES.encode(),
    "glove from Windows": ("\ufeff" + LINES + "\n").replace("\n", "\r\n").encode(),
    "word2vec text, fastText .vec": ("5 4\n" + LINES.replace("\n", " \n")).encode(),
    "word2vec binary": word2vec(b"\n"),
    "word2vec binary with no line ends": word2vec(b""),
    "fastText .bin": fasttext(WORDS, ROWS),
}


@pytest.fixture
def read(tmp_path):
    def read(content, needed=(), most=100, lower=False):
        (tmp_path / "vectors").write_bytes(content)
        return read_vectors(tmp_path / "vectors", needed, most, lower)

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", FILES)
def test_every_form_gives_the_same_vectors(read, form, pack):
    words, vectors = read(pack(FILES[form]))
    assert words == WORDS
    assert np.allclose(vectors, unit(ROWS), atol=1e-6)


def test_only_the_first_words_and_those_needed_are_kept_and_the_first_spelling_wins(read):
    words, vectors = read(FILES["glove"], {"rare"}, 2, lower=True)
    assert words == ["the", "café", "rare"]
    assert np.allclose(vectors, unit(ROWS)[[0, 2, 4]], atol=1e-6)


def test_a_glove_word_may_hold_a_no_break_space(read):
    assert read("a 1 0\n.\xa0.\xa0. 0 1\n".encode())[0] == ["a", ". . ."]


def test_a_fasttext_word_adds_the_rows_of_its_character_grams(read):
    # The buckets of "<né", "né>" and "<né>" among 97, as fastText 0.9 hashes them.
    vector = read(fasttext(["né"], np.eye(98, dtype="<f4"), 3, 4))[1][0]
    assert np.flatnonzero(vector).tolist() == [0, *(1 + bucket for bucket in (19, 52, 93))]


def test_words_in_another_encoding_are_counted(read, capsys):
    assert read("tea 1 0\ncafé 0 1\n".encode("cp1252"))[0] == ["tea"]
    assert "1 word not written in UTF-8" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a 1 2\nb 3\n", "line 2 is not a word and then 2 numbers"),
        (b"a 1 2\nb 3 4 5\n", "line 2 is not a word and then 2 numbers"),
        (b"a,1,2\n", "line 1 is not a word"),
        (b"a 1 nan\n", '"a" is not all finite'),
        (b"3 2\na 1 2\n", "cut short"),
        (word2vec(b"\n")[:-9], "cut short"),
        (FILES["fastText .bin"][:-9], "cut short"),
        (gzip.compress(LINES.encode())[:-20], "cut short"),
        (b"", "it is empty"),
        (b"a 1 2\rb 3 4\r", "carriage returns"),
        (b"PK\x03\x04", "zip archive"),
        (LINES.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(TextkinError, match=cause):
        read(content)
