"""What only a real process shows: imports, pipes and signals."""

import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

TEXTKIN = [sys.executable, "-m", "textkin"]
SLOW_DISK = """
import os, signal, time
from textkin.cli.main import main

def stall(descriptor):
    if any(name.endswith(".part") for name in os.listdir()):
        print("writing", flush=True)
        time.sleep(60)

os.fsync = stall
# A test run in the background hands down an ignored Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


def without(modules, commands):
    """Run the commands in a process that cannot import those modules."""
    script = f"""
import sys
sys.modules.update(dict.fromkeys({modules!r}))
from textkin.cli.main import run
sys.exit(max(run(command.split()) for command in {commands!r}))
"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_help_imports_nothing_heavy():
    commands = [f"{name} --help" for name in ("", "match", "dedupe", "score", "embed", "train", "eval")]
    done = without(["numpy", "polars", "onnxruntime", "scipy"], commands)
    assert (done.returncode, done.stderr, done.stdout.count("Usage:")) == (0, "", 7)


def test_built_in_heads_need_neither_xgboost_nor_torch():
    jobs = ["score pairs.csv", "dedupe items.csv", "match topics.csv items.csv", "eval duplicate pairs.csv"]
    commands = [f"{job} -q --preset {preset}" for job in jobs for preset in ("fast", "balanced")]
    done = without(["xgboost", "torch", "transformers", "sklearn", "pandas", "pyarrow"], commands)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_pipe_carries_utf8_under_any_locale(model2vec_folder):
    done = subprocess.run(
        [*TEXTKIN, "dedupe", "-", "-q", "--encoder", model2vec_folder],
        input="чай\nчай\n".encode(),
        capture_output=True,
        env=os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"},
    )
    assert done.stdout.decode() == "text,group,keep,duplicate_of,score\nчай,1,true,,\nчай,1,false,1,1.0\n"


@pytest.mark.parametrize("command", ["dedupe items.csv", "eval related pairs.csv"])
def test_a_closed_pipe_ends_the_run_in_silence(command, model2vec_folder):
    arguments = [*TEXTKIN, *command.split(), "-q", "--encoder", model2vec_folder]
    with subprocess.Popen(arguments, stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", ["dedupe items.csv -o links.csv", "train related pairs.csv -o model"])
def test_a_signal_during_the_write_leaves_everything_as_it_was(number, command, model2vec_folder, untouched):
    arguments = [sys.executable, "-c", SLOW_DISK, *command.split(), "-q", "--encoder", model2vec_folder]
    with subprocess.Popen(arguments, stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline() == b"writing\n" and not untouched()
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + number)
    assert untouched()
