"""Runs Databricks statements: the shim's routes first, and Sail, on real Delta files, for all the rest."""

import itertools
import os
import re
import threading
import warnings

import pyarrow

from tests.support.databricks import ddl, metadata, syntax
from tests.support.databricks.catalog import Catalog, Session

_NO_RESULT = pyarrow.table({"Result": pyarrow.array([], pyarrow.string())})


class Warehouse:
    def __init__(self, folder):
        os.environ.setdefault("RUST_LOG", "off")
        os.environ.setdefault("GRPC_VERBOSITY", "none")
        with warnings.catch_warnings(action="ignore"):
            from pysail.spark import SparkConnectServer
            from pyspark.sql import SparkSession

            self._sail = SparkConnectServer("127.0.0.1", 0)
            self._sail.start()
            self.spark = SparkSession.builder.remote(f"sc://127.0.0.1:{self._sail.listening_address[1]}").create()
        self.spark.client.disable_reattachable_execute()
        self.spark.conf.set("spark.sql.session.timeZone", "UTC")
        self.catalog = Catalog(self.spark, folder)
        self.lock = threading.RLock()
        self._numbers = itertools.count()

    def open(self, catalog, schema, **state):
        return Session(catalog.lower(), schema.lower(), temporary=("session", str(next(self._numbers))), **state)

    def run(self, session, sql):
        """The statement's result as an Arrow table."""
        sql = syntax.bare(sql)
        shape = syntax.outline(sql)
        with self.lock:
            for pattern, handler in (*ddl.ROUTES, *metadata.ROUTES):
                if (groups := syntax.match(pattern, sql, shape)) is not None:
                    result = handler(self.catalog, session, *groups)
                    return _NO_RESULT if result is None else result
            refresh = lambda key: metadata.refresh_information_schema(self.catalog, key, sql)  # noqa: E731
            result = self.catalog.sql(self.catalog.resolve(session, sql, refresh))
        if re.match(r"insert|merge|update|delete", sql, re.I):
            return result.rename_columns(["num_affected_rows"]) if result.num_columns == 1 else _NO_RESULT
        return result

    def close(self):
        self.spark.stop()
        self._sail.stop()
