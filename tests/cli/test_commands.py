"""The command line, run in this process."""

import io
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import textkin
from textkin.cli.main import run

COMMANDS = [
    "score pairs.csv",
    "dedupe items.csv",
    "match topics.csv items.csv",
    "embed items.csv -o out.npy",
    "train duplicate pairs.csv -o model",
    "eval match topics.csv items.csv links.csv",
]


@pytest.fixture
def textkin_says(capsys):
    def says(command):
        assert run([*shlex.split(command), "--preset", "fast"]) == 0
        return capsys.readouterr()

    return says


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("matc", "Did you mean 'match'"),
        ("match topics.csv", "See textkin match --help."),
        ("match topics.csv items.csv --top many", "'--top'"),
        ("match topics.csv items.csv --top 0", "1 or more"),
        ("match topics.csv items.csv --format xml", "table, kaggle, trec"),
        ("match topics.csv items.csv --format trec --explain", "no column for --explain"),
        ("match topics.csv items.csv --only t9", '"t9"'),
        ("match topics.csv items.csv --labels absent", "Cannot read absent"),
        ("match topics.csv items.csv --labels links.csv -o links.csv", "overwrite an input"),
        ("match - -", "Only one input"),
        ("score pairs.csv --colour", "--colour"),
        ("score absent", "Cannot read absent"),
        ("score .", "is a folder"),
        ("score pairs.csv --task same", "related, duplicate"),
        ("score pairs.csv --preset quick", "fast, balanced, best"),
        ("score pairs.csv --model absent", "no such folder"),
        ("score pairs.csv --model absent --preset fast", "does not go with"),
        ("score pairs.csv --encoder ./absent", "absent"),
        ("score pairs.csv --threads 0", "1 or more"),
        ("score pairs.csv --max-tokens 0", "--max-tokens"),
        ("score pairs.csv --encoding klingon", "klingon"),
        ("score pairs.csv -o out.doc", ".csv"),
        ("score pairs.csv -o absent/out.csv", "no folder"),
        ("score pairs.csv -o ~absent/out.csv", "no folder"),
        ("score pairs.csv --model ~absent/model", "no such folder"),
        ("train related pairs.csv -o ~absent/model", "Cannot write"),
        ("score pairs.csv -o ./pairs.csv", "overwrite an input"),
        (
            "dedupe items.csv --text txt -o out.csv",
            'items.csv has no column "txt". Its columns are id, title.',
        ),
        ("dedupe items.csv --threshold 80", "probability"),
        ("dedupe items.csv --threshold nan", "probability"),
        ("embed items.csv", "--output"),
        ("embed items.csv -o out.csv", ".npy"),
        ("embed items.csv -o -", ".npy"),
        ("train same pairs.csv -o model", "related, duplicate, match"),
        ("train related pairs.csv -o -", "folder"),
        ("train related pairs.csv -o .", "folder of its own"),
        ("train related pairs.csv -o pairs.csv", "is a file"),
        ("train related - - -o model", "Only one input"),
        ("train related pairs.csv -o model --metric f1", "--metric"),
        ("train related pairs.csv -o model --positive-rate 0.1", "train duplicate"),
        ("train related pairs.csv -o model --parent up", "goes with match"),
        ("train duplicate pairs.csv -o model --positive-rate 10", "between 0 and 1"),
        ("train duplicate pairs.csv -o model --metric auc", "f1, f2"),
        ("train match topics.csv items.csv -o model", "QUERIES CATALOGUE LINKS"),
        ("train match topics.csv items.csv links.csv -o model --metric accuracy", "train duplicate"),
        ("eval related pairs.csv --by language", 'no column "language"'),
        ("eval related pairs.csv --report page.pdf", ".html"),
        ("eval related pairs.csv --report -", ".html"),
    ],
)
def test_a_mistake_gets_one_line_a_failing_status_and_no_output(command, message, capsys, untouched):
    assert run([*command.split(), "--quiet"]) in (1, 2)
    out, err = capsys.readouterr()
    assert err.startswith("textkin: ") and message in err and err.count("\n") == 1
    assert not out and untouched()


@pytest.mark.parametrize("command", COMMANDS)
def test_quiet_silences_the_notes_and_nothing_else(command, textkin_says):
    usual = textkin_says(command)
    assert usual.err and textkin_says(f"{command} --quiet") == (usual.out, "")


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_a_pipe_gets_what_a_csv_file_does_and_standard_input_stands_for_a_file(
    command, textkin_says, monkeypatch
):
    name = command.split()[1]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(name).read_bytes())))
    assert not textkin_says(f"{command} -o out.csv").out
    assert textkin_says(command.replace(name, "-")).out == Path("out.csv").read_text()


def test_a_closed_standard_input_is_a_mistake(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", None)
    assert run(["dedupe", "-"]) == 1 and "Standard input is closed" in capsys.readouterr().err


def test_a_terminal_gets_a_readable_table(textkin_says, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = textkin_says("dedupe items.csv").out
    assert "───" in shown and "Irregular verbs" in shown and "," not in shown


def test_trec_lines_go_to_a_pipe_or_a_file_of_any_name(textkin_says):
    lines = textkin_says("match topics.csv items.csv --format trec --top 1").out
    assert [line.split()[:4] for line in lines.splitlines()] == [
        ["t1", "Q0", "c1", "1"],
        ["t2", "Q0", "c2", "1"],
    ]
    textkin_says("match topics.csv items.csv --format trec --top 1 -o my.run")
    assert Path("my.run").read_text() == lines


def test_embed_writes_the_vectors_that_python_returns(textkin_says):
    textkin_says("embed items.csv -o out.npy")
    assert np.array_equal(np.load("out.npy"), textkin.embed("items.csv", preset="fast"))


@pytest.mark.parametrize(
    ("inputs", "figure"),
    [
        ("related pairs.csv", "spearman"),
        ("duplicate pairs.csv", "auc"),
        ("match topics.csv items.csv links.csv", "mrr"),
    ],
)
def test_a_trained_model_is_evaluated_as_json_and_as_a_page(inputs, figure, textkin_says, capsys):
    advice = textkin_says(f"train {inputs} -o 'my model'").err.rpartition("Use it with ")[2]
    assert run(shlex.split(f"eval {inputs} {advice} --json --report page.html")) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["figures"][figure] > 0.8 and "my model#" in found["signature"]
    assert "my model#" in Path("page.html").read_text("utf-8")


def test_the_bare_command_lists_the_others_and_the_version_is_the_packages(capsys):
    assert run([]) == run(["--version"]) == 0
    shown = capsys.readouterr().out
    assert all(command.split()[0] in shown for command in COMMANDS)
    assert shown.endswith(f"textkin {textkin.__version__}\n")
