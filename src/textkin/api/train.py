"""`textkin.train` and `textkin.load`."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from textkin.api.labelled import JOBS, Columns, labelled_links, labelled_pairs
from textkin.api.run import Options, Place, one_of, running
from textkin.evaluation.metrics import beta_of
from textkin.formats.decoding import local
from textkin.models import folder
from textkin.models.model import Model
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import counted, note
from textkin.signals.sides import Catalogue, QueryTable
from textkin.training.match import train_match
from textkin.training.pairs import train_pairs


def load(model: Place) -> Model:
    """Open a model folder, to pass as `model=` to the other verbs."""
    return folder.load(local(model))


def train(
    job: str,
    *inputs: object,
    output: Place | None = None,
    text: Sequence[str] | None = None,
    label: str | None = None,
    id: str | None = None,
    catalogue_text: Sequence[str] | None = None,
    catalogue_id: str | None = None,
    within: str | None = None,
    parent: str | None = None,
    metric: str | None = None,
    positive_rate: float | None = None,
    **options: Unpack[Options],
) -> Model:
    """Learn "related" or "duplicate" from tables of labelled pairs, or "match" from queries, a catalogue and links.

    The model is saved to the folder `output`, if given. Its `validation` says how it did on held-out labels.
    """
    one_of(job, JOBS, "The job")
    _check_decisions(job, metric, positive_rate)
    columns = Columns(text, label, id, catalogue_text, catalogue_id, within, parent)
    with running(options) as run:
        path = run.model_destination(output, inputs)
        run.model.head(job)
        if job == "match":
            _, queries, catalogue, links = labelled_links(run, inputs, columns)
            beta = beta_of(metric) if metric else run.model.decisions.beta
            model = train_match(
                run.model, QueryTable(queries), Catalogue(catalogue, run.model.encoders), links, beta
            )
        else:
            found = labelled_pairs(run, job, inputs, columns)
            model = train_pairs(run.model, job, found.left, found.right, found.labels, metric, positive_rate)
        model = replace(model, name=str(path or "in memory"))
        if path:
            folder.save(model, path)
        _summarise(model, path)
        return model


def _check_decisions(job: str, metric: str | None, positive_rate: float | None) -> None:
    if positive_rate is not None and job != "duplicate":
        raise TextkinError("--positive-rate goes with train duplicate.")
    if positive_rate is not None and not 0 < positive_rate < 1:
        raise TextkinError(f"--positive-rate is a share between 0 and 1, not {positive_rate}.")
    if metric is not None and job == "related":
        raise TextkinError("related has no threshold or cut for --metric to choose.")
    if metric == "accuracy" and job == "match":
        raise TextkinError("--metric accuracy goes with train duplicate. For match, give f1, f2 or f0.5.")
    if metric is not None and metric != "accuracy":
        beta_of(metric)


def _summarise(model: Model, path: Path | None) -> None:
    found = model.validation
    figures = ", ".join(
        f"{name} {found['untrained'][name]:.3f} -> {value:.3f}" for name, value in found["trained"].items()
    )
    labels = counted(found["labels"], "link" if model.job == "match" else "label")
    if found["stages"]:
        note(f"Learned from {labels}: {'; '.join(found['stages'])}.")
        note(f"On held-out labels, untrained -> trained: {figures}.")
        if "informed" in found:
            name, value = next(iter(found["informed"].items()))
            note(
                f"For other topics of these curricula, whose rivals' links it remembers: {name} {value:.3f}."
            )
    else:
        figures = ", ".join(f"{name} {value:.3f}" for name, value in found["untrained"].items())
        note(
            f"Kept the untrained model ({figures}): nothing learned from {labels} clearly beat it on held-out ones."
        )
    if path:
        note(f"Saved {path}. Use it with --model {shlex.quote(str(path))}")
