# `make demo` and `make test` set up everything they need in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-kernels lint generated gpu-check gpu-wheels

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

# With $(PYTHON) as it is, plus any wheels in .wheels, so it needs no network. See docs/accelerators.md.
gpu-check:
	$(if $(wildcard .wheels/*.whl),$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-index --no-deps --upgrade --target build/gpu-site .wheels/*.whl)
	PYTHONPATH=$(CURDIR)/build/gpu-site$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) tools/gpu_check.py $(ARGS)

# What an x86-64 machine with Python 3.12, JAX, Orbax, pytest and the usual scientific packages lacks.
GPU_WHEELS := appdirs astunparse cityhash cramjam diastatic-malt==2.15.3 fissix gast google-crc32c google-re2 keras namex \
	optree pybase64 simplejpeg termcolor tf-slim==1.1.0 unicode-age
gpu-wheels:
	rm -rf .wheels
	$(PYTHON) -m pip download --quiet --no-deps --only-binary=:all: --python-version 3.12 --dest .wheels \
		$(foreach tag,2_28 2_27 2_17,--platform manylinux_$(tag)_x86_64) --platform manylinux2014_x86_64 $(GPU_WHEELS)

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
