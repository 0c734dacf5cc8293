"""Fetching, against a stand-in for the hub on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import textkin
from textkin.encoders.hub import DEFAULT_ENCODER, LABSE, Source

COMMIT = "c0ffee" + "0" * 34
EMBED = """
import sys
from textkin.cli.main import main
sys.argv = ["textkin", "embed", "texts.txt", "--encoder", sys.argv[1], "-o", "vectors.npy"]
main()
"""
NO_SOCKETS = """
import os, sys
def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        os._exit(99)  # An exception could be swallowed.
sys.addaudithook(forbid)
"""
WATCHED_IMPORTS = """
import os, sys
class Watch:
    def find_spec(self, name, path, target=None):
        if name in ("torch", "transformers", "sentence_transformers"):
            raise ModuleNotFoundError(name)
        if name == "onnxruntime":
            print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.meta_path.insert(0, Watch())
"""


@pytest.fixture
def hub(tiny_encoder):
    """Serves the tiny encoder as `someone/tiny`, and lists the paths that were asked for. A mirror's 404s are bare."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            known = self.path.startswith("/someone/tiny/resolve/")
            file = tiny_encoder / self.path.split("/", 5)[-1]
            body = file.read_bytes() if known and file.is_file() else b""
            self.send_response(200 if body else 404)
            if not body and not server.mirror:
                self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
            if body or not server.mirror:
                self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.mirror = [], False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def embed(hub, tmp_path):
    """Run `textkin embed` in a new process with empty caches, after some code of the test's own."""
    (tmp_path / "texts.txt").write_text("red wool hat\nblue silk scarf\n")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("HF_", "ORT_"))
        and not name.upper().endswith("_PROXY")
        and name != "CI"
    }
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "hub")}
    environment["TEXTKIN_CACHE"] = str(tmp_path / "cache")

    def run(encoder, first=""):
        command = [sys.executable, "-c", first + EMBED, encoder]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("mirror", [False, True])
def test_an_encoder_is_fetched_once_and_a_warm_cache_makes_no_request(
    embed, hub, tiny_encoder, tmp_path, mirror
):
    hub.mirror = mirror
    cold = embed("someone/tiny")
    assert cold.returncode == 0, cold.stderr
    assert "Downloading someone/tiny" in cold.stderr
    assert all(path.startswith("/someone/tiny/resolve/") for path in hub.asked)
    assert f"/someone/tiny/resolve/{COMMIT}/config_sentence_transformers.json" in hub.asked  # Which it lacks.
    (tmp_path / "vectors.npy").unlink()
    warm = embed("someone/tiny", NO_SOCKETS)
    assert warm.returncode == 0, warm.stderr
    expected = textkin.embed(["red wool hat", "blue silk scarf"], encoder=str(tiny_encoder))
    np.testing.assert_allclose(np.load(tmp_path / "vectors.npy"), expected, atol=1e-6)


@pytest.mark.parametrize("mirror", [False, True])
def test_an_unknown_name_gets_one_line_with_the_fix(embed, hub, mirror):
    hub.mirror = mirror
    done = embed("someone/absent")
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    assert '"someone/absent"' in done.stderr.splitlines()[-1]
    assert "give --encoder a folder" in done.stderr.splitlines()[-1]


def test_a_first_run_needs_no_torch_and_turns_telemetry_off_before_the_import(embed, tiny_encoder):
    done = embed(tiny_encoder, NO_SOCKETS + WATCHED_IMPORTS)
    assert (done.returncode, done.stdout) == (0, "telemetry off: 1\n"), done.stderr


@pytest.mark.parametrize("name", [DEFAULT_ENCODER, LABSE])
def test_the_presets_encoders_are_pinned_to_a_commit(name):
    assert len(bytes.fromhex(Source(name).revision)) == 20
