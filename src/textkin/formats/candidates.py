"""Tables with a row for each candidate translation."""

import math
import re
import unicodedata
from collections.abc import Sequence

from textkin.formats import names
from textkin.formats.cells import quoted
from textkin.formats.columns import listed
from textkin.formats.hypotheses import Hypothesis, Sentence
from textkin.formats.table import Table
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import note

_SOURCES = ("source", "src", "original", "input", "prompt")
_CANDIDATES = ("candidate", "hypothesis", "hyp", "translation", "mt", "output", "sample", "target", "tgt")
_SCORES = ("score", "logprob", "log_prob", "total")
_SYSTEMS = ("system", "model", "engine")
_REFERENCE = re.compile(r"ref(erence)?([\W_]?\d+|[\W_][a-z])?", re.IGNORECASE)
# Before exactly three digits, a comma could as well mark thousands.
_DECIMAL_COMMA = re.compile(r",(?!\d{3}\b)")


def is_header(line: str) -> bool:
    """Whether the first line of a file names a source and a candidate column."""
    cells = {cell.strip().casefold() for cell in re.split(r'[,;\t|"]', line[:10_000])}
    return not cells.isdisjoint(_SOURCES) and not cells.isdisjoint(_CANDIDATES)


def table_sentences(table: Table, text: Sequence[str] | None, id: str | None, label: str) -> list[Sentence]:
    """Rows with one id, or else with one source, form a list, wherever they stand. `label` is the input's."""
    if not len(table):
        return []
    source, candidate = _text_columns(table, listed(text))
    if isinstance(table.head(1).values(candidate)[0], list | tuple):
        raise TextkinError(
            f"{table.name} has lists in {quoted([candidate])}. Give each candidate a row of its own."
        )
    sources = table.strings(source) if source else None
    id = table.column(id) if id else _sentence_ids(table, sources)
    if not (id or source):
        raise TextkinError(
            f"{table.name} needs a source column, or --id, to tell its sentences apart. {table.listing()}"
        )
    score, system = _first(table, _SCORES), _first(table, _SYSTEMS)
    others = [column for column in table.columns if column not in (source, candidate, id)]
    features = tuple(column for column in others if column.strip().casefold().startswith("feature"))
    references = [column for column in others if _REFERENCE.fullmatch(column.strip())]
    roles = {
        "candidates from": candidate,
        "a list for each": id or source,
        "the decoder's score from": score,
        "systems from": system,
    }
    note(f"{table.name}: {'; '.join(f'{role} {quoted([name])}' for role, name in roles.items() if name)}.")

    keys = table.strings(id or source or "")
    keys = list(
        map({key: " ".join(unicodedata.normalize("NFC", key).split()) for key in set(keys)}.__getitem__, keys)
    )
    scores = _numbers(table, score) if score else [None] * len(table)
    systems = [cell.strip() for cell in table.strings(system)] if system else [label] * len(table)
    values = [[value or 0.0 for value in _numbers(table, column)] for column in features]
    answers = [table.strings(column) for column in references]
    found: dict[str, Sentence] = {}
    for row, (key, hypothesis) in enumerate(zip(keys, table.strings(candidate), strict=True)):
        sentence = found.get(key) or found.setdefault(
            key, Sentence(len(found), [], None, [""] * len(answers))
        )
        numbers = [column[row] for column in values]
        sentence.hypotheses.append(
            Hypothesis(hypothesis, systems[row], scores[row], features, numbers, "", row)
        )
        # People often fill these in on a sentence's first row alone.
        if sources:
            sentence.source = sentence.source or sources[row]
        if answers:
            sentence.references = [
                old or new[row] for old, new in zip(sentence.references, answers, strict=True)
            ]
    if "" in found and len(found) > 1 and (id or _spans_lists(keys)):
        raise TextkinError(
            f"{table.name}, row {keys.index('') + 1}, is blank in {quoted([id or source or ''])}, "
            "so it belongs to no sentence. Fill that column in on every row."
        )
    return list(found.values())


def _spans_lists(keys: list[str]) -> bool:
    """Whether blank sources stand for the one above, as under merged cells, and not for an empty sentence."""
    return keys.count("") >= len(set(keys)) - 1 == len(keys) - keys.count("")


def _first(table: Table, wanted: Sequence[str]) -> str | None:
    return next(filter(None, map(table.find, wanted)), None)


def _text_columns(table: Table, text: list[str]) -> tuple[str | None, str]:
    source, candidate = _first(table, _SOURCES), _first(table, _CANDIDATES)
    if len(text) == 2:
        return table.column(text[0]), table.column(text[1])
    if len(text) == 1:
        return source, table.column(text[0])
    if candidate and not text:
        return source, candidate
    others = [column for column in table.columns if column != source]
    if len(table.columns) == 2 and not text and _may_be_candidates(others[-1]):
        return source or others[0], others[-1]
    raise TextkinError(
        f"Name the two text columns of {table.name} with --text SOURCE --text CANDIDATE. {table.listing()}"
    )


def _may_be_candidates(column: str) -> bool:
    name = column.strip().casefold()
    return not (name in (*_SCORES, *_SYSTEMS) or names.is_id(name) or _REFERENCE.fullmatch(name))


def _sentence_ids(table: Table, sources: list[str] | None) -> str | None:
    """An id column whose values repeat, each with one source. Any other numbers the rows or the samples."""
    for column in filter(names.is_id, table.columns):
        ids = table.strings(column)
        pairs = {(key, source) for key, source in zip(ids, sources or ids, strict=True) if source.strip()}
        if len(set(ids)) < len(ids) and len(pairs) == len({key for key, _ in pairs}):
            return column
    return None


def _numbers(table: Table, column: str) -> list[float | None]:
    found: list[float | None] = []
    for row, cell in enumerate(table.strings(column), 1):
        try:
            value = float(_DECIMAL_COMMA.sub(".", cell.replace("−", "-"))) if cell.strip() else None
        except ValueError:
            value = math.nan
        if value is not None and not math.isfinite(value):
            raise TextkinError(
                f"{table.name}, row {row}, has {quoted([cell])} in {quoted([column])}. "
                "Write a number such as -1.5, or rename the column."
            )
        found.append(value)
    return found
