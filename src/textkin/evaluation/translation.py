"""Every hypothesis's BLEU and chrF counts against its references: sacrebleu's own, a list at a time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from textkin.evaluation.bootstrap import Measure, System
from textkin.formats.hypotheses import Sentence
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import note, progress
from textkin.signals import overlap
from textkin.signals.overlap import BLEU_ORDERS, CHRF_ORDERS

METRICS = {"bleu": "BLEU", "chrf": "chrF"}
# sacrebleu's others download a SentencePiece model.
TOKENIZERS = ("13a", "none", "intl", "zh", "char", "ja-mecab", "ko-mecab")
_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff]")
# Kana, Thai and Lao, Tibetan and Myanmar, and Khmer.
_UNSPACED = re.compile("[\u3040-\u30ff\u0e00-\u109f\u1780-\u17ff]")
_BLOCK_TEXTS = 1000


@dataclass(frozen=True)
class Counts:
    """A row for each hypothesis. A metric of many sentences is a function of the sum of their rows."""

    metric: str
    rows: np.ndarray

    def corpus(self, sums: np.ndarray) -> np.ndarray:
        """The metric of each row of sums."""
        return self._score(sums, short=False)

    def of(self, chosen: np.ndarray) -> float:
        return float(self.corpus(self.rows[chosen].sum(axis=0)))

    def system(self, chosen: np.ndarray) -> System:
        """Those hypotheses, one for each sentence, for the bootstrap."""

        def system(sentences: np.ndarray) -> Measure:
            rows = self.rows[chosen[sentences]]
            return lambda weights: {self.metric: self.corpus(weights @ rows)}

        return system

    def sentence(self) -> np.ndarray:
        return self._score(self.rows, short=True)

    def _score(self, sums: np.ndarray, short: bool) -> np.ndarray:
        if self.metric == "chrf":
            return overlap.chrf(*np.split(sums.T, 3))
        return overlap.bleu(sums.T[:BLEU_ORDERS], sums.T[BLEU_ORDERS:-1], sums.T[-1], short)


def choose_tokenizer(name: str | None, sentences: Sequence[Sentence]) -> str:
    """13a splits at spaces, so it is the default only where the references have them."""
    if name is not None:
        sacrebleu_bleu(name)
        return name
    sample = "".join(sentence.references[0][:200] for sentence in sentences[:: len(sentences) // 500 + 1])
    han, others = len(_HAN.findall(sample)), len(_UNSPACED.findall(sample))
    if han + others <= 0.25 * sum(map(str.isalpha, sample)):
        return "13a"
    name = "char" if others > 0.1 * han else "zh"
    note(f"The references are in a script without spaces, so BLEU uses --tokenize {name}.")
    return name


def sacrebleu_bleu(tokenizer: str, **options: Any) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    if tokenizer not in TOKENIZERS:
        raise TextkinError(f'--tokenize must be one of {", ".join(TOKENIZERS)}, not "{tokenizer}".')
    try:
        return BLEU(tokenize=tokenizer, force=True, **options)
    except RuntimeError as error:
        raise TextkinError(
            f'--tokenize {tokenizer} needs MeCab. Run: pip install "sacrebleu[{tokenizer[:2]}]"'
        ) from error


def count(metric: str, sentences: Sequence[Sentence], tokenizer: str) -> Counts:
    split, parts = _splitter(tokenizer), []
    with progress(f"Counting {METRICS[metric]}", len(sentences), "sentences") as advance:
        for sentence in sentences:
            for start in range(0, len(sentence.hypotheses), _BLOCK_TEXTS):
                own = [each.text for each in sentence.hypotheses[start : start + _BLOCK_TEXTS]]
                place = {text: at for at, text in enumerate(dict.fromkeys(own))}
                texts = [*place, *sentence.references]
                rows = (
                    _chrf(texts, len(place))
                    if metric == "chrf"
                    else _bleu(list(map(split, texts)), len(place))
                )
                parts.append(rows[[place[text] for text in own]])
            advance(1)
    return Counts(metric, np.vstack(parts, dtype=np.float64))


def _splitter(name: str) -> Callable[[str], list[str]]:
    tokenizer = sacrebleu_bleu(name).tokenizer
    pieces = cache(lambda word: tokenizer(word).split())

    def split(text: str) -> list[str]:
        # No rule of 13a looks past a space, and the hypotheses of a list share most of their words.
        if name == "13a" and "\n" not in text:
            return [piece for word in text.split() for piece in pieces(word)]
        return tokenizer(text.rstrip()).split()

    return split


def _bleu(texts: list[list[str]], first: int) -> np.ndarray:
    symbols = overlap.words(texts)
    shared = overlap.matches(symbols, BLEU_ORDERS, first, pooled=True)[:, :, 0]
    lengths = np.sort(symbols.lengths[first:])
    nearest = lengths[np.abs(symbols.lengths[:first, None] - lengths).argmin(axis=1)]
    return np.vstack([shared, symbols.totals(BLEU_ORDERS)[:, :first], nearest]).T


def _chrf(texts: list[str], first: int) -> np.ndarray:
    """Against whichever reference gives the highest score."""
    symbols = overlap.characters(texts)
    shared, totals = overlap.matches(symbols, CHRF_ORDERS, first), symbols.totals(CHRF_ORDERS)
    own, references = totals[:, :first], totals[:, first:]
    best = overlap.chrf(shared, own[:, :, None], references[:, None]).argmax(axis=1)
    return np.vstack(
        [shared[:, np.arange(first), best], own * (references[:, best] > 0), references[:, best]]
    ).T
