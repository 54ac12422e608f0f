"""Has astronomer-cosmos render a DAG with `rpc-dbt ls`, and Airflow run its tasks."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from proofs.projects import add_failing_check, project_copy

DAG = """
from airflow.sdk import DAG  # Airflow reads only the files that name it.
from cosmos import DbtDag, ExecutionConfig, InvocationMode, LoadMode, ProfileConfig, ProjectConfig, RenderConfig
from cosmos import TestIndirectSelection

program = {{"dbt_executable_path": "rpc-dbt", "invocation_mode": InvocationMode.SUBPROCESS}}
# BUILDABLE makes a test that reads two models wait for the later one.
dag = DbtDag(
    dag_id="proof",
    project_config=ProjectConfig({project!r}),
    profile_config=ProfileConfig({profile!r}, {target!r}, profiles_yml_filepath={profiles!r}),
    render_config=RenderConfig(load_method=LoadMode.DBT_LS, **program),
    execution_config=ExecutionConfig(test_indirect_selection=TestIndirectSelection.BUILDABLE, **program),
)
"""


def prepare_airflow(project: Path) -> None:
    """Write the DAG into a new Airflow home beside the project."""
    profiles = project / "profiles.yml"
    name = yaml.safe_load((project / "dbt_project.yml").read_text())["profile"]
    profile = yaml.safe_load(profiles.read_text())[name]
    # Cosmos runs each task in a folder of its own, where a relative path would name a new file.
    output = profile["outputs"][profile["target"]]
    output["path"] = str(project / output["path"])
    profiles.write_text(yaml.safe_dump({name: profile}))
    (dags := project.parent / "airflow" / "dags").mkdir(parents=True)
    text = DAG.format(project=str(project), profile=name, target=profile["target"], profiles=str(profiles))
    (dags / "proof.py").write_text(text)
    os.environ.update(
        AIRFLOW_HOME=str(dags.parent),
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
        AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT="300",
        AIRFLOW__COSMOS__CACHE_DIR=str(project.parent / "cache"),
        AIRFLOW__COSMOS__ENABLE_TELEMETRY="false",
        DO_NOT_TRACK="1",
        SCARF_NO_ANALYTICS="true",
        OPENLINEAGE_DISABLED="true",
    )
    subprocess.run(["airflow", "db", "migrate"], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    with project_copy(__doc__) as project:
        add_failing_check(project)
        prepare_airflow(project)
        # The demo reads some seeds as sources, so its DAG does not say that they come first.
        subprocess.run(["rpc-dbt", "seed", "--quiet"], cwd=project, check=True)
        # Airflow reads its settings as it is imported.
        from airflow.dag_processing.dagbag import DagBag

        bag = DagBag(project.parent / "airflow" / "dags")
        assert not bag.import_errors, bag.import_errors
        states = {task.task_id: task.state for task in bag.dags["proof"].test().get_task_instances()}
        assert {name for name, state in states.items() if state != "success"} == {"proof_twins.test"}, states

        # Every relation must be there now.
        subprocess.run(["rpc-dbt", "docs", "generate", "--quiet"], cwd=project, check=True)
        manifest, catalog = (
            json.loads((project / f"target/{name}.json").read_text()) for name in ("manifest", "catalog")
        )
        built = {key for key, node in manifest["nodes"].items() if node.get("relation_name")}
        assert built == catalog["nodes"].keys(), built ^ catalog["nodes"].keys()
        print(f"{len(states)} tasks built {len(built)} relations. Only the task with the failing test failed.")


main()
