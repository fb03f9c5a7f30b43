"""A test covers a key only if a plain `dbt build` runs it, on all rows of the table that has the key."""

import json

from support import errors

CONTRACT = "{materialized: table, contract: {enforced: true}, tags: [nightly]}"
KEY = "name: id, data_type: int, constraints: [{type: not_null}, {type: primary_key, expression: RELY}]"


def add_orders(project, tests="[]", folder=""):
    project.write(f"{folder}models/marts/orders.sql", "select id from (values (1), (2), (3)) t(id)")
    columns = f"[{{{KEY}, data_tests: {tests}}}]"
    project.write(
        f"{folder}models/marts/orders.yml", f"models: [{{name: orders, config: {CONTRACT}, columns: {columns}}}]"
    )


def findings(project):
    done = project.tool("check", "--manifest", "target/manifest.json", "--format", "json")
    assert done.returncode in (0, 1), done.stderr
    return {finding["rule"]: finding for finding in json.loads(done.stdout)["findings"]}


def apply(project):
    project.parse()
    done = project.tool("apply")
    project.parse()
    return done


def without(*excluded):
    return {"union": ["fqn:*", {"exclude": list(excluded)}]}


SELECTORS = [
    "tag:nightly",
    "+tag:nightly+",
    "path:models/marts",
    "shop.marts",
    {"method": "tag", "value": "nightly", "indirect_selection": "empty"},
    {"method": "fqn", "value": "orders", "exclude": [{"test_name": "unique"}]},
    {"intersection": ["tag:nightly", "resource_type:model"]},
    {"intersection": ["tag:nightly", "config.materialized:table"]},
    {"method": "selector", "value": "fast"},
    without("tag:slow"),
    without("tag:sl*"),
    without("tag:other"),
    without("test_type:generic"),
    without("test_type:singular"),
    without("resource_type:test"),
    without("config.severity:error"),
    without("file:orders.yml"),
    without("orders"),
]


def test_a_test_that_the_default_selector_leaves_out_does_not_count(new_project):
    project = new_project()
    add_orders(project, "[{unique: {config: {tags: [slow]}}}]")
    apply(project)

    def write_selectors(default):
        named = [
            {"name": f"s{n}", "definition": definition, "default": n == default}
            for n, definition in enumerate(SELECTORS)
        ]
        project.write("selectors.yml", {"selectors": [{"name": "fast", "definition": without("tag:slow")}, *named]})

    verdicts = set()
    for number, definition in enumerate(SELECTORS):
        write_selectors(number)
        listed = project.run("dbt", "ls", "-q", "--output", "name", "--no-write-json").stdout.split()
        is_left_out = "orders" in listed and "unique_orders_id" not in listed
        assert ("untested-key" in findings(project)) == is_left_out, (definition, listed)
        verdicts.add(is_left_out)
    assert verdicts == {True, False}

    write_selectors(SELECTORS.index(without("tag:slow")))
    assert "left out by the default selector" in str(findings(project)["untested-key"]["notes"])
    apply(project)
    assert findings(project) == {}
    assert "rely_unique_orders_id" in project.run("dbt", "ls", "--resource-type", "test").stdout

    write_selectors(SELECTORS.index(without("resource_type:test")))
    assert not findings(project)["untested-key"]["fixable"]


def test_our_test_reads_past_a_ref_that_samples(new_project):
    project = new_project()
    add_orders(project, "[unique]")
    project.write(
        "macros/ref.sql", "{% macro ref(name) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}"
    )
    apply(project)
    assert findings(project) == {}
    assert not (project.folder / "tests").exists()

    sample = "'(select * from ' ~ builtins.ref(name) ~ ' limit 1)'"
    project.write("macros/ref.sql", "{% macro ref(name) %}{{ return(" + sample + ") }}{% endmacro %}")
    project.parse()
    assert "own `ref`" in str(findings(project)["untested-key"]["notes"])
    apply(project)
    assert findings(project) == {}
    assert project.tool("diff", "--exit-code").returncode == 0

    def ours(results):
        return [result["status"] for name, result in results.items() if name.startswith("rely_unique")]

    assert ours(project.dbt("build", "--exclude", "test_name:unique")) == ["pass"]
    project.sql("insert into orders values (3)")
    assert ours(project.dbt("test", "--exclude", "test_name:unique")) == ["fail"]


def with_package(project):
    project.write("fleet/dbt_project.yml", "name: fleet\nprofile: lab\n")
    project.write("packages.yml", {"packages": [{"local": "fleet"}]})
    assert project.run("dbt", "deps").returncode == 0


