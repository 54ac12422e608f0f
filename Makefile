PYTHON ?= python3
BIN := .venv/bin
# pip 25.1 is the first that installs dependency groups.
NEW_VENV = $(PYTHON) -m venv $(@D) && $(@D)/bin/python -m pip install --quiet --upgrade "pip>=25.1"
# An editable install has none, and where Python may not write it, every server that starts would compile its source.
BYTECODE = $(BIN)/python -m compileall -q rpc_server
NPM = PATH="$(CURDIR)/$(BIN):$$PATH" npm --prefix web
# Installing the package bundles web/ into this file's folder.
PAGES := rpc_server/static/index.html

.PHONY: run test lint benchmark

run: .venv/.installed $(PAGES)
	$(BIN)/rpc-server demo

test: .venv/.installed-dev .venv-dbt/.installed $(PAGES)
	scripts/install-test-programs
	$(BYTECODE)
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.installed-dev web/node_modules/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed-dev .venv-dbt/.installed $(PAGES)
	$(BYTECODE)
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.installed: pyproject.toml
	$(NEW_VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[postgres,databricks]" --group dev
	touch $@

$(PAGES): $(shell find web/src web/*.js*) | .venv/.installed
	$(BIN)/pip install --quiet --no-deps --editable .

web/node_modules/.installed-dev: web/package-lock.json .venv/.installed-dev
	$(NPM) ci
	touch $@

# Real dbt, for the tests that compare with it. It stays out of .venv, so that nothing can come to depend on it.
.venv-dbt/.installed: pyproject.toml
	$(NEW_VENV)
	.venv-dbt/bin/python scripts/skip_experimental_parser.py
	.venv-dbt/bin/pip install --quiet --group oracle
	touch $@
