"""The built-in macros in this dialect, through the macro test kit."""

from unittest.mock import Mock

import pytest

TABLE = "`some_database`.`some_schema`.`some_table`"


@pytest.fixture
def macro_project_dir():
    return None


@pytest.mark.parametrize(
    ("name", "arguments", "sql"),
    [
        ("current_timestamp", [], "current_timestamp()"),
        ("date", [2024, 2, 9], "to_date('2024-02-09', 'yyyy-MM-dd')"),
        ("dateadd", ["day", 1, "a"], "timestampadd(day, 1, a)"),
        ("datediff", ["a", "b", "week"], "timestampdiff(week, date_trunc('week', a), date_trunc('week', b))"),
        ("concat", [["a", "b"]], "concat(a, b)"),
        ("hash", ["a"], "md5(cast(a as string))"),
        ("escape_single_quotes", ["it's"], "it\\'s"),
        ("safe_cast", ["'array(1)'", "array<int>"], "cast(array(1) as array<int>)"),
        ("any_value", ["a"], "first(a)"),
        ("bool_or", ["a"], "max(a)"),
        ("listagg", ["a"], "array_join( collect_list(a) , ',')"),
        ("array_append", ["a", 1], "concat(a, array( 1 ))"),
        ("type_string", [], "string"),
        ("type_numeric", [], "decimal(28,6)"),
    ],
)
def test_cross_database_macros(template_bundle, run_macro, name, arguments, sql):
    assert run_macro(template_bundle.template, f"dbt.{name}", *arguments) == sql


@pytest.mark.parametrize(
    ("configs", "start"),
    [
        ({}, f"create or replace table {TABLE} using delta"),
        ({"auto_liquid_cluster": True}, f"create or replace table {TABLE} using delta cluster by auto"),
        (
            {
                "file_format": "parquet",
                "location_root": "s3://b/",
                "partition_by": ["a", "b"],
                "clustered_by": "c",
                "buckets": 2,
            },
            f"create table {TABLE} using parquet partitioned by (a, b) clustered by (c) into 2 buckets "
            "location 's3://b/some_table'",
        ),
        ({"file_format": "hudi", "unique_key": "id"}, f"create table {TABLE} using hudi options ('primaryKey' = 'id')"),
        (
            {"table_format": "iceberg"},
            f"create or replace table {TABLE} using delta tblproperties ('delta.enableIcebergCompatV2' = 'true', "
            "'delta.universalFormat.enabledFormats' = 'iceberg')",
        ),
    ],
)
def test_create_table_as(config, template_bundle, run_macro, configs, start):
    config.update(configs)
    result = run_macro(template_bundle.template, "create_table_as", False, template_bundle.relation, "select 1")
    assert result == f"{start} as select 1"


@pytest.mark.parametrize(
    ("configs", "variables", "sql"),
    [
        ({}, {}, ""),
        ({"zorder": ["a", "b"]}, {}, f"optimize {TABLE} zorder by (a, b)"),
        ({"zorder": "a", "liquid_clustered_by": "b"}, {}, f"optimize {TABLE}"),
        ({"zorder": "a", "file_format": "parquet"}, {}, ""),
        ({"zorder": "a", "skip_optimize": True}, {}, ""),
        ({"zorder": "a"}, {"databricks_skip_optimize": "TRUE"}, ""),
        ({"zorder": "a"}, {"DATABRICKS_SKIP_OPTIMIZE": "false"}, f"optimize {TABLE} zorder by (a)"),
    ],
)
def test_optimize(config, var, template_bundle, run_macro, configs, variables, sql):
    config.update(configs)
    var.update(variables)
    assert run_macro(template_bundle.template, "optimize", template_bundle.relation) == sql


def test_relations_are_dropped_and_renamed_by_their_whole_names(template_bundle, run_macro):
    view = template_bundle.relation.incorporate(type="view")
    assert run_macro(template_bundle.template, "drop_relation", view) == f"drop view if exists {TABLE}"
    renamed = run_macro(template_bundle.template, "rename_relation", view, view.replace_path(identifier="A`b"))
    assert renamed == f"alter view {TABLE} rename to `some_database`.`some_schema`.`a``b`"


def test_load_relation_with_metadata(template_bundle, run_macro):
    template_bundle.context["adapter"].get_relation = Mock(return_value=template_bundle.relation)
    found = run_macro(template_bundle.template, "load_relation_with_metadata", template_bundle.relation)
    assert found is template_bundle.relation
