"""The microbatch strategy: the model is compiled and merged once for each period of time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rpc_server.compiler.resolver import during
from rpc_server.errors import CompilationError, Error
from rpc_server.materializations.lifecycles.replace import QueryRows, Rows
from rpc_server.materializations.periods import BATCH_IDS, Window, utc_moment, windows

if TYPE_CHECKING:
    from rpc_server.adapters import Relation
    from rpc_server.context.nodes import Node
    from rpc_server.materializations.lifecycles.job import Job
    from rpc_server.materializations.lifecycles.merging import Merger


class Batches(Rows):
    """A microbatch model's rows.

    All batches share one transaction, or one staging table, so a failure in any leaves the earlier data.
    """

    atomic = False

    def __init__(self, job: Job, merger: Merger, is_new: bool) -> None:
        for name in ("event_time", "batch_size", "begin"):
            if not job.config.get(name):
                raise CompilationError(f"A microbatch model needs the config `{name}`.")
        if job.node.language != "sql":
            raise CompilationError("The microbatch strategy is not supported for Python models.")
        self._job = job
        self._merger = merger
        invocation = job.compiler.invocation
        start, end = invocation.args.get("event_time_start"), invocation.args.get("event_time_end")
        start, end = invocation.sample or (start, end)
        lookback = job.config.get("lookback")
        self.windows = windows(
            job.config["batch_size"],
            utc_moment(start or job.config["begin"]) if start or is_new else None,
            utc_moment(end or invocation.started_at),
            1 if lookback is None else lookback,
        )
        if sample := invocation.sample:  # A batch replaces its period, so it must not reach past the sample.
            self.windows = [(max(begins, sample[0]), min(ends, sample[1])) for begins, ends in self.windows]
        self.first = self._compile(self.windows[0], None)
        self.replaces = self.first.replaces

    def create(self, relation: Relation, *, replace: bool = False) -> None:
        self.first.create(relation, replace=replace)
        self._merge(relation, self.windows[1:])

    def merge_into(self, table: Relation) -> None:
        self._merger.merge(self.first, table, self.windows[0])
        self._merge(table, self.windows[1:])

    def _merge(self, table: Relation, batches: Sequence[Window]) -> None:
        for window in batches:
            try:
                self._merger.merge(self._compile(window, table), table, window)
            except Error as error:
                error.message = f"{error.message}\nIn the batch from {window[0]} to {window[1]}."
                raise

    def _compile(self, window: Window, table: Relation | None) -> QueryRows:
        """Return the query of one batch. `table` holds the earlier batches of this run, if there are any."""
        job, (start, end) = self._job, window

        def within_window(parent: Node, relation: Relation) -> Relation:
            return during(window, parent, relation)

        model = job.compiler.project.manifest.to_dict(job.node)
        batch_id = start.strftime(BATCH_IDS[job.config["batch_size"]])
        model["batch"] = {"id": batch_id, "event_time_start": start, "event_time_end": end}
        model["config"]["__dbt_internal_microbatch_event_time_start"] = start
        model["config"]["__dbt_internal_microbatch_event_time_end"] = end
        names: dict[str, Any] = {"model": model}
        later = {"this": table, "is_incremental": lambda: True, "should_full_refresh": lambda: False} if table else {}
        sql = job.compile(names=names | later, relations=within_window)
        job.context.names["this"] = job.target  # Post-hooks run once the table has its own name.
        return QueryRows(job, sql)
