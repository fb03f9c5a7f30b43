"""RELY that no hook shows: macros for `dbt run-operation`, materializations, overrides of dbt's macros, and Python."""

import json

import pytest

from support import errors

AS_PARSED = ("--manifest", "target/manifest.json")
IGNORING = "{%- set dbt_rely_fix = {'ignore': {'unresolved-rely': 'Its keys are in meta'}} -%}"


def send(table="'orders'", option="rely"):
    return f"{{% do run_query('alter table ' ~ {table} ~ ' add primary key (id) {option}') %}}"


def macro(signature, body):
    return f"{{% macro {signature} %}}\n{body}\n{{% endmacro %}}\n"


def materialization(name, adapter="databricks"):
    return f"{{% materialization {name}, adapter='{adapter}' %}}{send('this')}{{% endmaterialization %}}\n"


def python(*lines):
    return "def model(dbt, spark):\n" + "".join(f"    {line}\n" for line in [*lines, "return spark.range(1)"])


MACROS = [
    macro("for_hooks(table, rekey=false)", send("table")),
    macro("for_disabled(table)", send("table")),
    macro("operation()", send()),
    macro("through_helper()", "{{ helper('rely') }}"),
    macro("helper(option)", "{% do run_query('alter table orders add primary key (id) ' ~ option) %}"),
    macro("through_hook_macro()", "{{ for_hooks('orders') }}"),
    macro("through_package()", "{{ other.add_key() }}"),
    macro("from_variable()", "{% do run_query('alter table orders add primary key (id) ' ~ var('option')) %}"),
    macro("ping()", send() + "{{ pong() }}"),
    macro("pong()", "{{ ping() }}"),
    macro("foreign_key()", "{% call statement() %}ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES c\nRELY;{% endcall %}"),
    macro("ignored()", IGNORING + send()),
    macro("removing()", "{{ log('This key is no longer RELY') }}" + send(option="norely")),
    macro("prose()", "{{ log('We rely on the primary key') }}{% do run_query('create table t (id int)') %}"),
    macro("commented()", "{# " + send() + " #}\n-- alter table t add primary key (id) rely"),
    macro("dispatched()", "{{ return(adapter.dispatch('dispatched')()) }}"),
    macro("databricks__dispatched()", send(option="norely")),
    macro("snowflake__dispatched()", send()),
    macro("default__dispatched()", send()),
    macro("my__operation_two()", send()),
    macro("get_constraint_sql(relation, constraint, model)", "{{ dbt.get_constraint_sql(relation, constraint) }} RELY"),
    macro(
        "two_statements()", "{% set a %}alter table t add unique (id) rely{% endset %}{% set b %}vacuum t{% endset %}"
    ),
    macro("split_quote(a)", """{% do run_query("create table t (c int comment '" ~ a ~ "' primary key rely)") %}"""),
    macro("whole_variable()", "{% do run_query(var('ddl')) %}"),
    macro("rekey()", send()),
    macro("auditing()", "{{ 'PRIMARY KEY' in run_query('show create table t') and 'RELY' in ddl }}"),
    materialization("keyed", adapter="snowflake"),
    materialization("keyed", adapter="spark"),
    materialization("keyed"),
]
DOUBTED_MACROS = {
    "operation",
    "through_helper",
    "through_hook_macro",
    "through_package",
    "from_variable",
    "ping",
    "pong",
    "foreign_key",
    "my__operation_two",
    "two_statements",
    "split_quote",
    "whole_variable",
    "rekey",
    "get_constraint_sql",
    "materialization_keyed_databricks",
}
MODELS = {
    "orders.sql": "{{ config(post_hook='{{ for_hooks(this) }}') }} select 1 as id",
    "off.sql": "{{ config(enabled=false, post_hook='{{ for_disabled(this) }}') }} select 1 as id",
    "packaged.sql": "{{ config(materialized='other_keyed') }} select 1 as id",
    "sending.py": python("# We rely on this.", 'spark.sql(f"alter table {dbt.this} add primary key (id) rely")'),
    "foreign.py": python("""spark.sql(f"alter table t add foreign key (id) references {dbt.ref('orders')} rely")"""),
    "configured.py": python(
        "dbt.config(option='RELY')", """spark.sql(f"alter table t add primary key (id) {dbt.config.get('option')}")"""
    ),
    "silent.py": python(
        '"""Create the primary key (id) RELY"""',
        "dbt.config(post_hook='alter table silent add primary key (id) rely')",
        "pass  # alter table t add primary key (id) rely",
    ),
}


def unresolved(project, *arguments):
    done = project.tool("check", "--format", "json", *arguments)
    assert done.returncode != 2, done.stderr
    return {found["node"]: found for found in json.loads(done.stdout)["findings"] if found["rule"] == "unresolved-rely"}


