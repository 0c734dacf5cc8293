"""A checkpoint's transformer in torch, as a tower that gives vectors or a cross-encoder that gives logits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from textkin.encoders.prepared import Prepared
from textkin.encoders.transformer.cross import CrossEncoder
from textkin.encoders.transformer.engine import Engine, TransformerEncoder
from textkin.encoders.vectors import Role
from textkin.runtime.errors import TextkinError
from textkin.runtime.extras import require
from textkin.training.neural import saving
from textkin.training.neural.hardware import device, tensor
from textkin.training.neural.packing import Packing, pack
from textkin.training.neural.rows import Changes

transformers = require("transformers", "train", "Fine-tuning")

Tokens = list[int]
_DROPOUTS = ("embedding_dropout", "mlp_dropout", "hidden_dropout_prob", "attention_probs_dropout_prob")


@contextmanager
def _silence() -> Iterator[None]:
    """transformers would list the weights of the new layers, under a progress bar of its own."""
    log = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()


class _Transformer(nn.Module):
    """Its token table is frozen, unless `train_rows` is called. Make one inside `seeded`."""

    def __init__(
        self, reader: Engine, family: Any, freeze: int, dropout: float | None, **settings: Any
    ) -> None:
        super().__init__()
        self.checkpoint = checkpoint = reader.prepared.checkpoint
        if freeze >= (layers := checkpoint.config["num_hidden_layers"]):
            raise TextkinError(f'--set freeze must be under {layers}, the layers of "{checkpoint.name}".')
        folder = checkpoint.file(checkpoint.body, "model.safetensors").parent
        with _silence():
            config = transformers.AutoConfig.from_pretrained(folder, **settings)
            if dropout is not None:
                config.update({name: dropout for name in _DROPOUTS if hasattr(config, name)})
            # On a CPU, the fused kernel's backward pass takes nearly as long as all the matrix products.
            attention = "eager" if device().type == "cpu" else "sdpa"
            self.network = family.from_pretrained(
                folder, config=config, dtype=torch.float32, attn_implementation=attention
            )
        self.changes: Changes | None = None
        body = self.network.base_model
        self._modern = checkpoint.config["model_type"] == "modernbert"
        for part in (body.embeddings, *(body.layers if self._modern else body.encoder.layer)[:freeze]):
            part.requires_grad_(False)

    def train_rows(self, texts: Sequence[Tokens], pace: float) -> None:
        """Also train the token table's rows that these texts use, that many times faster than the layers."""
        table = self.network.get_input_embeddings().weight
        self.changes = Changes(
            np.fromiter(chain.from_iterable(texts), np.int64), len(table), table.shape[1], pace
        )

    def _pooled(self, texts: Sequence[Tokens], pooling: str, skip: int = 0, **inputs: np.ndarray) -> Tensor:
        """`inputs` are further arguments of the network, with a value for each token."""
        lengths = np.array([len(text) for text in texts])
        packing = pack(lengths)
        ids = tensor(packing.laid(np.fromiter(chain.from_iterable(texts), np.int64)))
        rows = self.network.get_input_embeddings()(ids)
        states = self.network.base_model(
            inputs_embeds=rows + self.changes(ids) if self.changes else rows,
            attention_mask=self._mask(packing),
            position_ids=tensor(packing.position + self.checkpoint.first_position),
            **{name: tensor(packing.laid(values)) for name, values in inputs.items()},
        )[0].flatten(0, 1)
        first = np.minimum(skip, lengths - 1)
        starts = np.cumsum(lengths) - lengths + first
        if pooling == "cls":
            return states[tensor(packing.places[starts])].float()
        kept = np.flatnonzero((packing.text >= 0) & (packing.position >= first[packing.text]))
        sums = states.new_zeros(len(texts), states.shape[1], dtype=torch.float32)
        sums.index_add_(0, tensor(packing.text.flat[kept]), states[tensor(kept)].float())
        return sums / tensor(lengths - first)[:, None]

    def _mask(self, packing: Packing) -> Any:
        """A token sees its own text alone."""
        text, position = (tensor(values)[:, None, :, None] for values in (packing.text, packing.position))
        whole = torch.where(text == text.mT, 0.0, -torch.inf)
        if not self._modern:
            return whole
        far = (position - position.mT).abs() > self.checkpoint.reach
        return {"full_attention": whole, "sliding_attention": whole.masked_fill(far, -torch.inf)}

    def _save_body(self, folder: Path) -> None:
        saving.write_transformer(self.network, self.changes, self.checkpoint, folder)


