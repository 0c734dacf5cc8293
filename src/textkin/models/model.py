"""A model: its encoders, its heads and its decision settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textkin.encoders.choice import Encoders
from textkin.models.head import Head
from textkin.runtime.errors import TextkinError


@dataclass(frozen=True)
class Decisions:
    threshold: float = 0.5
    """The probability from which a given pair counts as a duplicate."""
    dedupe_threshold: float = 0.5
    """The same for neighbours found in a table, where duplicates are rarer and a wrong merge loses a row."""
    beta: float = 2.0
    """A query's cut maximises its expected F-beta."""
    recall_weight: float = 1.0
    """The links expected of a query, as a multiple of its candidates' summed probabilities."""
    assumed_links: float = 0.0
    """The fewest links expected of a topic in a curriculum that the model was not trained on."""
    depth: int = 30
    """How many candidates each search gives a query."""
    floor: float = 0.0
    """A query whose best candidate is under this probability has no match."""
    cutoff: float = 0.0
    """If above 0, a query's cut is every candidate from this probability, whatever its expected F-beta."""


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Heads are `related`, `duplicate` and `match`. A second pass over `match` is `lone`, `rivals` or `informed`."""

    name: str
    encoders: Encoders
    heads: Mapping[str, Head]
    decisions: Decisions
    job: str | None = None
    """What it was trained for. A built-in model does every job."""
    memory: np.ndarray | None = None
    """The training links, as fingerprints of a topic and an item, by which the `informed` head knows its rivals."""
    validation: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<textkin model {self.name}{f' for {self.job}' if self.job else ''}>"

    def head(self, job: str) -> Head:
        if job not in self.heads:
            raise TextkinError(
                f'The model {self.name} was trained for "{self.job}", not "{job}". '
                f"Leave out --model, or make one with: textkin train {job}"
            )
        return self.heads[job]
