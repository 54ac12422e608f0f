"""Keeps the views that read a table while its columns change.

PostgreSQL refuses to drop or retype a column that a view reads. So those views, and the views on them, are dropped
and made again inside the build's transaction. If one cannot be made again, the build fails and nothing has changed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rpc_server.errors import CompilationError

if TYPE_CHECKING:
    from rpc_server.adapters.session import Session

_READERS = """
select r.ev_class, d.refobjid, d.refobjsubid from pg_depend d join pg_rewrite r on r.oid = d.objid
where (d.classid, d.refclassid) = ('pg_rewrite'::regclass, 'pg_class'::regclass)
  and r.ev_class <> d.refobjid and r.ev_type = '1'"""

HAS_VIEWS = f"select exists (select from ({_READERS}) as readers where refobjid = to_regclass({{table}}))"

_GRANTEE = "case acl.grantee when 0 then 'public' else acl.grantee::regrole::text end"
_GRANT_OPTION = "case when acl.is_grantable then ' with grant option' end"

# Each view, after those that it reads, with the statements that make it as it is now.
_DEFINITIONS = f"""
with recursive readers as not materialized ({_READERS}),
affected (oid, depth) as (
  select ev_class, 1 from readers join pg_attribute a on (a.attrelid, a.attnum) = (refobjid, refobjsubid)
  where refobjid = to_regclass({{table}}) and a.attname in ({{columns}})
  union
  select ev_class, depth + 1 from affected join readers on refobjid = affected.oid where depth < 1000
)
select name, v.relkind = 'm', array[
    format('create view %s %s as %s', name, 'with (' || array_to_string(v.reloptions, ', ') || ')',
      pg_get_viewdef(v.oid)),
    format('comment on view %s is %L', name, obj_description(v.oid, 'pg_class'))]
  || array(select format('revoke all on %s from %s', name, {_GRANTEE})
    from pg_default_acl, aclexplode(defaclacl) as acl
    where defaclobjtype = 'r' and pg_get_userbyid(defaclrole) = current_user and acl.grantee <> defaclrole)
  || array(select format('comment on column %s.%I is %L', name, attname, col_description(v.oid, attnum))
    from pg_attribute where attrelid = v.oid and col_description(v.oid, attnum) is not null)
  || array(select format('alter view %s alter %I set default %s', name, attname, pg_get_expr(adbin, adrelid))
    from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum) where adrelid = v.oid)
  || array(select pg_get_triggerdef(oid) from pg_trigger where tgrelid = v.oid)
  || array(select pg_get_ruledef(oid) from pg_rewrite where ev_class = v.oid and ev_type <> '1')
  || format('alter view %s owner to %s', name, v.relowner::regrole)
  || array(select format('grant %s on %s to %s%s', acl.privilege_type, name, {_GRANTEE}, {_GRANT_OPTION})
    from aclexplode(v.relacl) as acl)
  || array(select format('grant %s (%I) on %s to %s%s', acl.privilege_type, attname, name, {_GRANTEE}, {_GRANT_OPTION})
    from pg_attribute, aclexplode(attacl) as acl where attrelid = v.oid)
from (select oid, max(depth) as depth from affected group by oid) as found join pg_class v using (oid),
  format('%s.%I', v.relnamespace::regnamespace, v.relname) as name
order by depth, name"""


def keeping_views(session: Session, table: str, columns: Sequence[str], changes: Sequence[str]) -> list[str]:
    """Return `changes`, which drop or retype `columns`, between the statements that drop and restore the views."""
    literal = session.adapter.literal
    views = session.execute(_DEFINITIONS.format(table=literal(table), columns=", ".join(map(literal, columns)))).rows

    def obstacle(view: str) -> str:
        return (
            f"Changing {', '.join(columns)} in {table} would drop the view {view}, so nothing was changed. "
            "Change or drop that view first, or use a full refresh."
        )

    def guarded(view: str, statements: Sequence[str]) -> str:
        body = "".join(f"execute {literal(statement)};\n" for statement in statements)
        failure = f"raise exception using message = {literal(obstacle(view))}, detail = sqlerrm"
        return f"do {literal(f'begin {body}exception when others then {failure}; end')}"

    for view, is_materialized, _ in views:
        if is_materialized:  # Making it again would change its rows.
            raise CompilationError(obstacle(view))
    return [
        *(guarded(view, [f"drop view {view}"]) for view, _, _ in reversed(views)),
        *changes,
        *(guarded(view, definition) for view, _, definition in views),
    ]