class Tower(_Transformer):
    """From texts to the vectors that the engine would give, before they are scaled to length 1."""

    def __init__(
        self, prepared: Prepared, max_tokens: int, freeze: int = 0, dropout: float | None = None
    ) -> None:
        reader = TransformerEncoder(prepared, min(max_tokens, prepared.checkpoint.trained_length))
        super().__init__(reader, transformers.AutoModel, freeze, dropout)
        self.read, self._reader = reader.read, reader
        if getattr(self.network, "pooler", None):
            self.network.pooler.requires_grad_(False)
        self.dense = nn.ModuleDict(
            {folder: self._dense(folder) for kind, folder in self.checkpoint.modules if kind == "Dense"}
        )

    def _dense(self, folder: str) -> nn.Module:
        weights = self.checkpoint.weights(folder)
        outputs, inputs = weights["linear.weight"].shape
        linear = nn.Linear(inputs, outputs, bias="linear.bias" in weights)
        linear.load_state_dict(
            {name: torch.tensor(weights[f"linear.{name}"]) for name in linear.state_dict()}
        )
        named = self.checkpoint.read(folder, "config.json").get("activation_function", "Tanh")
        return nn.Sequential(linear, getattr(nn, named.rpartition(".")[2])())

    def forward(self, texts: Sequence[Tokens], role: Role = "text") -> Tensor:
        vectors = self._pooled(texts, self.checkpoint.pooling, self._reader.unpooled(role))
        # Cosines that differ in their third digit would not survive bfloat16.
        with torch.autocast(vectors.device.type, enabled=False):
            for kind, folder in self.checkpoint.modules:
                if kind == "Dense":
                    vectors = self.dense[folder](vectors)
                elif kind == "Normalize":
                    vectors = nn.functional.normalize(vectors)
        return vectors

    def save(self, folder: Path) -> None:
        """As a sentence-transformers checkpoint."""
        self._save_body(folder)
        saving.write_modules(
            self.checkpoint, {name: each.get_submodule("0") for name, each in self.dense.items()}, folder
        )


class Cross(_Transformer):
    """From pairs of texts, read as one, to logits. Its last layers are new."""

    def __init__(
        self, prepared: Prepared, max_tokens: int, freeze: int = 0, dropout: float | None = None
    ) -> None:
        reader = CrossEncoder(prepared, min(max_tokens, prepared.checkpoint.positions))
        super().__init__(
            reader, transformers.AutoModelForSequenceClassification, freeze, dropout, num_labels=1
        )
        self.read, self._max_tokens = reader.read, reader.max_tokens

    def forward(self, pairs: Sequence[Tokens], seconds: np.ndarray) -> Tensor:
        """For what `read` gives."""
        types = np.concatenate(
            [np.arange(len(ids)) >= second for ids, second in zip(pairs, seconds, strict=True)]
        )
        inputs = {} if self._modern else {"token_type_ids": types.astype(np.int64)}
        network = self.network
        pooled = self._pooled(pairs, getattr(network.config, "classifier_pooling", "cls"), 0, **inputs)
        with torch.autocast(pooled.device.type, enabled=False):
            if self._modern:
                return network.classifier(network.head(pooled))[:, 0]
            inner = network.base_model.pooler or nn.Identity()
            return network.classifier(inner(pooled[:, None]))[:, 0]

    def save(self, folder: Path) -> None:
        """As transformers saves a classifier of sequences, which sentence-transformers opens as a CrossEncoder."""
        self._save_body(folder)
        saving.write_limit(self.checkpoint, self._max_tokens, folder)
