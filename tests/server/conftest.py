"""The project that the server's tests share."""

import pytest

from tests.support.server import Server, write_project

FILES = {
    "dbt_project.yml": "name: shop\nversion: '1.0'\nprofile: shop\nvars: {sizes: [s, m], which: orders}\n",
    "models/orders.sql": "{{ config(materialized='table', tags=['daily']) }} select 1 as id",
    "models/refunds.sql": "select 2 as id",
    "models/numbers.sql": "{{ config(materialized='ephemeral') }} select 1 as n union all select 2 union all select 3",
    "models/chosen.sql": "{{ config(alias=var('which') ~ '_copy') }} select * from {{ ref(var('which')) }}",
    "macros/double.sql": "{% macro double(x) %}({{ x }} * 2){% endmacro %}",
}


@pytest.fixture
def project(tmp_path):
    return write_project(tmp_path / "shop", FILES)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server on DuckDB, for the tests that leave its files and settings alone."""
    with Server(write_project(tmp_path_factory.mktemp("shop"), FILES)) as started:
        started.wait_until_ready()
        yield started
