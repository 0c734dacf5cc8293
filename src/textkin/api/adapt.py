"""`textkin.adapt`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from textkin.api.learning import Method, saved
from textkin.api.run import Options, Place, running
from textkin.formats.documents import read_documents
from textkin.models.model import Model
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import counted, note
from textkin.text.corpus import split_corpus
from textkin.training.adapt import TUNING, adapt_model
from textkin.training.choices import Changes
from textkin.training.sitting import sitting

_LEAST_SENTENCES = 10


def adapt(
    *inputs: object,
    output: Place | None = None,
    text: Sequence[str] | None = None,
    finetune: bool = False,
    recipe: str | None = None,
    set: Changes | None = None,
    minutes: float | None = None,
    **options: Unpack[Options],
) -> Model:
    """Learn a language or a subject from text with no labels: plain files, tables, or lists of texts.

    The model is saved to the folder `output`, if given. It does every job, and `train` can start from it.
    """
    method = Method("adapt", finetune, recipe, set, minutes, finetune_settings=TUNING)
    if not inputs:
        raise TextkinError("adapt needs at least one file, table or list of texts.")
    with running(options) as run, sitting(minutes):
        path, start = run.model_destination(output, inputs), run.model
        if not recipe and (start.job or start.encoders.parts):
            raise TextkinError(
                f"The model {start.name} has already been {'trained' if start.job else 'adapted'}. "
                "Adapt once, on all the text and without --model, and then give the result to train --model."
            )
        corpus = split_corpus(read_documents(inputs, text or (), run.reading))
        if (found := len(corpus.sample(_LEAST_SENTENCES))) < _LEAST_SENTENCES:
            raise TextkinError(
                f"The text has {counted(found, 'distinct sentence')}. "
                f"adapt needs at least {_LEAST_SENTENCES}, and does best with a few hundred or more."
            )
        model = method.follow(corpus, start) if recipe else adapt_model(start, corpus, method.settings)
        note(f"Learned from {counted(len(corpus), 'sentence')}.")
        return saved(replace(model, validation={"labels": 0, "sentences": len(corpus)}), path)
