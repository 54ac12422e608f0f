"""A small project on each warehouse, with data that the tests try to change."""

import json
from contextlib import closing

import pytest

from rpc_server import Workspace
from rpc_server.cancellation import Scope

SET_UP = {
    "duckdb": "create sequence counter; create macro hidden() as nextval('counter')",
    "postgres": """
        create sequence counter;
        create function hidden() returns bigint language sql as $$ select nextval('counter') $$;
        create function purge() returns int language sql as $$ delete from kept; select 1 $$;
        create procedure wipe() language plpgsql as $$ begin delete from kept; commit; end $$""",
}
COUNTER = {
    "duckdb": "select last_value from duckdb_sequences() where not temporary",
    "postgres": "select last_value, is_called from counter",
}


class Shop:
    """`kept` is a table of three rows. `state()` is everything that a write could change."""

    def __init__(self, folder, output):
        self.folder, self.engine = folder, output["type"]
        self.files = folder / "files"
        self.files.mkdir()
        self.write(
            {
                "dbt_project.yml": "{name: shop, profile: shop}",
                "profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}}),
                "models/orders.sql": "select 1 as id",
            }
        )
        self.workspace = Workspace.open(folder, watch=False)
        self.adapter = self.workspace.project().adapter
        self.kept = self.adapter.Relation.create(self.adapter.database, self.adapter.schema, "kept")
        self.sql(f"create table {self.kept} (id int); {SET_UP.get(self.engine, '')}")

    def write(self, files):
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(exist_ok=True)
            path.write_text(text)

    def edit(self, files):
        self.write(files)
        self.workspace.reload()

    def sql(self, sql):
        with self.workspace.project().adapter.session(Scope(), writes=True) as session:
            return [tuple(row) for row in session.execute(sql).rows]

    def ids(self):
        return [id_ for (id_,) in self.sql(f"select id from {self.kept} order by id")]

    def state(self):
        with self.workspace.project().adapter.session(Scope()) as session:
            tables = session.catalog(self.adapter.database, self.adapter.schema)
            schemas = set(session.list_schemas(self.adapter.database))
        shapes = {each.relation.identifier: (each.comment, len(each.columns)) for each in tables}
        counter = self.sql(COUNTER[self.engine]) if self.engine in COUNTER else None
        return self.ids(), shapes, schemas, counter, sorted(self.files.iterdir())

    def refill(self):
        self.sql(f"delete from {self.kept}; insert into {self.kept} values (1), (2), (3)")
        return self

    def close(self):
        self.workspace.close()


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def _shop(request, tmp_path_factory):
    output = {"type": "duckdb", "path": "shop.duckdb"}
    if request.param == "postgres":
        output = request.getfixturevalue("postgres").create_database()
    with closing(Shop(tmp_path_factory.mktemp("shop"), output)) as shop:
        yield shop


@pytest.fixture
def shop(_shop):
    """On DuckDB, and on PostgreSQL."""
    return _shop.refill()


@pytest.fixture
def lake(databricks_output, tmp_path):
    """The same on Databricks."""
    with closing(Shop(tmp_path, databricks_output)) as shop:
        yield shop.refill()
