"""Built-in pair heads fitted without one set, to judge how they do on data unlike any that they saw."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from fitting import duplicate, related
from fitting.pair_sets import measure
from textkin.models.model import Model
from textkin.models.presets import choose_model


def left_out(data: Path, preset: str, task: str, names: Iterable[str]) -> Iterator[tuple[str, Model]]:
    """For each name, the preset with a head that saw neither that set nor any derived from it."""
    model, recipe = choose_model(preset=preset), {"related": related, "duplicate": duplicate}[task]
    measured = measure(recipe.sets(data), recipe.signals(model.encoders), model.encoders)
    for name in names:
        rest = {key: found for key, found in measured.items() if not key.startswith(name)}
        yield name, replace(model, heads={task: recipe.fit(rest, model.encoders)})
