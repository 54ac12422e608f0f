"""Documents in the manifest: the graph, diagnostics and credentials. Nothing here connects."""

import json

import pytest
from dbt_artifacts_parser.parser import parse_manifest

from rpc_server.errors import CompilationError, ConfigError
from tests.support.outside import Shop, database, template

# Port 1 of loopback: were anything to connect, it would be refused.
DOWN = "postgresql://reader@127.0.0.1:1/crm"
USES = {"models/m.sql": "select * from {{ source('crm', 'people') }} join {{ source('CRM', 'people') }} using (id)"}


def test_outside_tables_are_sources_of_a_valid_manifest(tmp_path):
    declared = "sources: [{name: crm, tables: [{name: firms, identifier: Firm, description: Ours, data_tests: [x]}]}]"
    files = {"models/s.yml": declared, "macros/x.sql": "{% test x(model) %}from {{ model }}{% endtest %}"}
    shop = Shop(tmp_path, {"databases/crm.yml": database("crm-db", DOWN, schema="crm"), **USES, **files})
    assert shop.diagnostics() == []
    assert shop.manifest.parents["model.shop.m"] == ("source.shop.crm.people",)
    written = json.loads((shop.written() and tmp_path / "target/manifest.json").read_text())
    parse_manifest(written)
    assert written["sources"]["source.shop.crm.people"]["original_file_path"] == "databases/crm.yml"
    assert written["child_map"]["source.shop.crm.people"] == ["model.shop.m"]
    firms = written["sources"]["source.shop.crm.firms"]
    assert (firms["description"], firms["relation_name"]) == ("Ours", shop.sql("{{ source('crm', 'firms') }}"))
    assert shop.sql("{{ source('crm', 'other') }}", vars={"any": 1}) == "__outside__crm__other"

    shop.edit({"databases/crm.yml": None})
    assert "was not found" in shop.manifest.broken["model.shop.m"].message


def test_names_are_distinct_and_safe_everywhere(tmp_path):
    shop = Shop(tmp_path, {"databases/crm.yml": database("crm", DOWN)})
    tables = ["a", "A", "a b", "a_b", "a__b", 'a"; drop', "é", "x" * 300, "x" * 301]
    names = {shop.sql(f"{{{{ source('crm', {table!r}) }}}}") for table in tables}
    assert len(names) == len(tables)
    assert all(name.isidentifier() and name.isascii() and name.islower() and len(name) < 58 for name in names)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (database("crm", "kafka://x"), 7, "'kafka'. The installed drivers are: demodb, duckdb, file, postgresql"),
        (database("crm", DOWN).replace("url", "uri"), 6, "'spec.url' is required"),
        (database("crm", DOWN, shema="x"), 8, "Unknown field 'spec.shema'. Did you mean 'schema'?"),
        (database("crm", DOWN, dialect="postgress"), 8, "Did you mean 'postgres'?"),
        (database("crm", DOWN, driver="os:system"), 8, "'spec.driver'"),
        (database("crm", "{{ env_var('UNSET') }}"), 7, "'spec.url': Env var required but not provided: 'UNSET'"),
        (database("crm", DOWN).replace("v1alpha1", "v2"), 2, "'apiVersion'"),
        (database("crm", DOWN) + database("more", DOWN, schema="CRM"), 8, "'spec.schema' is taken already"),
    ],
)
def test_a_bad_database_breaks_only_what_uses_it(tmp_path, text, line, words):
    shop = Shop(tmp_path, {"databases/d.yml": text + database("ads", "demodb://"), **USES})
    (problem,) = shop.manifest.diagnostics
    assert (problem.file, problem.line) == ("databases/d.yml", line)
    assert words in problem.message
    assert shop.rows("select count(*) from {{ source('ads', 'MEMBERS') }}") == [(2,)]
    with pytest.raises(CompilationError) as caught:
        shop.sql("{{ source('crm', 'any') }}")
    assert words in caught.value.message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("---\nkind: [", 10, "Invalid YAML"),
        ("---\nkind: JobTemplate", 9, "It can be Database or TableTemplate"),
        ("---\n- a list", 8, "'kind' is required"),
        (template("t", methods=["scan"]), 14, "'spec.methods.0'"),
        (template("t", connector="no sign"), 14, "`key = value`"),
        (template("t") + "  yaml: |\n    a: b\n    c: {{table shout}}\n", 16, "Unknown transform 'shout'"),
    ],
)
def test_a_bad_document_is_located_in_its_file(tmp_path, text, line, words):
    (problem,) = Shop(tmp_path, {"databases/d.yaml": database("ads", "demodb://") + text}).manifest.diagnostics
    assert (problem.file, problem.line) == ("databases/d.yaml", line)
    assert words in problem.message


def test_a_table_is_not_read_without_its_broken_template(tmp_path):
    documents = database("a", "demodb://") + database("b", "demodb://") + template("t", databases=["a"], connector="x")
    shop = Shop(tmp_path, {"databases/d.yml": documents})
    assert len(shop.table("b", "MEMBERS")[1]) == 2
    with pytest.raises(ConfigError, match="TableTemplate 't'"):
        shop.table("a", "MEMBERS")


def test_a_requests_vars_reach_the_url(tmp_path):
    shop = Shop(tmp_path, {"databases/d.yml": database("d", "demodb://names={{ var('set', 'ads') }}")})
    shop.project = shop.loader.with_vars(shop.project, {"set": "profile"})
    assert len(shop.table("d", "MEMBERS")[1]) == 2


def test_credentials_are_neither_readable_nor_written(tmp_path):
    environ = {"CRM_PW": "s3cr/et@pw", "WHOLE": "postgresql://u:other-pw@127.0.0.1:1/x", "CRM_HOST": "127.0.0.1"}
    documents = database("crm", "postgresql://u:{{ env_var('CRM_PW') }}@{{ env_var('CRM_HOST') }}:1/crm")
    documents += database("b", "{{ env_var('WHOLE') }}") + database("c", "postgresql://u:typed/pw@127.0.0.1:1/x")
    documents += database("d", ["postgresql://u:listed-pw@127.0.0.1:1/x"])
    shop = Shop(tmp_path, {"databases/d.yml": documents, **USES, "models/n.sql": "{{ env_var('CRM_PW') }}"}, environ)
    for name in ("CRM_PW", "WHOLE"):
        with pytest.raises(CompilationError, match="holds a credential"):
            shop.sql(f"{{{{ env_var('{name}') }}}}")
    assert shop.sql("{{ env_var('CRM_HOST') }}") == "127.0.0.1"
    assert shop.project.secrets.mask("s3cr/et@pw other-pw typed/pw") == "***** ***** *****"

    shown = repr(shop.diagnostics()).encode()
    shop.loader.save_state()
    written = b"".join(path.read_bytes() for path in (tmp_path / "target").rglob("*") if path.is_file())
    assert not any(secret in shown + written for secret in (b"s3cr", b"other-pw", b"typed/pw", b"listed-pw"))
    assert Shop(tmp_path, environ=environ).manifest.parents["model.shop.m"] == ("source.shop.crm.people",)
