"""Plain text as sentences, within paragraphs, within documents."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from textkin.text.normalise import clean

# So that "Dr." or "1." ends no sentence, and so that text with no stops is still cut.
_SHORTEST, _LONGEST = 20, 400
_SENTENCE = re.compile(
    rf"(?=\S)(?:.{{{_SHORTEST},{_LONGEST}}}?[.!?…؟۔।॥።፧։။។]['\"”’»)]*(?= )"
    rf"|.{{{_SHORTEST // 4},{_LONGEST}}}?[。！？]+[”」』）]*"
    rf"|.{{1,{_LONGEST}}}(?= |$)|.{{{_LONGEST}}})"
)


@dataclass(frozen=True)
class Corpus:
    """Cleaned sentences in their order, with the number of each one's paragraph and document."""

    sentences: list[str]
    paragraphs: np.ndarray
    documents: np.ndarray

    def __len__(self) -> int:
        return len(self.sentences)

    def sample(self, most: int, seed: int = 0) -> list[str]:
        """Up to that many distinct sentences, from all over the corpus."""
        found = sorted(set(self.sentences))
        return [found[row] for row in np.sort(np.random.default_rng(seed).permutation(len(found))[:most])]


def split_corpus(documents: Iterable[str]) -> Corpus:
    """A line's end also ends a sentence, and a blank line a paragraph. A repeated line counts once."""
    cleaned = {"\n".join(map(clean, document.splitlines())).strip() for document in documents}
    sentences: list[str] = []
    places, paragraph, seen = [], 0, {""}
    for number, document in enumerate(sorted(cleaned - {""})):
        for block in re.split("\n\n+", document):
            lines = [line for line in dict.fromkeys(block.split("\n")) if line not in seen]
            seen.update(lines)
            found = [each for line in lines for each in _SENTENCE.findall(line)]
            sentences += found
            places += [(paragraph, number)] * len(found)
            paragraph += 1
    return Corpus(sentences, *np.array(places, np.int64).reshape(-1, 2).T)


def with_deletions(sentence: str, share: float, chance: np.random.Generator) -> str:
    """At least one word stays. Where spaces are too few to mark words, characters go."""
    space = " " * (20 * sentence.count(" ") >= len(sentence))
    words = sentence.split(" ") if space else list(sentence)
    luck = chance.random(len(words))
    return space.join(compress(words, luck >= min(share, luck.max())))
