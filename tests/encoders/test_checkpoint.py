import json
import re

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import textkin
from textkin import TextkinError


def refusal(folder, **options):
    with pytest.raises(TextkinError) as caught:
        textkin.embed(["red hat"], encoder=str(folder), **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def listing(*kinds):
    return json.dumps([{"type": f"sentence_transformers.models.{kind}", "path": ""} for kind in kinds])


@pytest.mark.parametrize(
    ("file", "change", "named"),
    [
        ("config.json", {"model_type": "mpnet"}, 'architecture "mpnet"'),
        ("config.json", {"hidden_act": "mish"}, 'activation "mish"'),
        ("config.json", {"position_embedding_type": "relative_key"}, 'position embedding "relative_key"'),
        ("config.json", {"is_decoder": True}, "one-way attention"),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, 'pooling "lasttoken"'),
        ("1_Pooling/config.json", {"pooling_mode": ["cls", "mean"]}, 'pooling "cls+mean"'),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "max_tokens"),
        ("modules.json", listing("Transformer", "LSTM"), 'module "LSTM"'),
        ("modules.json", listing("StaticEmbedding", "Dense"), 'module "Dense"'),
    ],
)
def test_what_the_engine_lacks_is_refused_by_name(altered, tiny_encoder, file, change, named):
    message = refusal(altered(tiny_encoder, {file: change}))
    assert named in message
    assert "which textkin lacks" in message


@pytest.mark.parametrize("kept", [0, 0.001, 0.9])
@pytest.mark.parametrize(
    ("original", "preset"),
    [("tiny_encoder", "balanced"), ("tiny_encoder", "fast"), ("model2vec_folder", "fast")],
)
def test_a_weights_file_cut_short_is_named_with_the_fix(request, altered, original, preset, kept):
    file = altered(request.getfixturevalue(original)) / "model.safetensors"
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert re.match(
        rf"{re.escape(str(file))} is damaged .* Copy it again", refusal(file.parent, preset=preset)
    )


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("config.json", '{"model_type": "be'),
        ("config.json", "[1]"),
        ("config.json", '{"model_type": "bert"}'),
        ("config.json", {"hidden_size": "wide"}),
        ("config.json", {"hidden_size": 32}),
        ("config.json", {"num_attention_heads": 5}),
        ("modules.json", '[{"path": ""}]'),
        ("modules.json", '{"type": "Transformer"}'),
        ("1_Pooling/config.json", "null"),
        ("sentence_bert_config.json", ""),
        ("tokenizer.json", '{"version": "1.0", "mod'),
        ("tokenizer.json", "{}"),
        ("tokenizer.json", "[]"),
        ("tokenizer.json", {"model": None}),
        ("tokenizer.json", {"model": {"type": "Runes"}}),
    ],
)
def test_a_broken_config_or_tokenizer_is_named_with_the_fix(altered, tiny_encoder, file, content):
    folder = altered(tiny_encoder, {file: content})
    assert re.match(rf"{re.escape(str(folder / file))} is damaged .* Copy it again", refusal(folder))


@pytest.mark.parametrize(
    "file", ["config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"]
)
def test_a_missing_file_is_named_with_the_fix(altered, tiny_encoder, file):
    assert f"has no {file}. Load it in sentence-transformers" in refusal(altered(tiny_encoder, {file: None}))


def test_a_missing_folder_is_named(tmp_path):
    assert f'"{tmp_path / "absent"}" is neither a folder nor a hub name' in refusal(tmp_path / "absent")


def test_a_missing_tensor_is_named(altered, tiny_encoder):
    folder = altered(tiny_encoder, {"config.json": {"num_hidden_layers": 3}})
    assert 'no tensor "encoder.layer.2.attention' in refusal(folder)


@pytest.mark.parametrize(
    ("original", "preset"),
    [("tiny_encoder", "balanced"), ("tiny_encoder", "fast"), ("model2vec_folder", "fast")],
)
def test_a_tokenizer_with_more_tokens_than_the_table_is_refused(request, altered, original, preset):
    file = altered(request.getfixturevalue(original)) / "model.safetensors"
    tensors = load_file(file)
    table = next(name for name in tensors if name == "embeddings" or "word_embeddings" in name)
    save_file(tensors | {table: tensors[table][:10]}, file)
    assert re.search(r"tokenizer\.json is damaged .* 10 ", refusal(file.parent, preset=preset))


def test_tensors_saved_under_a_task_head_or_older_names_are_found(engine, altered, tiny_encoder):
    file = altered(tiny_encoder) / "model.safetensors"
    older = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in load_file(file).items()
    }
    save_file(older, file)
    found, expected = (engine(folder).encode(["red hat"]).vectors for folder in (file.parent, tiny_encoder))
    np.testing.assert_array_equal(found, expected)
