import json
import shutil
from dataclasses import replace

import pytest

import textkin
from textkin import TextkinError
from textkin.models import folder
from textkin.models.presets import choose_model

PAIRS = [("red hat", "a red hat"), ("tea", "the train")]


@pytest.fixture
def model(model2vec_folder):
    return choose_model(encoder=model2vec_folder)


@pytest.fixture
def saved(model, tmp_path):
    folder.save(model, tmp_path / "model")
    return tmp_path / "model"


def edit(saved, change):
    manifest = json.loads((saved / "textkin.json").read_text())
    change(manifest)
    (saved / "textkin.json").write_text(json.dumps(manifest))


def test_a_saved_model_is_json_and_arrays_and_scores_the_same_wherever_it_is_moved(model, saved):
    assert {file.name for file in saved.iterdir()} == {"textkin.json", "arrays.safetensors"}
    loaded = textkin.load(saved.rename(saved.with_name("moved")))
    assert folder.digest(loaded) == folder.digest(model)
    for task in ("related", "duplicate"):
        assert textkin.score(PAIRS, task=task, model=loaded) == textkin.score(PAIRS, task=task, model=model)


@pytest.mark.parametrize("name", ["textkin.json", "arrays.safetensors"])
@pytest.mark.parametrize("kept", [0, 100, None], ids=["emptied", "cut", "deleted"])
def test_a_damaged_file_is_refused_by_name(saved, name, kept):
    file = saved / name
    file.unlink() if kept is None else file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(TextkinError, match=name):
        textkin.load(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.pop("heads"),
        lambda manifest: manifest.update(format="one"),
        lambda manifest: manifest["decisions"].update(threshold="high"),
        lambda manifest: manifest["encoders"].update(checkpoints=[]),
        lambda manifest: manifest["heads"]["related"].pop(),
        lambda manifest: manifest["heads"]["related"][0]["signals"].pop(),
        lambda manifest: manifest["heads"]["related"][0].update(offset="stage.9"),
    ],
)
def test_a_damaged_manifest_is_refused(saved, change):
    edit(saved, change)
    with pytest.raises(TextkinError, match=r"is damaged.*train it again"):
        textkin.load(saved)


def test_a_newer_format_is_refused(saved):
    edit(saved, lambda manifest: manifest.update(format=folder.FORMAT + 1, heads=None))
    with pytest.raises(TextkinError, match=r"newer textkin.*Upgrade"):
        textkin.load(saved)


def test_what_is_no_model_is_refused_with_the_option_to_use(saved, model2vec_folder):
    for path, message in [
        (model2vec_folder, "--encoder"),
        ("fast", "--preset"),
        (saved / "textkin.json", "is a file"),
    ]:
        with pytest.raises(TextkinError, match=message):
            textkin.load(path)


def test_saving_again_replaces_a_model_whole(model, saved):
    (saved / "match-9.trees.json").write_text("{}")
    folder.save(replace(model, job="related"), saved)
    assert textkin.load(saved).job == "related"
    assert len(list(saved.parent.rglob("*"))) == 3


@pytest.mark.parametrize(
    ("beside_a_model", "name"),
    [
        (True, "notes.txt"),
        (True, "family.trees.json"),
        (True, "match-1.trees.json/notes.txt"),
        (False, "notes.txt"),
        (False, "textkin.json"),
    ],
)
def test_saving_never_deletes_a_users_file(model, saved, beside_a_model, name):
    if not beside_a_model:
        shutil.rmtree(saved)
    (saved / name).parent.mkdir(exist_ok=True)
    (saved / name).write_text("mine")
    for target in (saved, saved / name):
        with pytest.raises(TextkinError):
            folder.save(model, target)
    assert (saved / name).read_text() == "mine"


def test_a_weights_file_cut_short_is_named_with_the_fix(tiny_encoder, tmp_path):
    weights = shutil.copytree(tiny_encoder, tmp_path / "encoder") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1000])
    with pytest.raises(TextkinError, match=r"model\.safetensors.*again"):
        textkin.score(PAIRS, encoder=weights.parent)
