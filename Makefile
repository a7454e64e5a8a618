PYTHON ?= python3
SOURCE ?= data/sample
OUT ?= out/$(if $(filter data/sample,$(SOURCE)),sample,corpus)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint

run: .venv/.base
	$(BIN)/discorpus build $(SOURCE) --out $(OUT)

test: lint
	$(BIN)/pytest

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "discorpus needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[all,dev]"
	@touch $@ .venv/.base
