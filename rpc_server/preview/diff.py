"""Compares the rows of a query with those of a relation, in one statement that runs in the warehouse."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from rpc_server.adapters import Column, Dialect, Session
from rpc_server.errors import InvalidParams

Json = dict[str, Any]

# Some warehouse can neither group nor compare values of these types, so they are compared as text.
_UNORDERED = re.compile(r"json(?!b)|xml|point|polygon|geo[gm]|map\b|struct|record|array|variant|object", re.IGNORECASE)
_INTEGER = r"u?(tiny|small|big|huge)?int(eger|\d+)?"
_NUMBER = re.compile(rf"(?i)({_INTEGER}|(big)?numeric|decimal|number|real|float\d*|double( precision)?)(\(.*\))?$")
_COUNTS = ("same", "added", "removed", "changed", "old_duplicates", "new_duplicates")
_KINDS = ("added", "removed", "changed", "duplicates")
_ADDED, _REMOVED, _CHANGED, _DUPLICATE = range(len(_KINDS))


class SharedColumn(NamedTuple):
    """A column that both sides of a diff have."""

    old: Column
    new: Column

    @property
    def is_retyped(self) -> bool:
        return self.old.dtype.lower() != self.new.dtype.lower()

    @property
    def needs_text(self) -> bool:
        """Whether its two sides can only be compared as text."""
        if self.is_retyped:
            return not (_NUMBER.match(self.old.dtype) and _NUMBER.match(self.new.dtype))
        return bool(_UNORDERED.search(self.new.dtype))


def diff(
    session: Session,
    old: str,
    new: str,
    keys: Iterable[Sequence[str]],
    *,
    required: bool,
    samples: int,
    header: str = "",
) -> Json:
    """Return how the rows of the query `new` differ from those of the relation `old`, as the method `diff` does.

    Rows are matched by the first of `keys` that both sides have. If there is none, that is an error when a key is
    `required`, and otherwise whole rows are compared. `header` is SQL that the query needs before it.
    """
    dialect = session.adapter.dialect
    if header:
        session.execute(header, fetch=False)
    before = {dialect.column_key(column.name): column for column in session.describe(f"select * from {old}")}
    after = {dialect.column_key(column.name): column for column in session.describe(new)}
    shared = {name: SharedColumn(before[name], column) for name, column in after.items() if name in before}
    columns, key = list(shared.values()), _choose_key(keys, list(shared), dialect, required)
    table = session.run(_statement(old, dialect.as_subquery(new), columns, key, samples, dialect), commit=False)
    # Each value stays as JSON text, so that no digit is lost.
    rows = msgspec.json.decode(table.rows, type=list[list[msgspec.Raw]])
    names = [column.new.name for column in columns]
    numbers = [int(msgspec.json.decode(value) or 0) for value in rows[0][: len(_COUNTS) + len(columns)]]
    counts = dict(zip(_COUNTS, numbers, strict=False))
    return {
        "key": [names[at] for at in key],
        "columns": {
            "added": [column.name for name, column in after.items() if name not in before],
            "removed": [column.name for name, column in before.items() if name not in after],
            "retyped": [
                {"name": each.new.name, "old": each.old.dtype, "new": each.new.dtype}
                for each in columns
                if each.is_retyped
            ],
            "changed": {name: count for name, count in zip(names, numbers[len(_COUNTS) :], strict=True) if count},
        },
        "rows": {name: counts[name] for name in ("added", "removed", "changed", "same")},
        "duplicate_keys": {"old": counts["old_duplicates"], "new": counts["new_duplicates"]},
        "samples": _samples((row[len(numbers) :] for row in rows), names, key),
    }


def _choose_key(keys: Iterable[Sequence[str]], shared: list[str], dialect: Dialect, required: bool) -> list[int]:
    """Return the positions, among the shared columns, of the first key that they hold."""
    by_lower_case = {name.lower(): at for at, name in enumerate(shared)}
    for key in keys:
        names = [name.strip().strip(dialect.quote_character) for name in key]
        found = [shared.index(name) if name in shared else by_lower_case.get(name.lower()) for name in names]
        if None not in found:
            return list(dict.fromkeys(at for at in found if at is not None))
        if required:
            message = (
                f"The key '{names[found.index(None)]}' is not a column of both sides. They share: {', '.join(shared)}."
            )
            raise InvalidParams(message, param="key")
    return []


def _statement(old: str, new: str, columns: list[SharedColumn], key: list[int], samples: int, dialect: Dialect) -> str:
    """Return a query whose rows each hold the counts, and then one sample: its kind, its values and the old ones.

    Equal rows cancel out in a GROUP BY, which takes NULLs as equal and is quick everywhere. Of the rest, a key with
    just one old row and one new row has changed. So a key that is not unique multiplies no rows, as a join would.
    """
    names = [f"c{at}" for at in range(len(columns))] or ["c0"]
    values, keys = ", ".join(names), ", ".join(names[at] for at in key)
    paired, earlier, repeated = "1 = 0", names, "select 0 as olds, 0 as news"
    if key:
        over = f"over (partition by {keys}"
        paired = f"sum(abs(olds - news)) {over}) = 2 and sum(olds - news) {over}) = 0"
        earlier = [f"lag({name}) {over} order by olds - news desc)" for name in names]
        repeated = (
            f"select {keys}, sum(olds) as olds, sum(news) as news from diff_rows\n"
            f"  group by {keys} having sum(olds) > 1 or sum(news) > 1"
        )
    counts = [
        _summed(f"kind = {_ADDED}", "added", "surplus"),
        _summed(f"kind = {_REMOVED}", "removed", "surplus"),
        _summed(f"kind = {_CHANGED}", "changed"),
        *(_summed(f"kind = {_CHANGED} and {name} is distinct from was_{name}", f"in_{name}") for name in names),
    ]
    return f"""with diff_rows as (
  select {values}, sum(is_old) as olds, sum(1 - is_old) as news
  from (
    select {_side(0, columns, dialect)}, 1 as is_old from {old}
    union all select {_side(1, columns, dialect)}, 0 from (\n{new}\n) as diff_new
  ) as diff_both
  group by {values}
), diff_rest as (
  select {values}, {", ".join(f"{value} as was_{name}" for value, name in zip(earlier, names, strict=True))},
    abs(olds - news) as surplus,
    case when {paired} then case when news > olds then {_CHANGED} end
      when news > olds then {_ADDED} else {_REMOVED} end as kind
  from diff_rows where olds <> news
), diff_repeated as (
  {repeated}
)
select same.n, rest.added, rest.removed, rest.changed, repeated.olds, repeated.news,
  {"".join(f"rest.in_{name}, " for name in names[: len(columns)])}samples.*
