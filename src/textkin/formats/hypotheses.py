"""One sentence's candidate translations, whatever they were read from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Hypothesis(NamedTuple):
    text: str
    system: str = ""
    """The input that it came from, where there are several, or what a table's `system` column says."""
    score: float | None = None
    """The decoder's. Higher is better, and it compares only with the same system's."""
    names: tuple[str, ...] = ()
    values: Sequence[float] = ()
    """The decoder's features, one for each of `names`."""
    alignment: str = ""
    """Source and target positions: of phrases, as `0-1=0 2=1-2`, or of words, as `0-0 1-2`."""
    origin: str | int | None = None
    """Its line of an n-best list, or its row of a table."""


@dataclass
class Sentence:
    number: int
    """From 0, as n-best lists count."""
    hypotheses: list[Hypothesis]
    source: str | None = None
    references: list[str] = field(default_factory=list)
