"""The result of `rerank`, as lines, as a new table, or as rows of the table that it came from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textkin.formats.hypotheses import Hypothesis, Sentence
from textkin.formats.nbest import nbest_line
from textkin.formats.table import Table, table_of


@dataclass(frozen=True)
class Ranked:
    sentence: Sentence
    scores: np.ndarray
    order: np.ndarray
    """The places of its hypotheses, best first."""

    def best_first(self) -> list[tuple[Hypothesis, float]]:
        return [(self.sentence.hypotheses[at], float(self.scores[at])) for at in self.order.tolist()]

    def first(self) -> "Ranked":
        """With its best hypothesis alone."""
        best = self.order[:1]
        sentence = replace(self.sentence, hypotheses=[self.sentence.hypotheses[best[0]]])
        return Ranked(sentence, self.scores[best], np.zeros(1, np.int64))


def ranked_lines(results: Iterable[Ranked], whole: bool) -> Iterator[str]:
    """Texts, or for `whole` lists, lines of an n-best list."""
    for each in results:
        for hypothesis, score in each.best_first():
            yield nbest_line(each.sentence.number, hypothesis, score) if whole else hypothesis.text


def ranked_rows(table: Table, results: Iterable[Ranked], whole: bool) -> Table:
    columns = _columns(results)
    names = ("rank", "score") if whole else ("score",)
    return table.take(columns["origin"]).with_columns({name: columns[name] for name in names})


def sentence_table(
    results: Iterable[Ranked], whole: bool, more: Mapping[str, np.ndarray] | None = None
) -> Table:
    """`more` has further columns, in the order in which the hypotheses were read."""
    columns = _columns(results)
    wanted = {"source": any(columns["source"]), "system": any(columns["system"]), "rank": whole}
    names = [
        name for name in ("id", "source", "candidate", "system", "rank", "score") if wanted.get(name, True)
    ]
    added = {name: values[columns["read"]] for name, values in (more or {}).items()}
    return table_of({}, "the result").like({name: columns[name] for name in names} | added)


def _columns(results: Iterable[Ranked]) -> dict[str, Any]:
    rows: list[tuple] = []
    for each in results:
        sentence, places = each.sentence, (each.order + len(rows)).tolist()
        for rank, (found, score) in enumerate(each.best_first()):
            rows.append(
                (
                    sentence.number,
                    sentence.source,
                    found.text,
                    found.system,
                    rank + 1,
                    score,
                    found.origin,
                    places[rank],
                )
            )
    names = ("id", "source", "candidate", "system", "rank", "score", "origin", "read")
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}
