"""Lists of hypotheses with references, made ready to learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from textkin.encoders.parts import Part
from textkin.evaluation.translation import count
from textkin.formats.hypotheses import Sentence
from textkin.jobs.rerank import CONSENSUS, bound, chosen_rows, rerank_head, weights_of
from textkin.models.model import Model
from textkin.signals.hypotheses import HypothesisSignals
from textkin.training.reranking.expected import Objective
from textkin.training.splits import Fold

FEWEST_SENTENCES = 20
_FOLDS = 5
# A rarer feature cannot be judged by cross-validation.
_FEWEST_LISTS = 5
_MOST_FEATURES, _MOST_SYSTEMS = 300, 32


class Tuning:
    """Lists with references, the model that training starts from, and the folds that judge what it learns."""

    def __init__(
        self, sentences: list[Sentence], inputs: Sequence[str], start: Model, metric: str, tokenizer: str
    ) -> None:
        self.sentences, self.start, self.tokenizer = sentences, start, tokenizer
        self._start_encoders = bound(start, sentences, inputs)
        encoders = replace(start.encoders, statistics=None, cross=None, parts={"given": _given(sentences)})
        self.signals = HypothesisSignals(sentences, encoders)
        self.objective = Objective(count(metric, sentences, tokenizer), self.signals.sizes)
        self.scored = bool(self.signals["decoder.score"].any())

    @cached_property
    def folds(self) -> list[Fold]:
        """Runs of neighbours, since a document's sentences share their words. A repeated one stays in one fold."""
        keys = [sentence.source or sentence.references[0] for sentence in self.sentences]
        number = {key: at for at, key in enumerate(dict.fromkeys(keys))}
        if len(number) < FEWEST_SENTENCES:
            return []
        of = np.array([number[key] for key in keys]) * _FOLDS // len(number)
        return [Fold(np.flatnonzero(of != fold), np.flatnonzero(of == fold)) for fold in range(_FOLDS)]

    @property
    def learnable(self) -> bool:
        return bool(self.folds) and self.signals.sizes.max() > 1

    @property
    def anchor(self) -> dict[str, float]:
        """The weights that a penalty draws a head back to."""
        return {"decoder.score": 1.0} if self.scored else weights_of(CONSENSUS)

    def untrained(self) -> np.ndarray:
        head = rerank_head(self.start)
        own = self.signals if head is CONSENSUS else HypothesisSignals(self.sentences, self._start_encoders)
        return chosen_rows(own, head)


def _given(sentences: list[Sentence]) -> Part:
    found = [each for sentence in sentences for each in sentence.hypotheses if each.text.strip()]
    layouts = {each.names for each in found}
    lists = Counter(
        name
        for sentence in sentences
        for name in {name for layout in {each.names for each in sentence.hypotheses} for name in layout}
    )
    common = [name for name in lists if lists[name] >= _FEWEST_LISTS]
    common = sorted(common, key=lambda name: (-lists[name], name))[:_MOST_FEATURES]
    systems = list(dict.fromkeys(each.system for s in sentences for each in s.hypotheses if each.system))
    settings = {
        "features": common,
        "required": [name for name in common if all(name in layout for layout in layouts)],
        "scored": any(each.score is not None for each in found),
        "systems": systems if 1 < len(systems) <= _MOST_SYSTEMS else [],
    }
    return Part("given", settings)
