from types import SimpleNamespace

import numpy as np
import pytest

import textkin
from textkin import TextkinError
from textkin.encoders.transformer.engine import TransformerEncoder


@pytest.mark.parametrize(
    ("saturating", "chosen"), [((), "int8"), (("int8",), "uint8"), (("int8", "uint8"), "float32")]
)
def test_the_self_check_passes_over_products_that_saturate(
    engine, tiny_encoder, monkeypatch, saturating, chosen
):
    def session(self, kind, precision):
        # Without VNNI, each pair of products stops at the top of an int16.
        pair = min(2 * 255 * 127, 32767) if precision in saturating else 2 * 255 * 127
        sums = np.full((16, 64), 32 * (pair - 2 * 128 * 127) / 127**2)
        return SimpleNamespace(run=lambda outputs, inputs: [sums])

    monkeypatch.setattr(TransformerEncoder, "_open", session)
    assert engine(tiny_encoder).precision == chosen


def test_the_environment_can_choose_the_precision(engine, tiny_encoder, monkeypatch):
    monkeypatch.setenv("TEXTKIN_PRECISION", "float32")
    assert engine(tiny_encoder).precision == "float32"
    monkeypatch.setenv("TEXTKIN_PRECISION", "int4")
    with pytest.raises(TextkinError, match=r'TEXTKIN_PRECISION .* not "int4"'):
        engine(tiny_encoder).encode(["tea"])


@pytest.mark.parametrize("limit", [0, 3, 513])
def test_a_token_limit_that_the_network_cannot_meet_is_refused(engine, tiny_encoder, limit):
    with pytest.raises(TextkinError, match="--max-tokens must be from 4 to 512"):
        engine(tiny_encoder, max_tokens=limit)


def test_no_texts_give_no_vectors(engine, tiny_encoder):
    assert engine(tiny_encoder).encode([]).vectors.shape == (0, 64)


def test_a_lowering_checkpoint_ignores_case(engine, altered, tiny_encoder):
    folder = altered(tiny_encoder, {"sentence_bert_config.json": {"do_lower_case": True}})
    np.testing.assert_allclose(
        engine(folder).encode(["Red HAT"]).vectors, engine(tiny_encoder).encode(["red hat"]).vectors
    )


@pytest.mark.parametrize(
    "huge", ["red wool " * 11_200, "x" * 100_000, "茶" * 34_000], ids=["words", "run", "han"]
)
def test_a_100_kb_text_is_counted_as_read_in_part(tiny_encoder, capsys, huge):
    for _ in ("encoded", "from the cache"):
        vectors = textkin.embed(["red hat", huge, "tea"], encoder=str(tiny_encoder), quiet=False)
        assert "read 1 text only in part, up to 512 tokens" in capsys.readouterr().err
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
