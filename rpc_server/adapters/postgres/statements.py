"""Where PostgreSQL's statements differ from the common ones."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import TYPE_CHECKING

from rpc_server.adapters.postgres import views
from rpc_server.adapters.statements import (
    ColumnChange,
    FunctionOverload,
    Increment,
    Reconfiguration,
    Statements,
    ViewChange,
)
from rpc_server.adapters.statements.columns import fields_of
from rpc_server.adapters.statements.model import Index, JoinSide
from rpc_server.adapters.statements.strategies import SOURCE
from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.relation import Relation
    from rpc_server.adapters.session import Session

# A view follows its table through a rename, so it now reads the backup, and would be dropped with it. Defining it again
# points it at the new table. One that no longer fits is dropped, as it is by dbt. Two tables may share views, so these
# blocks take turns, or each could hold a view that the other waits for.
_DROP_BACKUP = """do $drop_backup$
declare
  backup regclass := to_regclass({backup});
  path text := current_setting('search_path');
  dependent record;
begin
  perform set_config('search_path', 'pg_catalog', true);
  if exists (select from pg_depend d join pg_rewrite r on r.oid = d.objid and r.ev_class <> backup
             where (d.classid, d.refclassid, d.refobjid) = ('pg_rewrite'::regclass, 'pg_class'::regclass, backup)) then
    perform pg_advisory_xact_lock(hashtext('rpc_server.drop_backup'));
  end if;
  for dependent in
    select distinct v.oid, v.reloptions from pg_depend d
    join pg_rewrite r on r.oid = d.objid and d.classid = 'pg_rewrite'::regclass
    join pg_class v on v.oid = r.ev_class and v.relkind = 'v'
    where d.refclassid = 'pg_class'::regclass and d.refobjid = backup and v.oid <> backup
  loop
    begin
      execute format('create or replace view %s %s as %s', dependent.oid::regclass,
        'with (' || array_to_string(dependent.reloptions, ', ') || ')',
        regexp_replace(pg_get_viewdef(dependent.oid), {backup_pattern}, {name}, 'g'));
    exception when syntax_error_or_access_rule_violation or feature_not_supported or data_exception then null;
    end;
  end loop;
  execute {drop};
  perform set_config('search_path', path, true);
end $drop_backup$"""

_INDEXES = """
select i.indexrelid::regclass::text, i.indisunique, am.amname,
  array(select pg_get_indexdef(i.indexrelid, n, true) from generate_series(1, i.indnatts) as n)
