"""The result of `match` in the layouts that Kaggle and trec_eval take."""

from textkin.formats.cells import quoted
from textkin.formats.table import Table
from textkin.runtime.errors import TextkinError


def kaggle_table(matches: Table) -> Table:
    """A row for each query, in order, with its items' ids joined by spaces."""
    found: dict[str, list[str]] = {}
    for query, item in zip(matches.strings("query_id"), _ids(matches, "item_id", "kaggle"), strict=True):
        found.setdefault(query, []).extend([item] if item else [])
    return matches.like({"topic_id": list(found), "content_ids": [" ".join(ids) for ids in found.values()]})


def trec_lines(matches: Table) -> list[str]:
    """A TREC run, which has no line for a query with no match."""
    queries, items = _ids(matches, "query_id", "trec"), _ids(matches, "item_id", "trec")
    rows = zip(queries, items, matches.strings("rank"), matches.strings("score"), strict=True)
    return [
        f"{query} Q0 {item} {rank} {float(score):.6f} textkin" for query, item, rank, score in rows if item
    ]


def _ids(matches: Table, column: str, layout: str) -> list[str]:
    ids = matches.strings(column)
    for value in ids:
        if value and value.split() != [value]:
            raise TextkinError(
                f"The id {quoted([value])} holds white space, which separates ids in --format {layout}. "
                "Use --format table."
            )
    return ids
