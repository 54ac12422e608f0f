PYTHON ?= python3
BIN := .venv/bin
# uv fills the tests' five environments in a fraction of pip's time.
UV := .venv-uv/bin/uv
INSTALL = $(UV) venv --quiet --allow-existing --python $(PYTHON) $(@D) && $(UV) pip install --quiet --python $(@D)
# Python compiles what the tests import once, and only that. Otherwise every server that starts would compile it again.
unexport PYTHONDONTWRITEBYTECODE
NPM = PATH="$(CURDIR)/$(BIN):$$PATH" npm --prefix web
# Installing the package bundles web/ into this file's folder.
PAGES := rpc_server/static/index.html

.PHONY: run test test-duckdb1 lint benchmark vsix

run: .venv/.installed $(PAGES)
	$(BIN)/rpc-server demo

test: .venv/.installed-dev .venv-dbt/.installed .venv-bqemulator/.installed .venv-snowflake/.installed $(PAGES)
	scripts/install-test-programs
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

benchmark: .venv/.installed-dev .venv-dbt/.installed .venv-bqemulator/.installed .venv-snowflake/.installed $(PAGES)
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet uv

.venv/.installed-dev: pyproject.toml | $(UV)
	$(INSTALL) --editable . --requirements pyproject.toml --all-extras --group dev pip
	touch $@ .venv/.installed

.venv-duckdb1/.installed: .venv/.installed-dev
	$(UV) pip install --quiet --python .venv --upgrade --target $(@D) "duckdb~=1.5.0"
	touch $@

$(PAGES): $(shell find web/src web/*.js*) | .venv/.installed
	$(BIN)/pip install --quiet --no-deps --editable .

web/node_modules/.installed-dev: web/package-lock.json .venv/.installed-dev
	$(NPM) ci
	touch $@

# Real dbt, for the tests that compare with it. It stays out of .venv, so that nothing can come to depend on it.
.venv-dbt/.installed: pyproject.toml | $(UV)
	$(INSTALL) --group oracle --override scripts/dbt-overrides.txt
	touch $@

.venv-snowflake/.installed: pyproject.toml | $(UV)
	$(INSTALL) --group fakesnow
	touch $@

.venv-bqemulator/.installed: pyproject.toml | $(UV)
	$(INSTALL) --group bqemulator
	touch $@
