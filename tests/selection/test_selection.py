import json
import random
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from rpc_server.artifacts.target import TargetWriter
from rpc_server.config import Options
from rpc_server.config.selectors import parse_criterion
from rpc_server.errors import CompilationError, InvalidParams, LimitExceeded
from rpc_server.manifest.loader import Loader
from rpc_server.manifest.selection import Selection, State, select
from rpc_server.redaction import Secrets
from tests.support.behaviours import copy_behaviours
from tests.support.dbt import DBT, run_dbt


def load(root):
    with closing(Loader(Options(root, root), Secrets(), {})) as loader:
        return loader.load()


def edit(root, name, old, new):
    text = (root / name).read_text()
    assert old in text
    (root / name).write_text(text.replace(old, new, 1))


def change_one_of_each_kind(root):
    (root / "models/fresh.sql").write_text("select 1 as id")
    (root / "models/blank.sql").write_text("\n")
    edit(root, "models/shop/revenue.sql", "group by 1", "group by customer_id")
    edit(root, "seeds/raw_customers.csv", "Ada", "Alan")
    edit(root, "macros/rules.sql", "root default", "changed")
    edit(root, "models/shop/shop.yml", "persist_docs: {", "meta: {owner: someone}\n      persist_docs: {")
    edit(root, "models/shop/shop.yml", "The order's key.", "The key.")
    edit(root, "models/shop/shop.yml", "{alias: directory}", "{alias: people}")
    edit(root, "models/shop/shop.yml", 'error_if: ">10"', 'error_if: ">20"')
    edit(root, "models/shop/shop.yml", "rows: [{id: 5}]", "rows: [{id: 6}]")
    edit(root, "models/shop/shop.yml", "maturity: high", "maturity: low")
    edit(root, "models/sources.yml", "count: 12", "count: 24")


def case(terms="", exclude="", selector=None, mode=None):
    return {"select": terms.split(), "exclude": exclude.split(), "selector": selector, "indirect_selection": mode}


CASES = [
    case(),
    case(exclude="tag:keys package:toolkit"),
    *(case(selector=name) for name in ("shop_inputs", "tables_in_shop", "views")),
    case("selector:view* selector:shop_inputs+1,tag:everything", exclude="selector:tables_in_shop"),
    case("+revenue 1+step_two+1"),
    case("@step_two source:raw.customers+", exclude="test_type:generic"),
    case("shop.dir* toolkit.kit_?ars behaviours.ephemeral *ed_results directory_v3 twin"),
    case("directory.v1 models/rules/l*.sql calendar.sql file:scored path:seeds/seeds.yml analyses/"),
    case("tag:slow group:fin* access:public,version:old version:prerelease"),
    case("config.materialized:snapshot config.meta.owner:call config.severity:WARN config.persist_docs.columns:true"),
    case("+exposure:weekly_report metric:order_* semantic_model:behaviours.order_facts saved_query:*"),
    case("test_name:accepted_* test_type:singular unit_test:revenue* resource_type:seed package:this,source:*"),
    case("orders customers", mode="cautious"),
    case("orders", mode="buildable"),
    case("orders+1 version:latest", exclude="revenue", mode="empty"),
    case("state:new result:error source_status:fresher"),
    *(
        case(f"state:{value}", mode="empty")
        for value in ("modified", "modified.body", "modified.configs", "modified.macros", "modified.relation")
    ),
    case("state:modified.persisted_descriptions state:modified.contract", mode="empty"),
]


def dbt_arguments(select, exclude, selector, indirect_selection):
    flags = {"--select": select, "--exclude": exclude, "--selector": selector and [selector]}
    flags |= {"--indirect-selection": indirect_selection and [indirect_selection], "--state": ["before"]}
    return [word for flag, values in flags.items() if values for word in (flag, *values)]


def write_results(folder, name, version, results, **more):
    metadata = {"dbt_schema_version": f"https://schemas.getdbt.com/dbt/{version}.json"}
    results = [{"timing": [], "thread_id": "1", "execution_time": 0, "adapter_response": {}, **r} for r in results]
    (folder / name).write_text(json.dumps({"metadata": metadata, "results": results, "elapsed_time": 0, **more}))


def write_freshness(folder, **days):
    fixed = {
        "status": "pass",
        "snapshotted_at": "2024-05-01T00:00:00Z",
        "max_loaded_at_time_ago_in_s": 1,
        "criteria": {},
    }
    results = [
        {"unique_id": f"source.behaviours.raw.{name}", "max_loaded_at": f"2024-04-0{day}T00:00:00Z", **fixed}
        for name, day in days.items()
    ]
    write_results(folder, "sources.json", "sources/v3", results)