from (select sum(least(olds, news)) as n from diff_rows) as same
cross join (select {", ".join(counts)} from diff_rest) as rest
cross join (select {_summed("olds > 1", "olds")}, {_summed("news > 1", "news")} from diff_repeated) as repeated
left join ({" union all ".join(_sample_queries(names, key, samples))}) as samples on 1 = 1
order by samples.kind{"".join(f", samples.{names[at]}" for at in key or range(len(names)))}"""


def _side(which: int, columns: list[SharedColumn], dialect: Dialect) -> str:
    """Return the select list of the old (0) or new (1) rows. With no column in common, no two rows are equal."""
    quoted = ((dialect.quote(column[which].name), column.needs_text) for column in columns)
    values = [dialect.as_text.format(name) if as_text else name for name, as_text in quoted] or [str(which)]
    return ", ".join(f"{value} as c{at}" for at, value in enumerate(values))


def _summed(condition: str, name: str, amount: str = "1") -> str:
    return f"sum(case when {condition} then {amount} else 0 end) as {name}"


def _sample_queries(names: list[str], key: list[int], samples: int) -> Iterable[str]:
    order = ", ".join(names[at] for at in key or range(len(names)))
    values = ", ".join([*names, *(f"was_{name}" for name in names)])
    for kind in (_ADDED, _REMOVED, _CHANGED):
        first = f"select kind, {values} from diff_rest where kind = {kind} order by {order} limit {samples}"
        yield f"select * from ({first}) as first_{kind}"
    if key:
        blanked = ", ".join(name if at in key else "null" for at, name in enumerate(names))
        first = f"select {order} from diff_repeated order by {order} limit {samples}"
        yield f"select {_DUPLICATE}, {blanked}, {blanked} from ({first}) as first_{_DUPLICATE}"


def _samples(rows: Iterable[list[msgspec.Raw]], names: list[str], key: list[int]) -> Json:
    samples: Json = {kind: [] for kind in _KINDS}
    for number, *values in rows:
        if (at := msgspec.json.decode(number)) is None:
            continue
        kind, row = _KINDS[at], dict(zip(names, values, strict=False))
        key_values = {names[at]: values[at] for at in key}
        if kind == "changed":
            old = dict(zip(names, values[len(names) :], strict=True))
            samples[kind].append({"key": key_values, "old": old, "new": row})
        else:
            samples[kind].append(key_values if kind == "duplicates" else row)
    return samples
