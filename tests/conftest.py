"""A private cache, and tiny random encoders that need no network."""

import json
import os

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

# On a busy machine, torch's threads would spend many times longer spinning for each other than working.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

WORDS = """the a of to and in is it for on with how what where do can i you my not red blue green wool silk
hat scarf tea rice boil station train log login fails password reset order fractions adding numbers cells
plants"""
WINDOWED, WHOLE = "sliding_attention", "full_attention"
BIASES = {"attention_bias": True, "mlp_bias": True, "norm_bias": True}
NETWORKS = {
    "modernbert": ("modernbert", {"layer_types": [WHOLE, WINDOWED, WINDOWED, WHOLE]}),
    "modernbert-biases-windowed-last": ("modernbert", {"layer_types": [WHOLE, WINDOWED, WINDOWED], **BIASES}),
    "modernbert-all-windowed": ("modernbert", {"layer_types": [WINDOWED] * 2, "hidden_activation": "silu"}),
    "bert": ("bert", {}),
    "roberta": ("roberta", {"hidden_act": "gelu_new", "type_vocab_size": 1}),
    "xlm-roberta": ("xlm-roberta", {"hidden_act": "relu", "layer_norm_eps": 1e-5}),
}


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests, and the processes that they start, out of the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEXTKIN_CACHE", str(folder))
        patch.delenv("TEXTKIN_CACHE_MB", raising=False)
        patch.delenv("TEXTKIN_PRECISION", raising=False)
        yield folder


@pytest.fixture(scope="session")
def tiny_tokenizer():
    """Reads each of `WORDS` as one token, and any other text, in any script, in pieces down to bytes."""
    merges = [(f"Ġ{word[:at]}", word[at]) for word in WORDS.split() for at in range(len(word))]
    merges = list(dict.fromkeys(merges))
    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    tokens = [*special, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE({token: at for at, token in enumerate(tokens)}, merges))
    tokenizer.add_special_tokens(special)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 0), ("[SEP]", 2)],
    )
    return tokenizer


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, tiny_tokenizer):
    """A sentence-transformers folder: a random BERT of 64 dimensions, mean pooled. Copy it to change it."""
    folder, random = tmp_path_factory.mktemp("tiny-encoder"), np.random.default_rng(0)
    width, inner, layers, positions, vocabulary = 64, 128, 2, 512, tiny_tokenizer.get_vocab_size()
    tensors = {
        "embeddings.word_embeddings.weight": random.normal(0, 1, (vocabulary, width)),
        "embeddings.position_embeddings.weight": random.normal(0, 0.1, (positions, width)),
        "embeddings.token_type_embeddings.weight": random.normal(0, 0.1, (2, width)),
    }
    shapes = {"embeddings.LayerNorm": (width,), "pooler.dense": (width, width)}
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = (width, width)
        shapes |= {f"{layer}.intermediate.dense": (inner, width), f"{layer}.output.dense": (width, inner)}
        shapes |= {f"{layer}.attention.output.LayerNorm": (width,), f"{layer}.output.LayerNorm": (width,)}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = random.normal(len(shape) == 1, 0.05, shape)
        tensors[f"{name}.bias"] = random.normal(0, 0.02, shape[0])
    config = {
        "model_type": "bert",
        "vocab_size": vocabulary,
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "max_position_embeddings": positions,
        "pad_token_id": 1,
    }
    settings = {
        "config.json": config,
        "modules.json": _modules(Transformer="", Pooling="1_Pooling"),
        "1_Pooling/config.json": {"word_embedding_dimension": width, "pooling_mode_mean_tokens": True},
        "sentence_bert_config.json": {"max_seq_length": positions},
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "[PAD]"},
    }
    return _save(folder, tensors, tiny_tokenizer, settings)


@pytest.fixture(scope="session")
def model2vec_folder(tmp_path_factory):
    """A Model2Vec folder of 32 dimensions. It knows `WORDS`, a to z and 0 to 9. Copy it to change it."""
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    tokens = dict.fromkeys(["[PAD]", "[UNK]", *WORDS.split(), *letters, *(f"##{each}" for each in letters)])
    tokenizer = Tokenizer(models.WordPiece({token: at for at, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tensors = {"embeddings": np.random.default_rng(0).standard_normal((len(tokens), 32))}
    settings = {
        "config.json": {"model_type": "model2vec", "hidden_dim": 32, "normalize": True},
        "modules.json": _modules(StaticEmbedding=".", Normalize="1_Normalize"),
    }
    return _save(tmp_path_factory.mktemp("model2vec"), tensors, tokenizer, settings)


@pytest.fixture(params=NETWORKS)
def network(request):
    """Each kind of network that `build` makes."""
    return request.param


@pytest.fixture
def build(tmp_path, tiny_tokenizer):
    """Save a random checkpoint with sentence-transformers, and give its folder."""
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    def save(network, pooling="mean", after=(), include_prompt=True, prompts=None, length=1100):
        kind, options = NETWORKS[network]
        sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 2, "pad_token_id": 1}
        sizes |= {"vocab_size": tiny_tokenizer.get_vocab_size(), "max_position_embeddings": 1102}
        sizes |= {
            "num_hidden_layers": len(options.get("layer_types", "ab")),
            "bos_token_id": 0,
            "eos_token_id": 2,
        }
        if kind == "modernbert":
            rope = {WHOLE: {"rope_theta": 5000.0}, WINDOWED: {"rope_theta": 50.0}}
            sizes |= {"local_attention": 16, "rope_parameters": rope, "cls_token_id": 0, "sep_token_id": 2}
        torch.manual_seed(0)
        body = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes | options))
        body.save_pretrained(tmp_path / "body")
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=tiny_tokenizer,
            pad_token="[PAD]",
            cls_token="[CLS]",
            sep_token="[SEP]",
            model_input_names=["input_ids", "attention_mask", *["token_type_ids"] * (kind == "bert")],
        )
        tokenizer.save_pretrained(tmp_path / "body")
        first = modules.Transformer(str(tmp_path / "body"), max_seq_length=length)
        pool = modules.Pooling(64, pooling, include_prompt=include_prompt)
        model = SentenceTransformer(modules=[first, pool, *after], prompts=prompts, device="cpu")
        # As first made, norms and biases do nothing and attention is flat, which would hide mistakes in them.
        for name, values in model.named_parameters():
            is_scale = "norm.weight" in name.lower()
            values.data.normal_(float(is_scale), 0.2 if is_scale else 0.1)
        model.save(str(tmp_path / "saved"), create_model_card=False)
        return tmp_path / "saved"

    return save


def _modules(**paths):
    return [
        {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for at, (kind, path) in enumerate(paths.items())
    ]


def _save(folder, tensors, tokenizer, settings):
    save_file({name: each.astype(np.float32) for name, each in tensors.items()}, folder / "model.safetensors")
    tokenizer.save(str(folder / "tokenizer.json"))
    for name, content in settings.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder
