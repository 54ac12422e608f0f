"""Runtime versions, which decide the syntax that a cluster accepts."""

from __future__ import annotations

import re
import sys

from rpc_server.errors import CompilationError, DatabaseError

Version = tuple[int, int]

#: A SQL warehouse is always current.
LATEST: Version = (sys.maxsize, 0)
VERSION_QUERY = "set spark.databricks.clusterUsageTags.sparkVersion"
#: The first runtime with each piece of syntax, under dbt-databricks' names.
FEATURES = {
    "timestampdiff": (10, 4),
    "insert_by_name": (12, 2),
    "iceberg": (14, 3),
    "comment_on_column": (16, 1),
    "json_column_metadata": (16, 2),
    "replace_on": (17, 1),
}


def parse_version(text: str) -> Version:
    """Return the version from a name such as `15.4.x-scala2.12`, or `18.x-snapshot` for the newest of a series."""
    if not (match := re.search(r"(\d+)\.(\d+|x)", text)):
        raise DatabaseError(f"Could not read the cluster's runtime version from '{text}'.")
    return int(match[1]), sys.maxsize if match[2] == "x" else int(match[2])


def has_feature(version: Version, feature: str) -> bool:
    if feature not in FEATURES:
        raise CompilationError(f"'{feature}' is not a runtime capability. They are: {', '.join(FEATURES)}.")
    return version >= FEATURES[feature]