def test_a_package_that_ran_apply_is_trusted_until_it_is_edited(new_project):
    package, project = new_project(), new_project()
    package.write("dbt_project.yml", "name: fleet\nprofile: lab\n")
    add_orders(package)
    apply(package)
    project.write("packages.yml", {"packages": [{"local": str(package.folder)}]})
    assert project.run("dbt", "deps").returncode == 0
    project.parse()
    assert findings(project) == {}
    assert apply(project).returncode == 0
    assert findings(project) == {}
    assert not (project.folder / "tests").exists()

    assert errors(project.dbt("build")) == {}
    model = package.folder / "models/marts/orders.sql"
    model.write_text(model.read_text().replace("(3)", "(2)"))
    assert "1 duplicated key" in errors(project.dbt("build"))["orders"]

    shared = package.folder / "macros/dbt_rely_fix/repeated.sql"
    shared.write_text(shared.read_text().replace("> 1", "> 9"))
    project.parse()
    assert set(findings(project)) == {"unguarded-write", "untested-key"}


def test_a_source_that_another_of_its_name_hides_gets_no_test(new_project):
    project = new_project()
    meta = {"dbt_rely_fix": {"keys": [{"type": "primary_key", "columns": ["id"]}]}}
    for folder, schema, config in [("", "ours", {}), ("fleet/", "theirs", {"meta": meta})]:
        source = {"name": "register", "schema": schema, "tables": [{"name": "vessels", "config": config}]}
        project.write(f"{folder}models/sources.yml", {"sources": [source]})
    with_package(project)
    assert apply(project).returncode == 1
    finding = findings(project)["untested-key"]
    assert not finding["fixable"]
    assert "a source of the same name" in finding["help"]
    assert not (project.folder / "tests").exists()


def test_a_project_wide_severity_is_named_as_the_cause(new_project):
    project = new_project()
    add_orders(project, "[unique]")
    project.write("dbt_project.yml", "name: shop\nprofile: lab\ndata_tests:\n  +severity: warn\n")
    project.parse()
    found = findings(project)
    for rule in ["blind-test", "untested-key"]:
        assert "only warns (see `severity` at dbt_project.yml:4" in str(found[rule]["notes"])


def test_our_test_left_disabled_by_a_partial_parse_makes_the_manifest_stale(new_project):
    project = new_project()
    add_orders(project)
    apply(project)
    properties = project.folder / "models/marts/orders.yml"
    written = properties.read_text()
    properties.write_text(written.replace("materialized: table", "materialized: table, enabled: false"))
    project.parse()
    properties.write_text(written)
    assert project.run("dbt", "parse").returncode == 0
    done = project.tool("check", "--manifest", "target/manifest.json")
    assert done.returncode == 2
    assert "--no-partial-parse" in done.stderr
    project.parse()
    assert findings(project) == {}


def test_a_leftover_hook_or_test_is_reported_behind_an_anchor_too(new_project):
    project = new_project()
    add_orders(project)
    apply(project)
    hook = "{{ rely_fix_check_table([['id']]) }}"
    for name in "ab":
        project.write(f"seeds/{name}.csv", "id\n1\n")
    seeds = f'seeds:\n- name: a\n  config: &shared\n    post_hook: ["{hook}"]\n- name: b\n  config: *shared\n'
    project.write("seeds/seeds.yml", seeds)
    properties = project.folder / "models/marts/orders.yml"
    properties.write_text(properties.read_text().replace("RELY", "NORELY"))

    def leftovers():
        done = project.tool("check", "--format", "json")
        assert done.returncode == 0, done.stdout + done.stderr
        return sorted((found["node"].split(".")[2], found["fixable"]) for found in json.loads(done.stdout)["findings"])

    assert leftovers() == [("a", False), ("b", False), ("orders", True), ("orders", True)]
    project.tool("apply")
    assert leftovers() == [("a", False), ("b", False)]


def test_no_test_counts_under_a_replacement_that_drops_its_result(new_project):
    project = new_project()
    add_orders(project)
    apply(project)
    arguments = "main_sql, fail_calc, warn_if, error_if, limit"
    counting = "{% macro databricks__get_test_sql(" + arguments + ") %}BODY{% endmacro %}"
    running = "{% materialization test, default %}BODY{% endmaterialization %}"
    for macro, body, is_covered in [
        (counting, "{{ dbt.default__get_test_sql(" + arguments + ") }}", True),
        (counting, "select 0 as failures, false as should_warn, false as should_error", False),
        (running, "{{ return(dbt.materialization_test_default()) }}", True),
        (running, "{% call statement('main', true) %}select 0, false, false{% endcall %}", False),
    ]:
        project.write("macros/own.sql", macro.replace("BODY", body))
        project.parse()
        assert ("untested-key" not in findings(project)) == is_covered, body
