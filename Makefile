PYTHON ?= python$(shell cat .python-version)
OUT ?= out/corpus
BIN := .venv/bin
# torch is several gigabytes on Linux, which takes pip minutes and uv seconds.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
# uv compiles nothing, so without stored bytecode each command would start by compiling its libraries.
unexport PYTHONDONTWRITEBYTECODE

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

$(BIN)/uv: .python-version
	@command -v $(PYTHON) >/dev/null || { echo "discorpus needs $(PYTHON). Install it, or run make PYTHON=path/to/it"; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

.venv/.base: pyproject.toml constraints.txt $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

# For the second install, see the convokit extra.
.venv/.all: pyproject.toml constraints.txt $(BIN)/uv
	$(INSTALL) --editable ".[all,dev]"
	$(INSTALL) --no-deps convokit
	@touch $@ .venv/.base
