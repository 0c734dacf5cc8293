"""Two levels of sameness: `clean` for what looks identical, and `fold` for what is spelled alike."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

# Soft hyphens, zero-width spaces, direction marks, byte-order marks, controls and stray surrogates.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ud800-\udfff]"
)
# Accents and vowel points that Latin, Greek, Cyrillic, Hebrew and Arabic writers often leave out.
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\ufe0f]"
)
# They join the parts of one word or code: "don't", "e-mail", "PS-LX350".
_JOINERS = "-'‐‑’ʼ"


def clean(text: str) -> str:
    """Compose characters, drop invisible ones, and make each run of white space one space."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return " ".join(unicodedata.normalize("NFC", text).split())


class _Folding(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        plain = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", chr(code)).casefold())
        self[code] = "".join(map(self._kept, unicodedata.normalize("NFC", plain)))
        return self[code]

    @staticmethod
    def _kept(character: str) -> str:
        if character in _JOINERS:
            return ""
        if character.isdecimal():
            return str(int(character))
        return " " if unicodedata.category(character)[0] in "PZC" and character not in "#%" else character


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Drop case, accents and punctuation, and write every digit as 0 to 9. No script loses its letters."""
    return " ".join(text.translate(_FOLDING).split())


def distinct(texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The distinct cleaned texts, and each row's place among them, which is -1 for a blank.

    They are sorted, so that nothing after this step can depend on the order of the rows.
    """
    cleaned = {text: clean(text) for text in set(texts)}
    ordered = sorted(set(cleaned.values()) - {""})
    place = {text: at for at, text in enumerate(ordered)} | {"": -1}
    return ordered, np.fromiter((place[cleaned[text]] for text in texts), np.int64, len(texts))


def join_fields(fields: Sequence[Sequence[str]]) -> list[str]:
    """Each row's text columns as one text, a sentence each. A blank or repeated cell adds nothing."""
    if len(fields) == 1:
        return list(fields[0])
    rows = (
        [cell for cell in dict.fromkeys(map(clean, cells)) if cell] for cells in zip(*fields, strict=True)
    )
    return [" ".join([*map(_closed, cells[:-1]), *cells[-1:]]) for cells in rows]


def _closed(cell: str) -> str:
    return cell if cell[-1] in ".!?:;。！？؟।" else cell + "."
