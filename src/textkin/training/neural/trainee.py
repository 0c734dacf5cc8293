"""A network's trained parameters, with their optimisers and the best values so far."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from textkin.training.schedule import Schedule


def assign(parameters: Sequence[Tensor], values: Sequence[Tensor]) -> None:
    for parameter, value in zip(parameters, values, strict=True):
        parameter.data.copy_(value)


class Trainee:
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

    def learn(self, loss: Tensor) -> bool:
        """Work out the gradients, and say whether they and the loss are finite."""
        loss.backward()
        size = nn.utils.clip_grad_norm_(self._dense, 1.0) if self._dense else 0
        return bool(torch.isfinite(loss.detach() + size))

    def update(self, factor: float) -> None:
        """Take a step, at that share of the rate."""
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * factor
            optimiser.step()
            optimiser.zero_grad()

    def values(self) -> list[Tensor]:
        return [each.detach().to("cpu", copy=True) for each in self.parameters]

    def state(self, finished: bool) -> dict[str, Any]:
        optimisers = [] if finished else [each.state_dict() for each in self._optimisers]
        return {"values": self.values(), "best": [] if finished else self.best, "optimisers": optimisers}

    def restore(self, state: dict[str, Any]) -> None:
        assign(self.parameters, state["values"])
        self.best = state["best"]
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=False):
            optimiser.load_state_dict(saved)
