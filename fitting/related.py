"""The built-in relatedness head."""

from pathlib import Path

from benchmarks.datasets import PairSet, pairs
from fitting import pair_sets as derive
from textkin.encoders.choice import Encoders
from textkin.models.head import Head, linear
from textkin.training.network import Plan
from textkin.training.stages import network_stage

# Chosen on the dev splits of STS-B and SemRel. The enciphered pairs teach the head when to trust spelling.
WEIGHTS = {
    "stsb": 1,
    "stsb-translated": 1,
    "stsb-across": 0.05,
    "stsb-enciphered": 2,
    "quora": 0.1,
    "quora-enciphered": 0.3,
    "korean": 0.1,
    "unrelated": 0.5,
}


def signals(encoders: Encoders) -> list[str]:
    words = [
        f"words.{name}"
        for name in ("unanswered_share_least", "unanswered_share_most", "unanswered_mass_most")
    ]
    spelling = [f"spelling.{name}" for name in ("cosine", "root", "length", "length_ratio")]
    return [
        *["meaning.cosine", "meaning.strangeness"] * encoders.contextual,
        "static.cosine",
        *spelling,
        *words,
    ]


def _graded(data: Path, name: str, low: float) -> PairSet:
    binary = pairs(data / "pairs" / name / "train.csv").sample(4000)
    return PairSet(binary.left, binary.right, low + (0.9 - low) * binary.labels)


def sets(data: Path) -> dict[str, PairSet]:
    stsb, quora = derive.stsb(data), _graded(data, "quora", 0.3)
    secret = [derive.enciphered(quora.sample(120, seed), seed) for seed in range(8)]
    written = derive.written_pairs(derive.written(), {("anchor", "reworded"): 1.0})
    return {
        "stsb": stsb["english"],
        "stsb-translated": stsb["translated"],
        "stsb-across": stsb["across"],
        "stsb-enciphered": derive.joined(
            [derive.enciphered(stsb["english"].sample(150, seed), seed) for seed in range(12)]
        ),
        "quora": quora,
        "quora-enciphered": derive.joined(secret),
        "korean": _graded(data, "korean", 0.15),
        "unrelated": derive.joined(
            [derive.unrelated(written, 2000), *(derive.unrelated(part, 100) for part in secret)]
        ),
    }


def fit(measured: derive.Measured, encoders: Encoders) -> Head:
    """The mean of a plain mix of meaning and spelling, which travels well, and a network that knows more."""
    values, labels, weights = derive.mixed(measured, WEIGHTS)
    names = signals(encoders)
    plain = network_stage(values, [names[0], "spelling.cosine"], labels, Plan(), weights=weights)
    network = network_stage(
        values, names, labels, Plan(hidden=16, steps=2000, rate=0.01, decay=2e-3), weights=weights
    )
    return Head((plain, network, linear({"stage.1": 0.5, "stage.2": 0.5})))
