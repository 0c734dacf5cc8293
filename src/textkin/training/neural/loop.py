"""The one training loop, for every network."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import note, progress
from textkin.training.neural import checkpoints
from textkin.training.neural.hardware import device, mixed_precision, seeded, tensor
from textkin.training.neural.trainee import Trainee, assign
from textkin.training.schedule import Schedule
from textkin.training.sitting import sitting

Losses = Callable[[np.ndarray, np.random.Generator], Tensor]
"""From a batch's rows to a loss for each, or one for all. Any chance must come from the generator, or from torch."""

_SAVE_SECONDS = 120.0


@dataclass
class History:
    steps: int = 0
    seconds: float = 0.0
    judged: list[float] = field(default_factory=list)
    """The judge's figure at each check."""
    stopped: str = ""
    """Why it ended: `epochs`, `patience` or `time`."""


def fit(
    network: nn.Module,
    losses: Losses,
    rows: np.ndarray,
    schedule: Schedule,
    *,
    name: str,
    data: Iterable[object],
    lengths: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    judge: Callable[[], float] | None = None,
) -> History:
    """Train `network` on `rows`, and leave it in evaluation mode at its best.

    `data` is all that `losses` reads, as arrays, lists and settings: with the starting weights, it tells a run that was
    interrupted from any other. `lengths` puts rows of like length in one batch, and `weights` weighs their losses; both
    are indexed by row. `judge` gives a figure on held-out rows, of which less is better.
    """
    run = _Run(network.to(device()), losses, schedule, name, weights, judge)
    known = [name, replace(schedule, share=1), rows, lengths, weights, *data, *run.trainee.parameters]
    steps, per_epoch = schedule.steps(len(rows)), math.ceil(len(rows) / schedule.batch)
    per_check = max(round(per_epoch / schedule.checks), 1)
    batches = lru_cache(1)(lambda epoch: schedule.batches(rows, lengths, epoch))
    with (
        sitting() as whole,
        seeded(schedule.seed),
        run.resuming(whole.checkpoint(checkpoints.identity(known)), steps) as history,
        progress(f"Training {name}", steps, "steps") as advance,
    ):
        advance(history.steps)
        started, allowed = time.monotonic() - history.seconds, history.seconds + whole.seconds(schedule.share)
        while not history.stopped:
            epoch, place = divmod(history.steps, per_epoch)
            done = max(history.steps / steps, min(history.seconds / max(allowed, 1e-9), 1))
            run.step(batches(epoch)[place], schedule.factor(history.steps, steps, done))
            history.seconds = time.monotonic() - started
            advance(1)
            stopped = "epochs" if history.steps >= steps else "time" * (history.seconds >= allowed)
            run.review(stopped, bool(stopped) or history.steps % per_check == 0)
    if history.stopped == "time":
        note(f"Training {name} used its share of --minutes after {history.steps:,} of {steps:,} steps.")
    network.eval()
    return history


class _Run:
    """One network's training, a step at a time."""

    def __init__(
        self,
        network: nn.Module,
        losses: Losses,
        schedule: Schedule,
        name: str,
        weights: np.ndarray | None,
        judge: Callable[[], float] | None,
    ) -> None:
        self._network, self._losses, self._schedule = network, losses, schedule
        self._name, self._weights, self._judge = name, weights, judge
        self.trainee, self._history = Trainee(network, schedule), History()
        self._whole = True
        """Whether the weights, the optimisers and the history agree, as they do not in the middle of an update."""

    @contextmanager
    def resuming(self, file: Path, steps: int) -> Iterator[History]:
        if state := checkpoints.read(file):
            self.trainee.restore(state)
            self._history = History(**state["history"])
            note(f"Resuming {self._name} after step {self._history.steps:,} of {steps:,}.")
        self._file, self._saved = file, time.monotonic()
        try:
            yield self._history
        except (KeyboardInterrupt, SystemExit):
            if self._whole and self._history.steps:
                self._save()
            raise

    def step(self, batch: np.ndarray, factor: float) -> None:
        chance = np.random.default_rng([self._schedule.seed, 1, self._history.steps])
        torch.manual_seed(int(chance.integers(2**62)))
        self._network.train()
        with mixed_precision(self._schedule.half):
            each = self._losses(batch, chance).float()
        if not self.trainee.learn(
            (each if self._weights is None else each * tensor(self._weights[batch])).mean()
        ):
            raise TextkinError(
                f"Training {self._name} stopped at step {self._history.steps + 1:,}: its loss or gradient is no "
                f"longer a finite number. Try a lower rate, such as --set rate={self._schedule.rate / 5:g}."
            )
        self._whole = False
        self.trainee.update(factor)
        self._history.steps += 1

    def review(self, stopped: str, check: bool) -> None:
        """After each step: ask the judge if it is time to, decide whether to stop, and save now and then."""
        history = self._history
        if self._judge and check:
            self._network.eval()
            with torch.no_grad(), mixed_precision(self._schedule.half):
                history.judged.append(float(np.nan_to_num(float(self._judge()), nan=np.inf)))
            since = len(history.judged) - 1 - int(np.argmin(history.judged))
            self.trainee.best = self.trainee.best if since else self.trainee.values()
            stopped = stopped or "patience" * (since >= self._schedule.patience)
        if stopped and self.trainee.best:
            assign(self.trainee.parameters, self.trainee.best)
        history.stopped, self._whole = stopped, True
        # A finished network is kept too, for a command that has more to do.
        if time.monotonic() - self._saved > _SAVE_SECONDS or (
            stopped and history.seconds > _SAVE_SECONDS / 10
        ):
            self._save()

    def _save(self) -> None:
        state = self.trainee.state(bool(self._history.stopped))
        checkpoints.write(self._file, state | {"history": asdict(self._history)})
        self._saved = time.monotonic()
