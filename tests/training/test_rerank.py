"""`train rerank`, and the cptm recipe, on a made-up language pair."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import textkin
from textkin import TextkinError
from textkin.cli.main import run
from textkin.evaluation.translation import count
from textkin.formats.sentences import read_sentences
from textkin.signals.stored.phrases import layers, read_phrases
from textkin.signals.texts import Texts
from textkin.training.reranking.expected import Objective
from textkin.training.reranking.phrases import Problem, matching_gradient
from textkin.training.reranking.topics import word_topics

WORDS = 12


def lists(path, seed, size=50, total=None, hint=True, marks=False):
    """Word `sN` translates as `tN`. One of two hypotheses is right, so consensus cannot tell."""
    chance, lines, given = random.Random(seed), [], {"source": [], "reference": []}
    for number in range(size):
        truth = chance.sample(range(WORDS), 6)
        options = [truth, [*truth[:4], *chance.sample(sorted(set(range(WORDS)) - set(truth)), 2)]]
        chance.shuffle(options)
        given["source"].append(" ".join(f"s{word}" for word in truth))
        given["reference"].append(" ".join(f"t{word}" for word in truth))
        for place, words in enumerate(options):
            wrong = sum(a != b for a, b in zip(words, truth, strict=True))
            text = " ".join(f"t{word}" + f" |{at}-{at}|" * marks for at, word in enumerate(words))
            features = (
                f"noise= {chance.random()}" + f" hint= {-wrong}" * hint + " rare= 1" * (number % 3 == place)
            )
            lines.append(f"{number} ||| {text} ||| {features} ||| {total(wrong) if total else -place}\n")
    path.write_text("".join(lines))
    return path, given


def bleu(found, model):
    return textkin.evaluate("rerank", found[0], **found[1], model=model).figures["bleu"]


def corpus():
    chance = random.Random(9)
    rows = [chance.sample(range(WORDS), 3) for _ in range(300)]
    return [[" ".join(f"{side}{word}" for word in row) for row in rows] for side in "st"]


@pytest.fixture
def no_encoder(monkeypatch):
    monkeypatch.setattr(
        "textkin.encoders.choice.Named.prepare", lambda _: pytest.fail("An encoder was opened.")
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rerank")
    path, given = lists(folder / "train.nbest", 0)
    return textkin.train("rerank", path, **given, preset="fast", output=folder / "model")


@pytest.mark.usefixtures("no_encoder")
def test_a_telling_feature_is_learned_and_works_on_new_lists(trained, tmp_path):
    new = lists(tmp_path / "new", 1)
    assert bleu(new, None) < 85
    assert bleu(new, trained.name) == pytest.approx(100)
    result = textkin.evaluate("rerank", new[0], **new[1], model=trained)
    assert "Training the head" in result.html()
    assert max(result.importance, key=result.importance.get) == "feature hint"


def test_sparse_and_new_features_may_come_and_go_but_a_dense_one_is_needed(trained, tmp_path):
    path, given = lists(tmp_path / "new", 1)
    path.write_text(path.read_text().replace("rare=", "other="))
    assert textkin.rerank(path, source=given["source"], model=trained) == given["reference"]
    with pytest.raises(TextkinError, match='reads the features "hint"'):
        textkin.rerank(lists(path, 1, hint=False)[0], source=given["source"], model=trained)


def test_a_sentence_s_choice_does_not_depend_on_its_batch(trained, tmp_path, monkeypatch):
    path, given = lists(tmp_path / "new", 1)
    whole = textkin.rerank(path, source=given["source"], model=trained, all=True)
    monkeypatch.setattr("textkin.jobs.rerank._BATCH_CHARACTERS", 1)
    assert textkin.rerank(path, source=given["source"], model=trained, all=True) == whole


@pytest.mark.usefixtures("no_encoder")
@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_a_decoder_that_is_right_keeps_its_order(tmp_path, metric):
    path, given = lists(tmp_path / "a", 0, total=lambda wrong: -wrong)
    model = textkin.train("rerank", path, **given, metric=metric, preset="fast", output=tmp_path / "model")
    assert model.validation["kept"] == "decoder"
    assert textkin.rerank(path, model=model) == given["reference"]


def test_training_further_on_too_little_keeps_the_starting_model(trained, tmp_path):
    path, given = lists(tmp_path / "few", 2, size=5)
    model = textkin.train("rerank", path, **given, model=trained)
    assert model.validation["kept"] == "untrained"
    assert bleu(lists(tmp_path / "new", 1), model) == pytest.approx(100)


def test_the_better_system_is_learned_and_found_again_by_name_or_place(tmp_path, capsys):
    right = [f"sentence number {n} is right" for n in range(30)]
    outputs = {"a": [f"wrong {n}" for n in range(30)], "b": [f"wrong {n} too" for n in range(30)], "c": right}
    for name, texts in outputs.items():
        (tmp_path / name).write_text("\n".join(texts))
    model = textkin.train("rerank", *(tmp_path / name for name in "abc"), reference=right, preset="fast")
    assert textkin.rerank(*(tmp_path / name for name in "cab"), model=model) == right
    assert textkin.rerank(*outputs.values(), model=model) == right
    with pytest.raises(TextkinError, match="weighs 3 systems"):
        textkin.rerank(tmp_path / "a", tmp_path / "c", model=model)


def test_the_encoder_is_read_only_where_it_helps(tiny_encoder, tmp_path, monkeypatch):
    chance, words = random.Random(0), "red blue green wool silk hat scarf tea rice boil station train".split()  # noqa: SIM905
    found = [[" ".join(chance.sample(words, 5)) for _ in range(4)] for _ in range(60)]
    right = [chance.choice(each) for each in found]
    source = [text.upper() for text in right]
    # The encoder ignores case here, and no other signal does.
    monkeypatch.setattr(
        "textkin.signals.hypotheses.Texts",
        lambda texts, encoders: Texts([t.lower() for t in texts], encoders),
    )
    model = textkin.train(
        "rerank", found, source=source, reference=right, encoder=tiny_encoder, output=tmp_path / "m"
    )
    assert model.validation["optional"]["meaning.cosine"]["taken"]
    assert np.mean(np.equal(textkin.rerank(found, source=source, model=model), right)) > 0.9
    with pytest.raises(TextkinError, match="--source"):
        textkin.rerank(found, model=model)

    path, given = lists(tmp_path / "a", 0)
    model = textkin.train("rerank", path, **given, encoder=tiny_encoder)
    monkeypatch.setattr(
        "textkin.encoders.choice.Named.prepare", lambda _: pytest.fail("An encoder was opened.")
    )
    assert bleu((path, given), model) == pytest.approx(100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": None}, "--reference"),
        ({"reference": [""] * 50}, "nothing to learn from"),
        ({"metric": "f1"}, "one of bleu, chrf"),
        ({"corpus": ["a", "b"]}, "--corpus goes with --recipe cptm"),
        ({"recipe": "cptm"}, "needs a parallel corpus"),
        ({"recipe": "cptm", "corpus": [["a"], ["b", "c"]]}, "ends after 1 sentence"),
        ({"recipe": "cptm", "corpus": [["a"], ["b"]]}, "no word in common"),
    ],
)
def test_what_cannot_be_trained_is_refused(tmp_path, options, message):
    path, given = lists(tmp_path / "a", 0)
    with pytest.raises(TextkinError, match=message):
        textkin.train("rerank", path, **given | options, preset="fast")


def numerical(function, weights, step=1e-6):
    found = [np.zeros_like(each) for each in weights]
    for layer, slopes in zip(weights, found, strict=True):
        for place in np.ndindex(layer.shape):
            for sign in (1, -1):
                layer[place] += sign * step
                slopes[place] += sign * function(weights) / (2 * step)
                layer[place] -= sign * step
    return np.vstack(found)


def small_weights():
    random = np.random.default_rng(0)
    return random.normal(0, 0.5, (2 * WORDS, 3)), random.normal(0, 0.5, (3, 3))


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
@pytest.mark.parametrize("gain", ["sentence", "corpus"])
def test_the_gradient_is_the_numerical_one(tmp_path, metric, gain):
    path, given = lists(tmp_path / "a", 0, size=4, marks=True)
    sentences = list(read_sentences([path], **given))
    vocabulary = {word: at for at, word in enumerate(f"{side}{n}" for side in "st" for n in range(WORDS))}
    objective = Objective(count(metric, sentences, "none"), np.full(4, 2))
    if gain == "sentence":
        objective = replace(objective, gains=objective.counts.sentence())
    problem = Problem(read_phrases(sentences, None, vocabulary)[0], objective, -np.arange(8.0) % 2, 0.7, 1.3)
    found = np.vstack(problem.gradient(small_weights())[1])
    assert np.abs(found).max() > 0.1
    np.testing.assert_allclose(found, numerical(lambda w: problem.gradient(w)[0], small_weights()), atol=1e-5)


def test_the_gradient_of_pretraining_is_the_numerical_one():
    words = sparse.csr_array(np.random.default_rng(1).poisson(0.2, (8, 2 * WORDS)) * 1.0)

    def likelihood(weights):
        left, right = np.split(layers(words, *weights)[1], 2)
        chances = np.exp(left @ right.T)
        return np.log(chances.diagonal() ** 2 / chances.sum(axis=0) / chances.sum(axis=1)).sum()

    found = np.vstack(matching_gradient(words, small_weights()))
    np.testing.assert_allclose(found, numerical(likelihood, small_weights()), atol=1e-5)


def test_topics_bring_together_words_that_share_documents():
    counts = np.kron(np.eye(3), np.random.default_rng(0).poisson(2, (40, 4)))
    topics = word_topics(sparse.csr_array(counts.astype(np.float32)), 3, 30, 0).argmax(axis=1).reshape(3, 4)
    assert (topics == topics[:, :1]).all() and len(set(topics[:, 0])) == 3


def cptm(path, given, **settings):
    settings = {"topics": 16, "passes": 10} | settings
    return textkin.train("rerank", path, **given, recipe="cptm", corpus=corpus(), preset="fast", set=settings)


@pytest.mark.usefixtures("no_encoder")
@pytest.mark.parametrize("settings", [{}, {"optimiser": "sgd", "rate": 0.5}, {"pretrain": 10, "epochs": 0}])
def test_cptm_learns_which_phrases_translate_which(tmp_path, settings):
    model = cptm(*lists(tmp_path / "a", 0, hint=False, marks=True), **settings)
    assert model.validation["optional"]["phrases.score"]["taken"]
    assert len(model.validation["curves"]["phrases"]) < 50
    assert bleu(lists(tmp_path / "new", 1, hint=False, marks=True), model) > 93
    with pytest.raises(TextkinError, match="with phrase marks"):
        bleu(lists(tmp_path / "new", 1, hint=False), model)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("optimiser", ["lbfgs", "sgd"])
@pytest.mark.parametrize("smoothing", [0, 1e-300, 1e3, 1e300])
def test_cptm_stays_finite_at_any_smoothing_factor(tmp_path, optimiser, smoothing):
    found = lists(tmp_path / "a", 0, size=25, hint=False, total=lambda wrong: -1e6 * wrong)
    model = cptm(*found, optimiser=optimiser, smoothing=smoothing, force=True)
    assert all(np.isfinite(each).all() for each in model.encoders.parts["phrases"].arrays.values())
    assert "NaN" not in json.dumps(model.validation)
    assert bleu(found, model) > 0


@pytest.mark.usefixtures("no_encoder")
def test_a_cptm_model_carries_its_phrase_table_to_the_ordinary_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    given, new = lists(Path("a"), 0, hint=False)[1], lists(Path("new"), 1, hint=False)[1]
    table = [f"s{a} ||| t{b} ||| 0.1" for a in range(WORDS) for b in range(WORDS)]
    files = {"src": given["source"], "ref": given["reference"], "new.src": new["source"], "table": table}
    for name, lines in (files | dict(zip(("c.s", "c.t"), corpus(), strict=True))).items():
        Path(name).write_text("\n".join(lines))
    command = (
        "train rerank a --source src --reference ref --recipe cptm --corpus c.s c.t --phrase-table table"
    )
    assert run([*command.split(), "--preset", "fast", "--set", "topics=16", "-o", "model"]) == 0
    assert "phrase pairs of 100 of 100" in capsys.readouterr().err
    Path("table").unlink()
    assert run(["rerank", "new", "--source", "new.src", "--model", "model"]) == 0
    assert np.mean(np.equal(capsys.readouterr().out.splitlines(), new["reference"])) > 0.85
