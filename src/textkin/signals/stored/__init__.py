"""Signals that a model's stored parts give: a module for each kind of part, and a group named as the part is.

A module has `of_pairs(part, pairs, signals)`, `of_lists(part, lists, signals)` or the like for each job that it serves.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from textkin.encoders.parts import Part
from textkin.signals.named import unknown

if TYPE_CHECKING:
    from collections.abc import Callable

    from textkin.signals.named import Group


def measurer(part: Part, function: str) -> "Callable[..., Group]":
    """A manifest can name only a module of this package, so opening a model runs no code of its own."""
    known = part.once("known", lambda: part.kind in (module.name for module in iter_modules(__path__)))
    found: Any = getattr(import_module(f"{__name__}.{part.kind}"), function, None) if known else None
    if found is None:
        raise unknown(part.kind)
    return found
