"""Parts of speech, dependencies and named entities, from an installed spaCy pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from textkin.runtime.errors import TextkinError
from textkin.runtime.extras import require
from textkin.runtime.progress import note, progress
from textkin.text.steps import tokenise

# Parsing costs with length, and a question's shape shows early.
_MOST_CHARACTERS = 1000
_SAMPLE = 2000
# English's stop words are 41% to 53% of Quora, STS-B and PAWS, and under 5% of German, Spanish and Swahili text.
_LEAST_STOP_WORDS = 0.25


@dataclass
class Tagged:
    """A row for each text. Tags and entities are joined by spaces."""

    parts_of_speech: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    roots: list[int] = field(default_factory=list)
    """The place of the first sentence's root among its tokens."""
    entities: list[str] = field(default_factory=list)
    entity_types: list[str] = field(default_factory=list)
    masked: list[str] = field(default_factory=list)
    """The text with each entity replaced by its type."""


def installed_pipelines() -> dict[str, str]:
    """Each one's version by its name, without loading spaCy."""
    return {each.name: each.dist.version if each.dist else "" for each in entry_points(group="spacy_models")}


def fitting_pipeline(texts: Sequence[str]) -> str | None:
    """The installed pipeline whose language has the most stop words in these texts, if it has enough."""
    tokens, shares = tokenise(texts[:: len(texts) // _SAMPLE + 1], ["lower", "words"]), {}
    for name in sorted(installed_pipelines()):
        spacy = require("spacy", "recipes", f"The pipeline {name}")
        stops = spacy.util.get_lang_class(name.partition("_")[0]).Defaults.stop_words
        shares[name] = tokens.among(stops).sum() / max(len(tokens.ids), 1)
    return max(
        (name for name in shares if shares[name] >= _LEAST_STOP_WORDS), key=shares.__getitem__, default=None
    )


def require_pipeline(name: str) -> dict[str, str]:
    """How a model names it. Only an installed pipeline is opened, so that a manifest cannot name code to run."""
    if name not in (installed := installed_pipelines()):
        raise TextkinError(
            f'The spaCy pipeline "{name}" is not installed. Run: python -m spacy download {name}'
        )
    return {"name": name, "version": installed[name]}


@cache
def _opened(name: str, version: str) -> Any:
    spacy = require("spacy", "recipes", f"Tagging with {name}")
    if (found := require_pipeline(name)["version"]) != version:
        note(
            f"The model was trained with {name} {version} and {found} is installed, so its scores may differ."
        )
    return spacy.load(name, exclude=["lemmatizer"])


def tag(texts: Sequence[str], pipeline: Mapping[str, str]) -> Tagged:
    found, starts = Tagged(), (text[:_MOST_CHARACTERS] for text in texts)
    with progress("Tagging", len(texts), "texts") as advance:
        for text, read in zip(texts, _opened(**pipeline).pipe(starts, batch_size=128), strict=True):
            found.parts_of_speech.append(" ".join([token.pos_ or token.tag_ for token in read]))
            found.dependencies.append(" ".join([token.dep_ for token in read]))
            found.roots.append(next((token.i for token in read if token.head.i == token.i), 0))
            entities, masked = read.ents, text
            found.entities.append(" ".join([entity.text for entity in entities]))
            found.entity_types.append(" ".join([entity.label_ for entity in entities]))
            for entity in reversed(entities):
                masked = f"{masked[: entity.start_char]} {entity.label_} {masked[entity.end_char :]}"
            found.masked.append(masked)
            advance(1)
    return found
