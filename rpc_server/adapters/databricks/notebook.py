"""The notebook that runs a Python model and saves the data frame that it returns."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rpc_server.adapters.databricks.layout import TableLayout, is_on
from rpc_server.adapters.databricks.relation import fold
from rpc_server.adapters.statements import PythonProgram, as_list

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation

_CELL_BREAK = "\n\n# COMMAND ----------\n\n"
_SAVE = """

def _spark_frame(frame):
    if type(frame).__module__.startswith(("pyspark.pandas", "databricks.koalas")):
        return frame.to_spark()
    if type(frame).__module__.startswith("pandas"):
        return spark.createDataFrame(frame)
    if not hasattr(frame, "write"):
        raise TypeError(f"A Python model must return a Spark or pandas data frame, not {{type(frame).__name__}}.")
    return frame


_spark_frame(model(dbtObj(spark.table), spark)).write.mode("overwrite").{writer}.saveAsTable({name!r})
"""


def source(program: PythonProgram, table: Relation, layout: TableLayout | None, config: Mapping[str, Any]) -> str:
    """Return the notebook's code. With no layout, the table is a plain Delta one."""
    code = program.code + _SAVE.format(writer=".".join(_writer_calls(layout, config)), name=table.render())
    packages = as_list(config.get("packages"))
    if not (packages and is_on(config.get("notebook_scoped_libraries"))):
        return code
    index = ["--index-url", config["index_url"]] if config.get("index_url") else []
    install = shlex.join(["install", "-q", *index, *packages])
    return _CELL_BREAK.join([f"%pip {install}", "dbutils.library.restartPython()", code])


def _writer_calls(layout: TableLayout | None, config: Mapping[str, Any]) -> list[str]:
    options = {"overwriteSchema": "true"}
    if layout is None:
        return [f"options(**{options!r})", "format('delta')"]
    options |= layout.options | ({"path": layout.location} if layout.location else {})
    calls = [f"options(**{options!r})", f"format({layout.file_format!r})"]
    if layout.partition_by:
        calls.append(f"partitionBy({list(map(fold, layout.partition_by))!r})")
    if layout.cluster_by:
        calls.append(f"clusterBy({layout.cluster_by!r})")
    if layout.bucket_by:
        calls.append(f"bucketBy({int(config['buckets'])}, {layout.bucket_by!r})")
    return calls