@pytest.mark.parametrize("dbt", ["1.12", "1.8"])
def test_rely_that_no_hook_shows_is_an_error(new_project, dbt):
    project = new_project(dbt=dbt)
    settings = {
        "models": {"+materialized": "table"},
        "vars": {"option": "RELY", "ddl": "alter table t add unique (id) rely"},
    }
    project.write("dbt_project.yml", {"name": "shop", "profile": "lab", **settings})
    project.write("macros/keys.sql", "".join(MACROS))
    for name, code in MODELS.items():
        project.write(f"models/{name}", code)
    project.write("packages.yml", {"packages": [{"local": "other"}]})
    project.write("dbt_packages/other/dbt_project.yml", {"name": "other"})
    packaged = [macro("add_key()", send()), macro("unused()", send()), materialization("other_keyed")]
    project.write("dbt_packages/other/macros/keys.sql", "".join(packaged))
    project.parse()
    found = unresolved(project)
    models = {f"model.shop.{name}" for name in ("packaged", "sending", "foreign", "configured")}
    assert set(found) == {f"macro.shop.{name}" for name in DOUBTED_MACROS} | models | {"macro.other.unused"}
    assert found["macro.shop.materialization_keyed_databricks"]["line"] == "".join(MACROS).count("\n")
    places = [(found[node]["file"], found[node]["line"]) for node in ("macro.shop.operation", "model.shop.sending")]
    assert places == [("macros/keys.sql", 7), ("models/sending.py", 3)]
    assert "ignored ignores unresolved-rely: Its keys are in meta" in project.tool("list").stdout

    settings["vars"]["other"] = {"dbt_rely_fix": {"ignore": {"unresolved-rely": "Nobody runs it"}}}
    project.write("dbt_project.yml", {"name": "shop", "profile": "lab", **settings})
    assert set(found) - set(unresolved(project)) == {"macro.other.unused"}


def test_the_remedy_clears_the_error_and_an_edit_brings_it_back(new_project, tmp_path):
    project = new_project()
    project.write("models/orders.sql", "{{ config(materialized='table') }} select 1 as id")

    def check(head, *arguments, option="rely"):
        project.write(
            "macros/keys.sql", macro("add_keys()", head + "{{ add() }}") + macro("add()", send(option=option))
        )
        return project.tool("check", *arguments, *([] if "--parse" in arguments else AS_PARSED))

    assert check("", "--parse").returncode == 1
    (tmp_path / "manifest.json").write_text((project.folder / "target/manifest.json").read_text())
    assert check("", "--state", str(tmp_path)).returncode == 0
    assert check("", "--parse", "--state", str(tmp_path), option="not enforced rely").returncode == 1

    meta = {"dbt_rely_fix": {"keys": [{"type": "primary_key", "columns": ["id"]}]}}
    project.write("models/orders.yml", {"models": [{"name": "orders", "config": {"meta": meta}}]})
    assert check(IGNORING, "--parse").returncode == 1
    assert project.tool("apply").returncode == 0
    assert check(IGNORING, "--parse").returncode == 0
    assert "stale" in check("").stderr
    for wrong, cause in [("{'ignore': {'unresolved-rely': ''}}", "needs a reason"), ("var('x', 1)", "is invalid")]:
        done = check(f"{{% set dbt_rely_fix = {wrong} %}}", "--parse")
        assert (done.returncode, cause in done.stderr, "macros/keys.sql:1" in done.stderr) == (2, True, True)


def test_a_header_that_gains_a_key_is_stale(new_project):
    project = new_project()
    project.write("models/orders.sql", "select 1 as id")
    project.parse()
    config = {"sql_header": "alter table orders add primary key (id) rely;"}
    project.write("models/orders.yml", {"models": [{"name": "orders", "config": config}]})
    assert "stale" in project.tool("check", *AS_PARSED).stderr


def test_a_key_from_the_models_own_statement_is_guarded(new_project):
    project = new_project()
    project.sql("create table raw as select 1 as id", "create table orders (id int not null)")
    adding = "{% if execute and var('add', false) %}" + send("this") + "{% endif %}"
    settings = "{{ config(materialized='incremental', incremental_strategy='append') }}"
    project.write("models/orders.sql", f"{settings}\n{adding}\nselect id from {{{{ target.schema }}}}.raw")
    assert project.tool("apply", "--parse").returncode == 0
    assert errors(project.dbt("build", "--vars", "{add: true}")) == {}
    assert "RELY declares unique" in errors(project.dbt("run"))["orders"]
    assert len(project.rows("orders")) == 1


def test_a_guard_stays_while_a_macro_may_add_its_key(new_project):
    project = new_project()
    project.write("models/orders.sql", "{{ config(materialized='table', post_hook='{{ add() }}') }}\nselect 1 as id")
    project.write("macros/keys.sql", macro("add()", send()))
    assert project.tool("apply", "--parse").returncode == 0
    project.write("models/orders.sql", (project.folder / "models/orders.sql").read_text().replace("{{ add() }}", ""))
    assert project.tool("diff", "--parse", "--select", "orders").stdout == ""
    project.write("macros/keys.sql", macro("add()", IGNORING + send()))
    assert "--- a/models/orders.sql" in project.tool("diff", "--parse").stdout
    assert "may add more" not in project.tool("list").stdout
