"""The one training loop."""

import numpy as np
import pytest
import torch
from torch import nn

from textkin import TextkinError
from textkin.training.neural import loop
from textkin.training.neural.hardware import seeded, tensor
from textkin.training.schedule import Schedule, class_weights
from textkin.training.sitting import sitting

WORDS = np.random.default_rng(0).integers(40, size=(256, 3))
LABELS = (WORDS[:, 0] % 2).astype(float)
ROWS = np.arange(len(LABELS))
PLAN = Schedule(epochs=4, batch=16, rate=0.03, anneal=True)


class Toy(nn.Module):
    def __init__(self, labels=LABELS, stop_after=None):
        super().__init__()
        with seeded(0):
            self.table = nn.Embedding(50, 4, sparse=True)
            self.layers = nn.Sequential(nn.Flatten(), nn.Dropout(0.1), nn.Linear(12, 1))
        self.labels, self.stop_after, self.calls = labels, stop_after, 0

    def forward(self, rows):
        return self.layers(self.table(tensor(WORDS[rows])))[:, 0].float()

    def losses(self, rows, chance):
        self.calls += 1
        if self.calls == self.stop_after:
            raise KeyboardInterrupt
        logits = self(rows) + tensor(chance.normal(0, 0.01, len(rows)))
        return nn.functional.binary_cross_entropy_with_logits(
            logits, tensor(self.labels[rows]), reduction="none"
        )

    def fit(self, plan=PLAN, **options):
        self.history = loop.fit(self, self.losses, ROWS, plan, name="a toy", data=[self.labels], **options)
        return self(ROWS).detach().cpu().numpy()


@pytest.fixture(autouse=True)
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTKIN_CACHE", str(tmp_path))
    return lambda: list(tmp_path.glob("training/*"))


@pytest.fixture
def interrupted(monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        Toy(stop_after=24).fit()


def test_it_learns_and_moves_only_the_rows_in_use():
    toy = Toy()
    before = toy.table.weight.detach().clone()
    assert np.mean((toy.fit() > 0) == LABELS) > 0.9
    assert (toy.table.weight.cpu() != before).any(dim=1).tolist() == [True] * 40 + [False] * 10


def test_the_seed_alone_decides_the_result_and_the_callers_own_is_left_alone():
    state = torch.get_rng_state()
    first = Toy().fit()
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert np.array_equal(Toy().fit(), first)
    assert not np.array_equal(Toy().fit(Schedule(epochs=4, batch=16, rate=0.03, anneal=True, seed=1)), first)


def test_an_interrupted_run_resumes_to_the_same_weights(interrupted, checkpoints, capsys):
    toy = Toy()
    resumed = toy.fit()
    assert toy.calls == 64 - 23
    assert "Resuming a toy after step 23 of 64" in capsys.readouterr().err
    assert not checkpoints()
    assert np.array_equal(resumed, Toy().fit())


def test_ctrl_c_saves_at_once(checkpoints):
    with pytest.raises(KeyboardInterrupt):
        Toy(stop_after=24).fit()
    toy = Toy()
    assert np.array_equal(toy.fit(), Toy().fit())
    assert toy.calls == 64 - 23


def test_a_run_on_other_labels_does_not_resume(interrupted):
    toy = Toy(1 - LABELS)
    toy.fit()
    assert toy.calls == 64


def test_a_damaged_checkpoint_starts_the_run_again(interrupted, checkpoints, capsys):
    checkpoints()[0].write_bytes(b"cut short")
    assert np.array_equal(Toy().fit(), Toy().fit())
    assert "starts again" in capsys.readouterr().err


def test_a_finished_network_is_not_trained_again_when_a_later_step_failed(monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_SECONDS", 0)
    with pytest.raises(MemoryError), sitting():
        first = Toy().fit()
        raise MemoryError
    toy = Toy()
    assert np.array_equal(toy.fit(), first)
    assert toy.calls == 0


def test_it_stops_early_and_returns_to_its_best():
    toy, figures, seen = Toy(), iter([3, 1, 2, np.nan, 0]), []

    def judge():
        seen.append(toy.layers[2].weight.detach().clone())
        return next(figures)

    toy.fit(Schedule(epochs=9, batch=64, rate=0.03), judge=judge)
    assert (toy.history.stopped, toy.history.steps) == ("patience", 16)
    assert torch.equal(toy.layers[2].weight, seen[1])


def test_it_keeps_to_a_time_budget(capsys):
    toy = Toy()
    with sitting(0.002):
        toy.fit(Schedule(epochs=10**6, anneal=True))
    assert toy.history.stopped == "time"
    assert "--minutes" in capsys.readouterr().err


def test_a_loss_that_is_not_finite_stops_it_with_advice():
    with pytest.raises(TextkinError, match=r"step 1: .* finite .* --set rate="):
        Toy(LABELS * np.nan).fit()


def test_class_weights_move_the_predicted_rate():
    noise = (np.random.default_rng(1).random(len(LABELS)) < 0.5).astype(float)
    weights = class_weights(noise, 0.1)
    assert np.average(noise, weights=weights) == pytest.approx(0.1)
    assert np.mean(Toy(noise).fit(weights=weights) > 0) < 0.2 < np.mean(Toy(noise).fit() > 0)


def test_batches_hold_every_row_once_and_rows_of_like_length():
    lengths = np.random.default_rng(0).integers(100, size=len(ROWS))
    batches = PLAN.batches(ROWS, lengths, 0)
    assert sorted(np.concatenate(batches)) == ROWS.tolist()
    assert max(np.ptp(lengths[batch]) for batch in batches) < 15
