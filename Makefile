PYTHON ?= python3
OUT ?= out/corpus
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test lint browser

run: .venv/.base
ifdef SOURCE
	$(BIN)/discorpus build "$(SOURCE)" --out "$(OUT)"
else
	$(BIN)/discorpus connectives data/connectives --out out/sample-connectives
	$(BIN)/discorpus build data/sample --out out/sample
endif

test: lint browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The report's tests open it in Chromium, and skip without it.
browser:
	@if ! command -v chromium >/dev/null && command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ]; then \
		apt-get -qq update && apt-get -qq install --yes --no-install-recommends chromium fonts-liberation >/dev/null; \
	fi

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "discorpus needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

# The second install matters only on Python 3.14: see the convokit extra.
.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[all,dev]"
	$(INSTALL) --no-deps convokit
	@touch $@ .venv/.base