def test_selections_equal_dbt_ls(tmp_path):
    root = copy_behaviours(tmp_path)
    # dbt compares this date with its own JSON text, and so finds every model modified.
    edit(root, "dbt_project.yml", "day: 2024-02-29", "")
    run_dbt(root, "parse")
    shutil.copytree(root / "target", root / "before")
    failure = {"unique_id": "model.behaviours.calendar", "status": "error", "message": "", "failures": None}
    failure |= dict.fromkeys(["compiled", "compiled_code", "relation_name"])
    write_results(root / "before", "run_results.json", "run-results/v6", [failure], args={})
    write_freshness(root / "before", orders=1, customers=1)
    write_freshness(root / "target", orders=2, customers=1)
    change_one_of_each_kind(root)

    (calls := tmp_path / "calls.json").write_text(json.dumps([dbt_arguments(**given) for given in CASES]))
    script = [DBT.resolve().with_name("python"), Path(__file__).with_name("list_with_dbt.py"), calls]
    done = subprocess.run(script, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    project, state, differences = load(root), State(root / "before"), []
    for given, listed in zip(CASES, json.loads(calls.read_text()), strict=True):
        assert listed, given
        # `dbt ls` never shows hooks.
        ours = select(
            project, Selection(**given, state=state, include_empty=True, exclude_resource_types=["operation"])
        )
        if ours != set(listed):
            differences.append((given, {"only ours": ours - set(listed), "only dbt's": set(listed) - ours}))
    assert not differences, "\n".join(map(str, differences))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return load(copy_behaviours(tmp_path_factory.mktemp("selection")))


@pytest.fixture
def saved(project, tmp_path):
    """A fresh copy of the project, and the state that we ourselves write for it."""
    (tmp_path / "manifest.json").write_bytes(TargetWriter().manifest_json(project))
    return copy_behaviours(tmp_path), State(tmp_path)


def test_nothing_differs_from_our_own_state_and_ephemerals_are_not_deferred(project, saved):
    assert select(project, Selection(["state:modified state:new"], state=saved[1])) == set()
    deferrable = saved[1].deferrable
    assert deferrable["model.behaviours.orders"] == ("behaviours", "main_shop", "orders")
    assert "model.behaviours.step_one" not in deferrable


def test_a_breaking_change_to_a_versioned_contract_is_an_error(saved):
    root, state = saved
    edit(root, "models/shop/shop.yml", "data_type: date", "data_type: text")
    with pytest.raises(CompilationError, match="joined changed from date to text"):
        select(load(root), Selection(["state:modified"], state=state))


def test_the_type_filter_comes_after_the_tests_are_added(project):
    [test] = select(project, Selection(["revenue"], resource_types=["test"]))
    assert test.startswith("test.behaviours.unique_revenue_customer_id")


def test_a_term_that_matches_nothing_is_a_warning(project):
    warnings = []
    assert select(project, Selection(["retired calendar"]), lambda _, message: warnings.append(message)) == {
        "model.behaviours.calendar"
    }
    assert warnings == ["The selection criterion 'retired' does not match any enabled nodes"]


@pytest.mark.parametrize(
    ("selection", "words"),
    [
        (Selection(["tags:a"]), "Did you mean 'tag'"),
        (Selection(["@orders+"]), "cannot go together"),
        (Selection(["state:modified"]), "Pass `state`"),
        (Selection(["state:new"], state=State("absent")), "cannot be read"),
        (Selection(["/models"]), "inside the project"),
        (Selection(["selector:view"]), "Did you mean 'views'"),
        (Selection(selector="view"), "Did you mean 'views'"),
        (Selection(indirect_selection="keen"), "eager, cautious"),
    ],
)
def test_bad_selections(project, selection, words):
    with pytest.raises(InvalidParams, match=words):
        select(project, selection)


def test_too_many_terms(project):
    with pytest.raises(LimitExceeded):
        select(project, Selection(["a," * 10_000]))


def test_a_term_parses_back_to_its_parts():
    rng = random.Random(1)
    for _ in range(2000):
        parts = {
            "method": rng.choice(["fqn", "tag", "config.meta.a"]),
            "value": rng.choice(["a", "a.b*", "a+b", "x:y/1"]),
        }
        text = f"{parts['method']}:{parts['value']}"
        for direction, pattern in (("parents", "{depth}+{text}"), ("children", "{text}+{depth}")):
            if (depth := rng.choice([None, "", "0", "12"])) is not None:
                text = pattern.format(depth=depth, text=text)
                parts |= {direction: True} | ({f"{direction}_depth": depth} if depth else {})
        if rng.random() < 0.2:
            text, parts["childrens_parents"] = f"@{text}", True
        assert parse_criterion(text) == parts


def test_any_text_selects_or_is_refused_and_the_operators_are_set_algebra(project):
    rng = random.Random(2)
    pieces = [*"+@*:.,/[]?2\0é", "**", "..", "orders", "shop", "models", "tag:", "source:", "config.", "path:", "slow"]

    def chosen(*terms, exclude=()):
        return select(project, Selection(terms, exclude))

    for _ in range(400):
        left, right = ("".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(2))
        try:
            a, b = chosen(left), chosen(right)
        except InvalidParams:
            continue
        assert (chosen(left, right), chosen(f"{left},{right}"), chosen(left, exclude=[right])) == (a | b, a & b, a - b)
