PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.has-textbits
	$(BIN)/python tools/demo.py

# Kernels check no bounds in use, so the tests run a second time with the checks on.
test: $(VENV)/.has-test
	$(BIN)/pytest -q -n auto
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n auto -m "not slow"

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-textbits: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
