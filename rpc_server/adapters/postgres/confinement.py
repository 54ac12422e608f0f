"""Keeps the SQL of a shared server from the files of PostgreSQL's machine.

PostgreSQL does that itself for an ordinary user, and only that is a guarantee. For a user with the right to read
files, all that a client can do is refuse the statements that are known to use it.
"""

from __future__ import annotations

import re

from rpc_server.errors import DatabaseError

#: Whether the user who logged in can reach files, by any role that it can take. SQL can change `session_user`.
REACHES_FILES = """
select exists (
    select from pg_catalog.pg_roles r, pg_catalog.pg_stat_activity login
    where login.pid = pg_catalog.pg_backend_pid() and pg_catalog.pg_has_role(login.usesysid, r.oid, 'member') and (
        r.rolsuper or r.rolname in ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
        or exists (
            select from pg_catalog.pg_proc p
            where p.proname in ('pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'lo_import', 'lo_export')
            and pg_catalog.has_function_privilege(r.oid, p.oid, 'execute'))))"""

# Strings are searched too, since a function's body is one.
_FILE_ACCESS = re.compile(
    r"""\b(?: pg_read_(?:binary_)?file\w* | pg_ls_\w+ | pg_stat_file | pg_file_\w+ | pg_logdir_ls | pg_hba_file_rules
      | pg_ident_file_mappings | pg_show_all_file_settings | lo_import | lo_export | file_fdw )\b""",
    re.IGNORECASE | re.VERBOSE,
)
# These run SQL, or spell a name, that cannot be seen in the text. A build uses some, from the project's own code.
_HIDDEN_SQL = re.compile(
    r"""\b(?: query_to_xml\w* | ts_stat | ts_rewrite | dblink\w* | crosstab\d? | connectby | xpath_table )\b
      | \b u&(?=")""",
    re.IGNORECASE | re.VERBOSE,
)
_COPY = re.compile(r"\s*copy\b")
_RUNS_CODE = re.compile(
    r"\s*(do|load|alter\s+system|create\s+(?:or\s+replace\s+)?(?:function|procedure|extension|foreign\s+table))\b"
)


def refusal(sql: str, code: str, in_build: bool) -> DatabaseError | None:
    """Return the error for a statement that could reach a file. `code` is `sql` without comments and strings."""
    match = _FILE_ACCESS.search(sql) or _COPY.match(code)
    if match is None and not in_build:
        match = _HIDDEN_SQL.search(sql) or _RUNS_CODE.match(code)
    if match is None:
        return None
    return DatabaseError(
        f"A shared server refuses `{match[0].strip()}`, since the profile's user may read the database's files. "
        "Give the profile a user without that right, or `enable_external_access: true`."
    )
