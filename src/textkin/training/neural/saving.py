"""Writes trained networks in the layout of sentence-transformers, so that they open there as well as here."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from textkin.encoders.checkpoint import Checkpoint
from textkin.training.neural.rows import Changes

_STORED = {"BF16": torch.bfloat16, "F16": torch.float16}


def write_json(content: object, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8")


def write_tensors(tensors: Mapping[str, Tensor], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    found = {name: values.detach().cpu().contiguous() for name, values in tensors.items()}
    save_file(found, folder / "model.safetensors", {"format": "pt"})
    # The library makes the file readable by its owner alone, whatever the user's other files are.
    (folder / "model.safetensors").chmod(folder.stat().st_mode & 0o666)


def write_module_list(kinds: list[str], folder: Path) -> list[str]:
    """Write modules.json, and give each module's subfolder."""
    paths = [f"{at}_{kind}" * bool(at) for at, kind in enumerate(kinds)]
    listed = [
        {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for at, (kind, path) in enumerate(zip(kinds, paths, strict=True))
    ]
    write_json(listed, folder / "modules.json")
    return paths


def _copy(source: Checkpoint, origin: str, name: str, folder: Path) -> None:
    if file := source.source.file(str(PurePosixPath(origin, name))):
        folder.mkdir(exist_ok=True)
        shutil.copyfile(file, folder / name)


def write_transformer(network: Any, changes: Changes | None, source: Checkpoint, folder: Path) -> None:
    """The layers in float32. The token table, most of the size, stays in 16 bits if it came so."""
    table, tensors = network.get_input_embeddings().weight, network.state_dict(keep_vars=True)
    stored = _STORED.get(source.weights().token_table().get_dtype(), torch.float32)
    name = next(name for name, values in tensors.items() if values is table)
    # bfloat16 has too few digits to keep small changes.
    half = torch.float16 if stored != torch.float32 else stored
    write_tensors(tensors | {name: changes.applied(table).to(half) if changes else table.to(stored)}, folder)
    config = network.config.to_diff_dict() | {"architectures": [type(network).__name__], "dtype": "float32"}
    write_json(config, folder / "config.json")
    for file in ("tokenizer.json", "tokenizer_config.json"):
        _copy(source, source.body, file, folder)


def write_modules(source: Checkpoint, dense: Mapping[str, nn.Module], folder: Path) -> None:
    """What follows the transformer in a tower: pooling, dense layers and prompts."""
    modules = [each for each in source.modules if each[0] != "Dropout"] or [
        ("Transformer", ""),
        ("Pooling", ""),
    ]
    paths = write_module_list([kind for kind, _ in modules], folder)
    for (kind, origin), path in zip(modules, paths, strict=True):
        if kind == "Pooling":
            pooling = {
                "word_embedding_dimension": source.config["hidden_size"],
                "pooling_mode_cls_token": source.pooling == "cls",
                "pooling_mode_mean_tokens": source.pooling == "mean",
                "include_prompt": source.pools_prompt,
            }
            write_json(pooling, folder / path / "config.json")
        elif kind == "Dense":
            write_tensors(dense[origin].state_dict(prefix="linear."), folder / path)
            _copy(source, origin, "config.json", folder / path)
    reading = {"max_seq_length": source.trained_length, "do_lower_case": source.lowers}
    write_json(reading, folder / "sentence_bert_config.json")
    _copy(source, "", "config_sentence_transformers.json", folder)


def write_limit(source: Checkpoint, max_tokens: int, folder: Path) -> None:
    """A cross-encoder reads no more of a pair than it was trained on."""
    reading = source.read(source.body, "tokenizer_config.json") | {"model_max_length": max_tokens}
    write_json(reading, folder / "tokenizer_config.json")
    if source.lowers:
        write_json({"do_lower_case": True}, folder / "sentence_bert_config.json")
