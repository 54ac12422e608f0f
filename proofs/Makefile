# Outside tools and suites, run unchanged against rpc-dbt. CI runs none of them: `make -C proofs` runs them all.
PYTHON ?= python3
UV := ../.venv-uv/bin/uv
INSTALL = $(UV) venv --quiet --allow-existing --python $(PYTHON) $(@D) && $(UV) pip install --quiet --python $(@D)

unexport PYTHONDONTWRITEBYTECODE
export DO_NOT_TRACK := 1
export DAGSTER_DISABLE_TELEMETRY := 1
export PYTHONPATH := $(abspath ..)

.PHONY: all dagster cosmos adapter-suite adapter-suite-duckdb adapter-suite-postgres

all: dagster cosmos adapter-suite

# PROJECT names another dbt project than the demo's. The orchestrators' environments hold neither dbt nor rpc-server.
dagster cosmos: %: .venv-engine/.installed .venv-%/.installed
	PATH="$(CURDIR)/.venv-$@/bin:$(CURDIR)/.venv-engine/bin:$$PATH" python -m proofs.under_$@ $(PROJECT)

adapter-suite: adapter-suite-duckdb adapter-suite-postgres

# ARGS go to pytest, as in ARGS="-k Snapshot --real-dbt".
adapter-suite-duckdb adapter-suite-postgres: adapter-suite-%: .venv-engine/.installed-suite
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 .venv-engine/bin/pytest -c pytest.ini --warehouse $* $(ARGS) \
		.venv-engine/lib/python*/site-packages/dbt/tests/adapter

.venv-engine/.installed: ../pyproject.toml | $(UV)
	$(INSTALL) --editable "..[postgres]"
	touch $@

.venv-engine/.installed-suite: .venv-engine/.installed
	$(INSTALL) --override ../scripts/dbt-overrides.txt \
		"dbt-tests-adapter~=1.20.0" "dbt-core~=1.12.0" dbt-duckdb dbt-postgres pytest pandas
	touch $@

# dagster-dbt imports dateutil, but does not require it.
.venv-dagster/.installed: | $(UV)
	$(INSTALL) "dagster-dbt~=0.29.27" python-dateutil
	touch $@

.venv-cosmos/.installed: | $(UV)
	$(INSTALL) "astronomer-cosmos~=1.15.1" "apache-airflow~=3.3.2"
	touch $@

$(UV):
	$(MAKE) -C .. .venv-uv/bin/uv
