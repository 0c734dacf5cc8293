"""The one training loop, for every network."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import note, progress
from textkin.training.neural import checkpoints
from textkin.training.neural.hardware import device, mixed_precision, seeded, tensor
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


class _Trainee:
    """A network's trained parameters, with their optimisers and the best values so far."""

    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        self.parameters = [each for each in network.parameters() if each.requires_grad]
        self.best: list[Tensor] = []
        tables = {id(each.weight) for each in network.modules() if getattr(each, "sparse", False)}
        self._dense = [each for each in self.parameters if id(each) not in tables]
        sparse = [each for each in self.parameters if id(each) in tables]

        def groups(parameters: list[nn.Parameter]) -> list[dict[str, Any]]:
            return [
                {
                    "params": [each],
                    "peak": schedule.rate * getattr(each, "pace", 1),
                    "weight_decay": schedule.decay * (each.ndim > 1),
                }
                for each in parameters
            ]

        self._optimisers: list[torch.optim.Optimizer] = []
        if self._dense:
            self._optimisers.append(torch.optim.AdamW(groups(self._dense), fused=True))
        # A table made with `sparse=True` has only the rows in use updated.
        if sparse:
            self._optimisers.append(torch.optim.SparseAdam(groups(sparse)))

    def step(self, loss: Tensor, factor: float) -> bool:
        """Whether the loss and its gradients were finite. If not, nothing has changed."""
        loss.backward()
        gradients = [each.grad for each in self._dense if each.grad is not None]
        size = nn.utils.get_total_norm(gradients)
        if finite := bool(torch.isfinite(loss.detach() + size)):
            nn.utils.clip_grads_with_norm_(self._dense, 1.0, size)
            for optimiser in self._optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = group["peak"] * factor
                optimiser.step()
        for each in self.parameters:
            each.grad = None
        return finite

    def values(self) -> list[Tensor]:
        return [each.detach().to("cpu", copy=True) for each in self.parameters]

    def take(self, values: list[Tensor]) -> None:
        for parameter, value in zip(self.parameters, values, strict=True):
            parameter.data.copy_(value)

    def state(self, finished: bool) -> dict[str, Any]:
        optimisers = [] if finished else [each.state_dict() for each in self._optimisers]
        return {"values": self.values(), "best": [] if finished else self.best, "optimisers": optimisers}

    def restore(self, state: dict[str, Any]) -> None:
        self.take(state["values"])
        self.best = state["best"]
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=False):
            optimiser.load_state_dict(saved)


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
    trainee = _Trainee(network.to(device()), schedule)
    known = [name, replace(schedule, share=1), rows, lengths, weights, *data, *trainee.parameters]
    steps, per_epoch = schedule.steps(len(rows)), math.ceil(len(rows) / schedule.batch)
    per_check = max(round(per_epoch / schedule.checks), 1)
    batches = lru_cache(1)(lambda epoch: schedule.batches(rows, lengths, epoch))
    with sitting() as whole, seeded(schedule.seed), progress(f"Training {name}", steps, "steps") as advance:
        file, history = whole.checkpoint(checkpoints.identity(known)), History()
        if state := checkpoints.read(file):
            trainee.restore(state)
            history = History(**state["history"])
            note(f"Resuming {name} after step {history.steps:,} of {steps:,}.")
            advance(history.steps)
        started = saved = time.monotonic()
        earlier, allowed = history.seconds, history.seconds + whole.seconds(schedule.share)

        def save() -> None:
            checkpoints.write(file, trainee.state(bool(history.stopped)) | {"history": asdict(history)})

        while not history.stopped:
            epoch, place = divmod(history.steps, per_epoch)
            batch, chance = batches(epoch)[place], np.random.default_rng([schedule.seed, 1, history.steps])
            torch.manual_seed(int(chance.integers(2**62)))
            network.train()
            with mixed_precision(schedule.half):
                each = losses(batch, chance).float()
            loss = (each if weights is None else each * tensor(weights[batch])).mean()
            done = max(history.steps / steps, min(history.seconds / max(allowed, 1e-9), 1))
            if not trainee.step(loss, schedule.factor(history.steps, steps, done)):
                raise TextkinError(
                    f"Training {name} stopped at step {history.steps + 1:,}: its loss or gradient is no longer a "
                    f"finite number. Try a lower rate, such as --set rate={schedule.rate / 5:g}."
                )
            history.steps, history.seconds = history.steps + 1, earlier + time.monotonic() - started
            advance(1)
            history.stopped = "epochs" if history.steps >= steps else "time" * (history.seconds >= allowed)
            if judge and (history.stopped or history.steps % per_check == 0):
                _check(network, trainee, judge, schedule, history)
            if history.stopped and trainee.best:
                trainee.take(trainee.best)
            # A finished network is kept too, for a command that trains several.
            if time.monotonic() - saved > _SAVE_SECONDS / (10 if history.stopped else 1) or (
                history.stopped and file.exists()
            ):
                save()
                saved = time.monotonic()
    if history.stopped == "time":
        note(f"Training {name} used its share of --minutes after {history.steps:,} of {steps:,} steps.")
    network.eval()
    return history


def _check(
    network: nn.Module, trainee: _Trainee, judge: Callable[[], float], schedule: Schedule, history: History
) -> None:
    network.eval()
    with torch.no_grad(), mixed_precision(schedule.half):
        history.judged.append(float(np.nan_to_num(float(judge()), nan=np.inf)))
    since = len(history.judged) - 1 - int(np.argmin(history.judged))
    if not since:
        trainee.best = trainee.values()
    elif since >= schedule.patience:
        history.stopped = history.stopped or "patience"
