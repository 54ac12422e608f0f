"""Has dagster-dbt materialize a project with `rpc-dbt`: all of it, a subset, and a model with a failing check."""

import json
from pathlib import Path

from dagster import AssetExecutionContext, AssetSelection, DagsterInstance, materialize
from dagster_dbt import DbtCliResource, dbt_assets

from proofs.projects import add_failing_check, project_copy


def materialized(project: Path, selection: AssetSelection | None = None):
    """Return the definition of the project's assets, and the result of one run."""
    resource = DbtCliResource(project_dir=str(project), dbt_executable="rpc-dbt")
    parsed = resource.cli(["parse", "--quiet"], target_path=Path("target")).wait()
    manifest = json.loads((parsed.target_path / "manifest.json").read_text())

    @dbt_assets(manifest=manifest)
    def assets(context: AssetExecutionContext, dbt: DbtCliResource):
        yield from dbt.cli(["build"], context=context).stream()

    instance = DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}})
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    result = materialize(
        [assets],
        resources={"dbt": resource},
        selection=selection,
        instance=instance,
        run_config=quiet,
        raise_on_error=False,
    )
    ephemeral = {node["name"] for node in manifest["nodes"].values() if node["config"]["materialized"] == "ephemeral"}
    return assets, ephemeral, result


def reported(result):
    """Return the keys of the assets that were materialized, and whether each check passed."""
    assets = {event.asset_key for event in result.get_asset_materialization_events()}
    return assets, {each.asset_check_key: each.passed for each in result.get_asset_check_evaluations()}


def main() -> None:
    with project_copy(__doc__) as project:
        defined, ephemeral, result = materialized(project)
        assets, checks = reported(result)
        assert result.success
        assert assets == {key for key in defined.keys if key.path[-1] not in ephemeral}, assets ^ defined.keys
        assert checks == dict.fromkeys(defined.check_keys, True), checks
        summary = [f"Whole project: {len(assets)} assets and {len(checks)} checks."]

        key = min(check.asset_key for check in checks)
        own = {check: True for check in checks if check.asset_key == key}
        for selection, expected in (
            (AssetSelection.assets(key), ({key}, own)),
            (AssetSelection.assets(key).without_checks(), ({key}, {})),
            (AssetSelection.checks(min(own)), (set(), {min(own): True})),
        ):
            result = materialized(project, selection)[2]
            assert result.success and reported(result) == expected, reported(result)
        summary.append("Subsets: one asset with its checks, one without, and one check alone.")

        add_failing_check(project)
        result = materialized(project, AssetSelection.assets("proof_twins"))[2]
        passed = {check.name: outcome for check, outcome in reported(result)[1].items()}
        assert not result.success
        assert passed == {"unique_proof_twins_id": False, "not_null_proof_twins_id": True}, passed
        failure = next(each for each in result.get_asset_check_evaluations() if not each.passed)
        assert failure.metadata["dagster_dbt/failed_row_count"].value == 1
        print(*summary, "A failing check is reported as failed, with its count of rows.", sep="\n")


main()
