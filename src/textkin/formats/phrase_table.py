"""A Moses phrase table: `source ||| target ||| probabilities`, and any further fields."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from textkin.runtime.errors import TextkinError

# A model stores its table and holds it in memory, at some 400 bytes a pair.
_MOST_PAIRS = 3_000_000
# Where Moses floors a logarithm.
_LOWEST = -100.0


@dataclass(frozen=True)
class PhraseTable:
    options: dict[str, list[tuple[str, Sequence[float]]]]
    """Each source phrase's translations, with the logarithms of their probabilities."""
    width: int
    longest: int
    """The most words in a source phrase."""


def read_phrase_table(lines: Iterable[str], name: str) -> PhraseTable:
    options: dict[str, list[tuple[str, Sequence[float]]]] = {}
    width = 0
    for at, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if at > _MOST_PAIRS:
            raise TextkinError(
                f"{name} has over {_MOST_PAIRS:,} phrase pairs. Filter it to the sentences that you will rerank, "
                "or have the decoder mark its phrases."
            )
        try:
            source, target, scores = (field.split() for field in line.split("|||", 3)[:3])
            logs = tuple(max(math.log(value), _LOWEST) if value else _LOWEST for value in map(float, scores))
        except ValueError:
            logs = ()
        width = width or len(logs)
        if not logs or len(logs) != width or not math.isfinite(sum(logs)):
            raise TextkinError(
                f'{name}, line {at}, is not of the form "source ||| target ||| probabilities", '
                "with as many of those on every line."
            )
        options.setdefault(" ".join(source), []).append((" ".join(target), logs))
    if not options:
        raise TextkinError(f"{name} has no phrase pairs.")
    return PhraseTable(options, width, max(source.count(" ") + 1 for source in options))


def phrase_table_lines(table: PhraseTable) -> Iterable[str]:
    for source, options in table.options.items():
        for target, logs in options:
            yield f"{source} ||| {target} ||| {' '.join(f'{math.exp(value):.7g}' for value in logs)}"
