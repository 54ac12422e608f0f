PYTHON ?= python3
BIN := .venv/bin
# pip 25.1 is the first that installs dependency groups.
NEW_VENV = $(PYTHON) -m venv $(@D) && $(@D)/bin/python -m pip install --quiet --upgrade "pip>=25.1"
# An editable install has none, and where Python may not write it, every server that starts would compile its source.
BYTECODE = $(BIN)/python -m compileall -q rpc_server
NPM = PATH="$(CURDIR)/$(BIN):$$PATH" npm --prefix web
# Installing the package bundles web/ into this file's folder.
PAGES := rpc_server/static/index.html

.PHONY: run test test-duckdb1 lint benchmark vsix

run: .venv/.installed $(PAGES)
	$(BIN)/rpc-server demo

test: .venv/.installed-dev .venv-dbt/.installed .venv-bqemulator/.installed .venv-snowflake/.installed $(PAGES)
	scripts/install-test-programs
	$(BYTECODE)
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

# The tests that lean hardest on DuckDB's own behaviour, on the oldest series that we support.
test-duckdb1: .venv/.installed-dev .venv-duckdb1/.installed
	PYTHONPATH=.venv-duckdb1 $(BIN)/pytest -n 2 --dist loadfile \
		-k "not duckdb_2 and not postgres and not databricks and not added" \
		tests/adapters/test_conformance.py::TestDuckDB tests/adapters/test_duckdb_sharing.py \
		tests/writes/test_rule.py \
		tests/server/test_confinement.py tests/lifecycles/test_external.py tests/lifecycles/test_keys_and_history.py \
		tests/lifecycles/test_models.py::test_columns_are_synced_around_an_index

lint: .venv/.installed-dev web/node_modules/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run lint

# The VS Code extension, as clients/vscode/dist/rpc-server.vsix. It needs Node 20 or later.
vsix:
	npm --prefix clients/vscode install --no-audit --no-fund
	npm --prefix clients/vscode run package

benchmark: .venv/.installed-dev .venv-dbt/.installed $(PAGES)
	$(BYTECODE)
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.installed: pyproject.toml
	$(NEW_VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[mcp,sqlfluff,postgres,databricks,bigquery,snowflake,lsp]" --group dev
	touch $@

.venv-duckdb1/.installed: .venv/.installed-dev
	$(BIN)/pip install --quiet --upgrade --target $(@D) "duckdb~=1.5.0"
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

.venv-snowflake/.installed: pyproject.toml
	$(NEW_VENV)
	.venv-snowflake/bin/pip install --quiet --no-compile --group fakesnow
	touch $@

.venv-bqemulator/.installed: pyproject.toml
	$(NEW_VENV)
	.venv-bqemulator/bin/pip install --quiet --no-compile --group bqemulator
	touch $@
