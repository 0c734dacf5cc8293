PYTHON ?= python3
BIN := .venv/bin
# The small CPU build. Only the train extra and the benchmarks' peers use torch.
TORCH := torch==2.13.0

.PHONY: demo test peers

demo: .venv/installed
	$(BIN)/textkin match examples/topics.csv examples/content.csv

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q

peers: benchmarks/peers.txt .venv/installed-dev
	$(BIN)/pip install -q uv
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q $(TORCH)
	$(BIN)/uv pip install -q --python .venv-peers -r benchmarks/peers.txt $(TORCH)
	$(BIN)/uv pip uninstall -q --python .venv-peers torchvision

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q $(TORCH) -e ".[dev]"
	touch $@
