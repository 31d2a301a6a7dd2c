# `make demo` and `make test` set up everything they need in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-kernels lint generated

demo: $(VENV)/installed
	$(BIN)/python -m tfcompat examples/train_classifier.py

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile
	$(BIN)/python -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile tests/keras2
	TFCOMPAT_POSING_GPUS=2 $(BIN)/python -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile tests/accelerator
	TFCOMPAT_XLA=always $(BIN)/python -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile conformance

# What depends most on the version of JAX. With a newer PYTHON and another VENV, it tests the newest one.
test-kernels: $(VENV)/installed-dev
	$(BIN)/python -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile tests/tiers tests/runtime
	TFCOMPAT_XLA=always $(BIN)/python -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile conformance

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy tfcompat
	$(BIN)/lint-imports

# The table of supported names and the stubs for editors. A test fails when they are stale.
generated: $(VENV)/installed
	$(BIN)/python tools/generate.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "tfcompat needs Python 3.11 or newer: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps "tf-keras==2.21.*" wrapt  # the first requires TensorFlow
	touch $@ $(VENV)/installed