from pg_index i join pg_class c on c.oid = i.indexrelid join pg_am am on am.oid = c.relam
where i.indrelid = to_regclass({})"""

# The columns with no index, constraint, default, grant or comment.
_BARE_COLUMNS = """
select attname from pg_attribute
where attrelid = to_regclass({}) and not attnotnull and attacl is null and col_description(attrelid, attnum) is null
  and not exists (select from pg_depend where (refclassid, refobjid, refobjsubid)
    = ('pg_class'::regclass, attrelid, attnum) and classid <> 'pg_rewrite'::regclass)"""

_GRANTS = """
select acl.privilege_type, case acl.grantee when 0 then 'public' else pg_get_userbyid(acl.grantee)::text end as grantee
from pg_class c, aclexplode(c.relacl) as acl
where c.oid = to_regclass({}) and acl.grantee <> c.relowner and acl.grantor = c.relowner"""

_VOLATILITIES = {"deterministic": "immutable", "stable": "stable", "non-deterministic": "volatile"}


class PostgresStatements(Statements):
    """Builds inside one transaction, and keeps the views that read a replaced table."""

    refills_seeds = True
    inherits_grants = False
    materializations = (*Statements.materializations, "materialized_view")
    function_kinds = (("scalar", "sql"),)
    max_decimal_digits = 1000
    snapshot_time = "{now}::timestamp without time zone"

    def table_kind(self, temporary: bool) -> str:
        return "unlogged table" if self.config.get("unlogged") and not temporary else super().table_kind(temporary)

    def drop(self, relation: Relation) -> str:
        return f"{super().drop(relation)} cascade"

    def analyze(self, table: Relation) -> list[str]:
        # Autovacuum may come a minute later. Until then, the models that read the table are planned on guesses.
        return [f"analyze {table}"]

    def lock(self, relation: Relation) -> list[str]:
        # The transaction that holds the lock may be idle for as long as the build takes.
        lock = f"pg_advisory_xact_lock(hashtext('rpc_server.build'), hashtext({self._name(relation)}))"
        return [f"select {lock}, set_config('idle_in_transaction_session_timeout', '0', true)"]

    def rename(self, relation: Relation, to: Relation) -> str:
        # An old view may have gone with its parent's backup since it was listed.
        kind = self.kind(relation)
        statement = super().rename(relation, to)
        is_old = self.model.relation is not None and relation.path == self.model.relation.path
        return statement.replace(kind, f"{kind} if exists", 1) if is_old else statement

    def drop_backup(self, backup: Relation, target: Relation) -> str:
        quote, fold = self.adapter.quote, str if target.quote_policy.identifier else str.lower
        old, new = (fold(str(each.identifier)) for each in (backup, target))
        return _DROP_BACKUP.format(
            backup=self._name(backup),
            # The whole name, and not the same letters as a string or as part of a longer name.
            backup_pattern=self.literal(rf"(?<=[ .(])(?:{re.escape(old)}(?![\w$])|{re.escape(quote(old))})"),
            name=self.literal(quote(new).replace("\\", r"\\")),
            drop=self.literal(self.drop(backup)),
        )

    def create_model_table(self, relation: Relation, sql: str, *, replace: bool = False) -> list[str]:
        # A named key is an index, whose name the old table would otherwise still hold.
        keys = [c["name"] for c in self.model.constraints if c.get("name") and c["type"] in ("primary_key", "unique")]
        renames = []
        if self.model.has_contract and self.model.relation and relation.path != self.model.relation.path:
            for name in keys:
                index = relation.incorporate(path={"identifier": name}, quote_policy={"identifier": False})
                renames.append(f"alter index if exists {index} rename to {self.suffixed(index, '__dbt_backup').name}")
        return [*renames, *super().create_model_table(relation, sql, replace=replace)]

    def view_change(self, session: Session, view: Relation, sql: str) -> ViewChange:
        # A view can be altered only to one that starts with the same columns.
        old, new = fields_of(session, view), fields_of(session, sql)
        return ViewChange.ALTER if new[: len(old)] == old else ViewChange.REPLACE

    def alter_columns(self, session: Session, table: Relation, change: ColumnChange) -> list[str]:
        # The views that read a changed column are kept, or else the statements fail.
        add, drop, retype = change
        statements = super().alter_columns(session, table, ColumnChange(add, drop))
        if not drop and not retype:
            return statements
        bare = {name for (name,) in session.execute(_BARE_COLUMNS.format(self._name(table))).rows}
        for name, type_ in retype:
            statements += self._retype(table, name, type_, moves=name in bare and self.model.materialized != "seed")
        changed = [name for name, _ in (*drop, *retype)]
        return views.keeping_views(session, table.include(database=False).render(), changed, statements)

    def _retype(self, table: Relation, name: str, type_: str, *, moves: bool) -> list[str]:
        """Return what changes a column's type.

        dbt moves the column to the end of the table. So does this, unless that would cost an index or the like.
        """
        old, new = self.adapter.quote(name), "dbt_altered_column"
        # A cast to a text type of a stated length would cut longer values short, where an assignment fails.
        value = f"cast({old} as {'text' if type_.startswith('character') and '[' not in type_ else type_})"
        if not moves:
            return [f"alter table {table} alter column {old} type {type_} using {value}"]
        return [
            f"alter table {table} add column {new} {type_}",
            f"update {table} set {new} = {value}",
            f"alter table {table} drop column {old}",
            f"alter table {table} rename column {new} to {old}",
        ]

    def has_views(self, session: Session, table: Relation) -> bool:
        return bool(session.execute(views.HAS_VIEWS.format(table=self._name(table))).rows[0][0])

    def check_strategy(self, strategy: str) -> None:
        super().check_strategy(strategy)
        if strategy == "microbatch" and not self.config.get("unique_key"):
            raise CompilationError("On PostgreSQL the microbatch strategy needs the config `unique_key`.")

    def nullable_keys(self, session: Session, new: Increment) -> Sequence[str]:
        # The parts that hold no null are compared with `=`, which can use the table's indexes.
        probes = ", ".join(f"bool_or(({key}) is null)" for key in new.unique_key)
        (found,) = session.execute(f"select {probes} from {new.source}").rows
        return [key for key, has_null in zip(new.unique_key, found, strict=True) if has_null]

    def same_or_both_null(self, column: str, left: JoinSide, right: JoinSide) -> str:
        return " = ".join(_boxed(f"{side.alias}.{column}", column, left.table, right.table) for side in (left, right))

    def has_new_key(self, new: Increment, alias: object) -> str:
        # As in dbt, the parts of the key may be expressions.
        keys = new.unique_key
        nullable = () if len(keys) == 1 else keys if new.nullable_keys is None else new.nullable_keys
        listed = ", ".join(_boxed(key, key, new.source, new.target) if key in nullable else key for key in keys)
        some = f" where num_nonnulls({', '.join(keys)}) > 0" if nullable else ""
        return f"({listed}) in (select {listed} from {new.source} as {SOURCE}{some})"

    def microbatch(self, new: Increment) -> list[str]:
        return self.merge(new)

    def create_indexes(self, relation: Relation) -> list[str]:
        return [self._create_index(relation, index) for index in Index.all_of(self.config)]

    def _create_index(self, relation: Relation, index: Index) -> str:
        """Return an unnamed `create index`.

        PostgreSQL picks a free name, which matters while the backup has its indexes.
        """
        method = f" using {index.method}" if index.method else ""
        return f"create {'unique ' * index.unique}index on {relation}{method} ({', '.join(index.columns)})"

    def reconfiguration(self, session: Session, existing: Relation, sql: str) -> Reconfiguration:
        # Indexes can be altered, and a changed query needs a new materialized view.
        if self._query_differs(session, existing, sql):
            return Reconfiguration(rebuilds=True)
        rows = session.execute(_INDEXES.format(self._name(existing))).rows
        held = {_compared(Index(tuple(columns), unique, method)): name for name, unique, method, columns in rows}
        wanted = {_compared(index): index for index in Index.all_of(self.config)}
        drops = [f"drop index {name}" for index, name in held.items() if index not in wanted]
        creates = [self._create_index(existing, index) for key, index in wanted.items() if key not in held]
        return Reconfiguration(drops + creates)

    def _query_differs(self, session: Session, existing: Relation, sql: str) -> bool:
        """Return whether the stored query differs from `sql`.

        PostgreSQL keeps a query only in its own words, so a temporary view puts the model's into the same.
        """
        probe = "pg_temp.dbt_compared_query"
        session.execute(f"create view {probe} as (\n{sql}\n)", fetch=False)
        texts = f"pg_get_viewdef(to_regclass('{probe}')) <> pg_get_viewdef(to_regclass({self._name(existing)}))"
        ((differs,),) = session.execute(f"select {texts}").rows
        session.execute(f"drop view {probe}", fetch=False)
        return bool(differs)

    def create_function(self, function: Relation, overloads: Sequence[FunctionOverload]) -> list[str]:
        volatility = _VOLATILITIES.get(self.config.get("volatility") or "", "")
        statements = []
        for overload in overloads:
            listed, returns, body = overload.argument_list(), overload.returns, overload.body
            tag = next(tag for tag in map("$body{}$".format, count()) if tag not in body)
            head = f"create or replace function {function} ({listed})\nreturns {returns} language sql {volatility}"
            statements.append(f"{head}\nas {tag}\n{body}\n{tag}")
        return statements

    def has_function(self, session: Session, function: Relation) -> bool:
        name = f"(select parse_ident({self._name(function)}))"
        found = "select from pg_proc p join pg_namespace n on n.oid = p.pronamespace where array[nspname, proname]"
        return bool(session.execute(f"select exists ({found}::text[] = {name})").rows[0][0])

    def grant(self, relation: Relation, privilege: str, grantees: Sequence[str]) -> list[str]:
        kind = "function " if relation.type == "function" else ""
        return [f"grant {privilege} on {kind}{relation} to {', '.join(grantees)}"]

    def current_grants(self, session: Session, relation: Relation) -> Iterable[tuple[str, str]]:
        return session.execute(self.show_grants(relation)).rows

    def show_grants(self, relation: Relation) -> str:
        return _GRANTS.format(self._name(relation))

    def _name(self, relation: Relation) -> str:
        return self.literal(relation.include(database=False).render())


def _boxed(value: str, column: str, *tables: object) -> str:
    """Return `value` in an array. Arrays match nulls, as `is not distinct from` does, but PostgreSQL can hash them.

    Only arrays of one type compare, so the empty subqueries bring both sides of a join to the same type.
    """
    typed_nulls = "".join(f"(select {column} from {table} limit 0), " for table in tables)
    return f"array[coalesce({typed_nulls}{value})]"


def _compared(index: Index) -> Index:
    return Index(
        tuple(name.strip('"').lower() for name in index.columns), index.unique, (index.method or "btree").lower()
    )
