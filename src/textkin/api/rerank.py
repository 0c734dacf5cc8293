"""`textkin.rerank`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Unpack

from textkin.api.run import Options, Place, running
from textkin.formats.ranked import Ranked, ranked_lines, ranked_rows, sentence_table
from textkin.formats.read import TABLE_ENDINGS, ending
from textkin.formats.sentences import read_sentences
from textkin.formats.table import Table
from textkin.formats.write import check_output, write_lines, write_table
from textkin.jobs.rerank import rerank as rerank_sentences
from textkin.jobs.rerank import rerank_head
from textkin.runtime.progress import note, progress


def rerank(
    *lists: object,
    source: object = None,
    all: bool = False,
    text: Sequence[str] = (),
    id: str | None = None,
    samples: int | None = None,
    output: Place | None = None,
    **options: Unpack[Options],
) -> Any:
    """Choose each sentence's best hypothesis, or with `all`, put every one in order.

    A table of candidates gives back its chosen rows with a `score`. Other inputs give a text, or with `all` a list of
    texts, for each sentence; but files of lines with an `output` are streamed there, and give nothing back.
    """
    with running(options) as run:
        path = run.destination(output, [*lists, source], ())
        tabular = path is not None and ending(path) in TABLE_ENDINGS
        check_output(path if tabular else None, ())
        rerank_head(run.model)
        given = read_sentences(lists, source, None, run.reading, text=text, id=id, samples=samples)
        results: Iterable[Ranked] = _watched(rerank_sentences(given, run.model, given.labels), all)
        table = given.inputs[0].table if len(lists) == 1 else None
        if (
            output is None
            or table is not None
            or any(not isinstance(each, str | os.PathLike) for each in lists)
        ):
            results = list(results)
        rows = None if table is None else ranked_rows(table, results, all)
        if output is not None and (tabular or (rows is not None and path is None)):
            write_table(sentence_table(results, all) if rows is None else rows, path)
        elif output is not None:
            write_lines(ranked_lines(results, all), path)
        if rows is not None:
            return rows.native()
        return _texts(results, given.inputs[0].column, all) if isinstance(results, list) else None


def _watched(results: Iterator[Ranked], whole: bool) -> Iterator[Ranked]:
    """Unless the `whole` of each list is wanted, only its choice is kept."""
    longest = 0
    with progress("Reranking", 0, "sentences") as advance:
        for each in results:
            longest = max(longest, len(each.order))
            yield each if whole else each.first()
            advance(1)
    if longest == 1:
        note(
            "Every sentence has one hypothesis, so there was nothing to choose. Give a file for each system, "
            "--samples N if a sentence has N lines, or in Python a list for each sentence."
        )


def _texts(results: list[Ranked], column: Table | None, whole: bool) -> Any:
    texts = [[hypothesis.text for hypothesis, _ in each.best_first()] for each in results]
    if whole:
        return texts
    chosen = [each[0] for each in texts]
    return chosen if column is None else column.like({column.columns[0]: chosen}).native()
