"""What counts as a key: hooks, statements, `meta`, versions and packages, in one project that real dbt parses."""

import json
from collections import defaultdict

import pytest

ADD = "alter table {{ this }} add constraint k primary key (id)"
IN_PROD = "{{ 'RELY' if target.name == 'prod' else 'NORELY' }}"
MACROS = """
{% macro key_then_optimize() %}
  {% call statement('key') %}alter table {{ this }} add primary key (id) rely{% endcall %}
  {% call statement('optimize') %}optimize {{ this }}{% endcall %}
{% endmacro %}
{% macro quoted_key(table, column) %}
  {% do run_query('alter table `' ~ table ~ '` add primary key (`' ~ column ~ '`) rely') %}
{% endmacro %}
{% macro add_key(columns, rely=true) %}
  {% if not is_incremental() %}
    alter table {{ this.schema }}.{{ this.name }} add primary key ({{ columns | join(', ') }})
    {% if rely %} RELY {% endif %}
  {% endif %}
{% endmacro %}
{% macro send_key(table) %}{% do run_query('alter table ' ~ table ~ ' add primary key (id) rely') %}{% endmacro %}
{% macro statement_key() %}
  {% call statement('key') %}alter table {{ this }} add constraint u unique (code) rely{% endcall %}
{% endmacro %}
{% macro queried_key() %}
  alter table {{ this }} add primary key ({{ run_query('select name from keys').columns[0][0] if execute }}) rely
{% endmacro %}
{% macro prod_hook() %}{{ config(post_hook='{{ add_key(["id"]) }}' if target.name == 'prod' else []) }}{% endmacro %}
{% macro table_in_prod() %}{{ config(materialized='table' if target.name == 'prod' else 'view') }}{% endmacro %}
"""
ID, NOTHING, UNRESOLVED = ["primary_key id"], [], ["unresolved-rely"]


def hook(sql):
    return f"{{{{ config(post_hook={json.dumps(sql)}) }}}}"


def when(condition, text):
    return f"{{% if {condition} %}}{text}{{% endif %}}"


def constraint(expression, kind="primary_key", **properties):
    return {"constraints": [{"type": kind, "columns": ["id"], "expression": expression}], **properties}


def settings(**values):
    return {"meta": {"dbt_rely_fix": values}}


DECLARED = settings(keys=[{"type": "unique", "columns": ["code"]}])
# name: (the model's Jinja or its properties, its keys and doubts)
MODELS = {
    "literal": (hook(f"{ADD} RELY"), ID),
    "norely": (hook(f"{ADD} NORELY -- was RELY"), NOTHING),
    "in_string": (hook("alter table {{ this }} add constraint c check (code <> 'primary key (id) RELY')"), NOTHING),
    "in_body": ("-- alter table t add primary key (id) rely\n{# we rely on a hook #}", NOTHING),
    "two_keys": (
        hook(f"{ADD} rely; alter table {{{{ this }}}} add constraint u unique (code, id) rely"),
        [*ID, "unique code id"],
    ),
    "foreign": (
        hook("alter table {{ this }} add foreign key (id) references {{ ref('literal') }} (id) rely"),
        ["foreign_key id"],
    ),
    "through_macro": (hook("{{ add_key(['id', 'code']) }}"), ["primary_key id code"]),
    "rely_false": (hook("{{ add_key(['id'], rely=false) }}"), NOTHING),
    "rely_by_variable": (hook("{{ add_key(['id'], rely=var('trust', false)) }}"), ID),
    "run_query": (hook("{{ send_key(this) }}"), ID),
    "statement": (hook("{{ statement_key() }}"), ["unique code"]),
    "queried_columns": (hook("{{ queried_key() }}"), UNRESOLVED),
    "outside_table": (hook("alter table far.away.t add primary key (id) rely"), UNRESOLVED),
    "by_target": (hook(ADD + when("target.name == 'prod'", " RELY")), ID),
    "by_schema": (hook(ADD + when("this.schema == 'prod'", " RELY")), ID),
    "by_option": (hook(ADD + " {{ env_var('KEY_OPTION', 'NORELY') }}"), ID),
    "by_number": (
        hook(f"{ADD} RELY;" + when("var('level', 0) | int > 3", "alter table {{ this }} add unique (code) rely")),
        [*ID, "unique code"],
    ),
    "raises_in_branch": (hook(when("var('stop', 0)", "{{ exceptions.raise_compiler_error('') }}") + f"{ADD} RELY"), ID),
    "from_project_variable": (hook("alter table {{ this }} {{ var('add_key') }}"), ID),
    "from_meta": (
        "{{ config(meta={'ddl': 'add primary key (id) rely'}) }}"
        + hook("alter table {{ this }} {{ model.config.meta.ddl }}"),
        ID,
    ),
    "from_config": (
        "{{ config(ddl='add primary key (id) rely') }}" + hook("alter table {{ this }} {{ config.get('ddl') }}"),
        ID,
    ),
    "from_column_meta": (
        {
            "config": {"post_hook": "alter table {{ this }} add {{ model.columns.id.meta.key }}"},
            "columns": [{"name": "id", "meta": {"key": "primary key (id) rely"}}],
        },
        ID,
    ),
    "from_meta_and_query": (
        "{{ config(meta={'ddl': 'add primary key (id) rely'}) }}"
        + hook("{% for t in run_query('show tables') or [] %}alter table {{ t }} {{ model.meta.ddl }}{% endfor %}"),
        UNRESOLVED,
    ),
    "prose_is_no_ddl": (
        "{{ config(meta={'note': 'Unique per day. Reports rely on it',"
        " 'dbt_rely_fix': {'ignore': {'inert-rely': 'No primary key (id) RELY here'}}}) }}"
        + hook("{% for t in run_query('show tables') or [] %}alter table {{ t }} {{ model.name }}{% endfor %}"),
        NOTHING,
    ),
    "config_in_branch": (when("target.name == 'prod'", hook(f"{ADD} RELY")), ID),
    "config_joined": (f"{{{{ config(post_hook='{ADD} ' ~ ('RELY' if var('trust', false) else '')) }}}}", ID),
    "config_from_block": (
        "{% set ddl %}alter table {{ '{{ this }}' }} add primary key (id) rely{% endset %}"
        + when("target.name == 'prod'", "{{ config({'post-hook': [{'sql': ddl}]}) }}"),
        ID,
    ),
    "own_query": (when("execute", "{% do run_query('alter table ' ~ this ~ ' add primary key (id) rely') %}"), ID),
    "own_statement": (f"{{% call statement('key') %}}{ADD} {{{{ var('option', '') }}}}{{% endcall %}}", ID),
    "own_macro_call": ("{{ statement_key() }}", ["unique code"]),
    "own_norely_query": (f"{{% call statement('key') %}}{ADD} NORELY{{% endcall %}}", NOTHING),
    "own_unknown_query": ("{% do run_query(queried_key()) %}", UNRESOLVED),
    "query_beside_hook": (hook(f"{ADD} RELY") + "{% for row in run_query('select 1') or [] %}{% endfor %}", ID),
    "own_query_before_another": ("{{ key_then_optimize() }}", ID),
    "own_query_from_variable": ("{% do run_query('alter table ' ~ this ~ ' ' ~ var('add_key')) %}", ID),
    "own_query_from_meta": (
        "{{ config(meta={'ddl': 'add primary key (id) rely'}) }}"
        + when("execute", "{% do run_query('alter table ' ~ this ~ ' ' ~ model.config.meta.ddl) %}"),
        ID,
    ),
    "split_quotes": (hook("{{ quoted_key(this.name, 'id') }}"), ID),
    "query_beside_listed_hook": (
        f"{{% set hooks = ['{ADD} rely'] %}}{{{{ config(post_hook=hooks) }}}}"
        "{{ run_query('select 1')[0] if execute }}",
        ID,
    ),
    "query_beside_block_hook": (
        "{% set ddl %}alter table {{ '{{ this }}' }} add primary key (id) rely{% endset %}"
        "{% do config(post_hook=ddl) %}{{ run_query('select 1')[0] if execute }}",
        ID,
    ),
    "header_by_target": (f"{{% call set_sql_header(config) %}}{ADD} {IN_PROD};{{% endcall %}}", ID),
    "header_config_by_target": (
        "{{ config(sql_header='alter table ' ~ this ~ ' add primary key (id) rely;' if var('on', 0) else '') }}",
        ID,
    ),
    "yaml_header": ({"config": {"sql_header": f"alter table yaml_header add primary key (id) {IN_PROD};"}}, ID),
    "header": ({"config": {"sql_header": "alter table header add primary key (id) rely;"}}, ID),
    "header_block": (f"{{% call set_sql_header(config) %}}{ADD} RELY;{{% endcall %}}", ID),
    "config_in_macro": ("{{ prod_hook() }}", ID),
    "yaml_hook": ({"config": {"post_hook": f"{ADD} RELY"}}, ID),
    "rendered_yaml_hook": (
        {"config": {"post-hook": when("var('on', 0)", "alter table rendered_yaml_hook add primary key (id) rely")}},
        ID,
    ),
    "at_run_end": ("", ID),
    "described": (constraint("NORELY /* RELY */", description="We rely on it: PRIMARY KEY (id) RELY"), NOTHING),
    "prod_only": (constraint("{{ 'RELY' if target.name == 'prod' else 'NORELY' }}"), ID),
    "prod_variable": (constraint("{{ 'NORELY' if target.name != 'prod' else var('option') }}"), ID),
    "never": (constraint("{{ 'NORELY' if var('option', 1) else '' }}"), NOTHING),
    "columns_by_target": (
        constraint("{% if target.name == 'prod' %}UNIQUE (code) RELY{% else %}UNIQUE (id) RELY{% endif %}", "custom"),
        ["unique code", "unique id"],
    ),
    "view": (constraint("RELY", config={"materialized": "view"}), ["inert-rely"]),
    "disabled": (constraint("RELY", config={"enabled": False}), NOTHING),
    "disabled_in_code": ("{{ config(enabled=false) }}" + hook(f"{ADD} RELY"), NOTHING),
    "enabled_in_prod": ("{{ config(enabled=target.name == 'prod') }}" + hook(f"{ADD} RELY"), ID),
    "enabled_by_variable": (constraint("RELY", config={"enabled": "{{ var('on', false) | as_bool }}"}), ID),
    "meta_by_target": ({"config": {"meta": {"by": IN_PROD}, "post_hook": ADD + " {{ config.get('meta').by }}"}}, ID),
    "code_meta_by_target": (
        "{{ config(meta={'chosen': 'RELY' if target.name == 'prod' else ''}) }}"
        + hook(ADD + " {{ model.meta.chosen }}"),
        ID,
    ),
    "meta_columns_by_target": (
        {
            "config": {
                "meta": {"on": "{{ 'code' if target.name == 'prod' else 'id' }}"},
                "post_hook": "alter table {{ this }} add unique ({{ model.config.meta.on }}) rely",
            }
        },
        ["unique code", "unique id"],
    ),
    "column_list_by_target": (
        {
            "constraints": [
                {
                    "type": "primary_key",
                    "columns": ["{{ 'code' if target.name == 'prod' else 'id' }}"],
                    "expression": "RELY",
                }
            ]
        },
        ["primary_key code", *ID],
    ),
    "second_key_by_query": (
        hook(
            f"{ADD} rely;"
            + when("execute and run_query('select 1') | length > 3", "alter table {{ this }} add unique (code) rely")
        ),
        [*ID, *UNRESOLVED],
    ),
    "meta_that_nothing_reads": ("{{ config(meta={'unread': 'add unique (id) rely'}) }}", UNRESOLVED),
    "prose_in_log": (
        hook("{% for c in adapter.get_columns_in_relation(this) %}{{ log('No RELY') }}{% endfor %}" + ADD),
        NOTHING,
    ),
    "column_in_check": (
        hook(when("var('checks', true)", "alter table {{ this }} add constraint c check (rely > 0)")),
        NOTHING,
    ),
    "column_in_custom_check": (constraint("CHECK (rely > 0)", "custom"), NOTHING),
    "column_in_query": ("with a as (select max(1) rely, {{ modules.re.escape('x') }}, 2 as rely)", NOTHING),
    "declared": (DECLARED, ["unique code"]),
    "declared_in_config": ({"config": DECLARED}, ["unique code"]),
    "declared_in_code": (f"{{{{ config(meta={json.dumps(DECLARED['meta'])}) }}}}", ["unique code"]),
    "unset_config": ({"config": {"incremental_strategy": None, "schema": None, **DECLARED}}, ["unique code"]),
    "declared_in_variable": ("{{ config(meta=var('declared')) }}", ["unique code"]),
    "ignored": (constraint("RELY", config=settings(ignore={"unguarded-write": "Too large to read twice"})), ID),
}
OTHERS = {
    "table_in_prod": ID,
    "versioned.v1": ID,
    "versioned.v2": ["unique code"],
    "packaged": ID,
    "raw.own": ["unique code"],
    "raw.child": ["foreign_key id"],
    "all.inherits": ["unique code"],
    "all_in_config.inherits": ["unique code"],
    "shop-on-run-end-1": UNRESOLVED,
}
COLUMNS = {"columns": [{"name": "id", "data_type": "int"}, {"name": "code", "data_type": "int"}]}


@pytest.fixture(scope="module", params=["1.12", "1.8"])
def project(new_project, request):
    project = new_project(dbt=request.param)
    ignoring = "{{ config(meta={'dbt_rely_fix': {'ignore': {'unresolved-rely': 'Not our table'}}}) }}"
    far = "alter table far.away.t add primary key (id) rely"
    project.write(
        "dbt_project.yml",
        {
            "name": "shop",
            "profile": "lab",
            "models": {
                "+materialized": "table",
                "shop": {"cases": {"unset_config": {"+incremental_strategy": "append", "+schema": "other"}}},
            },
            "vars": {"add_key": "add primary key (id) rely", "declared": DECLARED["meta"]},
            "on-run-end": ["{{ send_key(ref('at_run_end')) }}", far, ignoring + far],
        },
    )
    project.write("macros/keys.sql", MACROS)
    models = [
        {"name": "table_in_prod", **COLUMNS, **constraint("RELY")},
        {
            "name": "versioned",
            **COLUMNS,
            **constraint("RELY"),
            "versions": [{"v": 1}, {"v": 2, **constraint("UNIQUE (code) RELY", "custom")}],
        },
    ]
    for name, (given, _) in MODELS.items():
        project.write(f"models/cases/{name}.sql", f"{given if isinstance(given, str) else ''}\nselect 1 as id")
        models += [] if isinstance(given, str) else [{"name": name, **COLUMNS, **given}]
    project.write("models/table_in_prod.sql", "{{ table_in_prod() }} select 1 as id")
    for version in (1, 2):
        project.write(f"models/marts/versioned_v{version}.sql", "select 1 as id")
    foreign = {"type": "foreign_key", "columns": ["id"], "to": "ref('literal')", "to_columns": ["id"]}
    sources = [
        {"name": "raw", "tables": [{"name": "own", **DECLARED}, {"name": "child", "config": settings(keys=[foreign])}]},
        {"name": "all", **DECLARED, "tables": [{"name": "inherits"}]},
        {"name": "all_in_config", "config": DECLARED, "tables": [{"name": "inherits"}]},
    ]
    project.write("models/all.yml", {"models": models, "sources": sources})
    project.write("packages.yml", {"packages": [{"local": "other"}]})
    project.write("dbt_packages/other/dbt_project.yml", {"name": "other"})
    project.write("dbt_packages/other/models/packaged.sql", "select 1 as id")
    project.write(
        "dbt_packages/other/models/p.yml", {"models": [{"name": "packaged", **COLUMNS, **constraint("RELY")}]}
    )
    project.parse()
    return project


def report(project, *arguments):
    done = project.tool(*arguments, "--format", "json")
    assert done.returncode != 2, done.stderr
    return json.loads(done.stdout)


def label(entry):
    return entry["node"].split(".", 2)[2]


def test_every_key_is_found_and_nothing_else(project):
    found = defaultdict(list)
    for key in report(project, "list")["keys"]:
        found[label(key)].append(" ".join([key["kind"], *key["columns"]]))
    for finding in report(project, "check")["findings"]:
        if finding["rule"] in ("unresolved-rely", "inert-rely"):
            found[label(finding)].append(finding["rule"])
    expected = {name: keys for name, (_, keys) in MODELS.items() if keys} | OTHERS
    assert {name: sorted(keys) for name, keys in found.items()} == expected


def test_a_suppression_hides_one_rule_on_one_node(project):
    findings = report(project, "check", "--select", "ignored", "literal")["findings"]
    assert sorted((label(finding), finding["rule"]) for finding in findings) == [
        ("ignored", "untested-key"),
        ("literal", "unguarded-write"),
        ("literal", "untested-key"),
    ]
    assert "Too large to read twice" in project.tool("list").stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--select by_s* raw.own", {"by_schema", "raw.own"}),
        ("--select versioned", {"versioned.v1", "versioned.v2"}),
        ("--select ./models/marts/ --exclude versioned.v1", {"versioned.v2"}),
        ("--select models/cases/literal.sql model.other.*", {"literal", "packaged"}),
        ("--exclude models/cases models/all.yml", {"packaged"}),
    ],
)
def test_selection_by_name_and_path(project, arguments, expected):
    assert {label(key) for key in report(project, "list", *arguments.split())["keys"]} == expected
    assert {label(finding) for finding in report(project, "check", *arguments.split())["findings"]} >= expected


def test_a_selector_that_matches_nothing_is_refused(project):
    done = project.tool("check", "--select", "literal", "litteral")
    assert (done.returncode, "litteral" in done.stderr) == (2, True)


def test_settings_on_a_column_are_refused(new_project):
    project = new_project()
    project.write("models/orders.sql", "select 1 as code")
    project.write("models/orders.yml", {"models": [{"name": "orders", "columns": [{"name": "code", **DECLARED}]}]})
    project.parse()
    done = project.tool("check")
    assert (done.returncode, "is on the column `code`" in done.stderr) == (2, True)


@pytest.mark.parametrize("dbt", ["1.12", "1.8"])
def test_values_that_a_hook_reads_are_watched(new_project, dbt):
    project = new_project(dbt=dbt)
    nodes = "{% for n in (graph.nodes.values() if execute else []) %}"
    adds = nodes + "alter table {{ n.relation_name }} add primary key (id) {{ n.config.meta.far }};{% endfor %}"
    other = nodes + "create table {{ n.name }} (unique int);{% endfor %}"
    settings = {"models": {"+materialized": "table", "+meta": {"key": "id"}}, "on-run-end": [adds, other]}
    project.write("dbt_project.yml", {"name": "shop", "profile": "lab", **settings})
    reads = "alter table {{ this }} add primary key ({{ model.config.meta.key or config.get('column') }}) "
    reads += "{{ model.config.meta.own }} {{ model.columns.id.meta.option }} {{ config.get('custom') }}"
    reads += " -- {{ model.config.access }} {{ model.config.docs.show }} {{ model.config.on_schema_change }}"
    reads += " {{ model.config.options }} {{ model.config.key_catalog }} {{ model.config.partition_by }}"
    project.write("models/near.sql", "{{ config(meta={'owner': 'me'}) }} select 1 as id, 2 as code")
    for name in ("far", "merged_v1"):
        project.write(f"models/{name}.sql", "select 1 as id")
    beside = {"access": "public", "docs": {"show": False}}
    merged = {
        "name": "merged",
        "config": {
            "post_hook": ADD + " -- {{ model.config.meta.tree }} {{ model.config.listed }}",
            "meta": {"tree": {"a": [1], "b": 2}},
            "listed": ["id"],
        },
        "versions": [{"v": 1, "config": {"meta": {"tree": {"a": [3]}}, "listed": ["code"]}}],
    }

    def check(*arguments, key=None, column="id", own="", option="", custom="", far="NORELY", nested="", catalog=""):
        near = {"post_hook": reads, "custom": custom, "column": column, "meta": {"key": key, "own": own}}
        if key == "inherited":
            del near["meta"]["key"]
        near |= {"options": {"key": nested, "unset": None}, "key_catalog": catalog, "partition_by": None}
        if column == "deleted":
            del near["column"]
        models = [
            {"name": "near", "config": near, "columns": [{"name": "id", "meta": {"option": option}}], **beside},
            {"name": "far", "config": {"meta": {"far": far, "ddl": "We rely on this unique table"}}},
        ]
        project.write("models/all.yml", {"models": [*models, merged]})
        return project.tool("check", *(arguments or ["--manifest", "target/manifest.json"]))

    assert check("--parse").returncode == 0
    for edit in ("own", "option", "custom", "far"):
        assert "stale" in check(**{edit: "RELY"}).stderr, edit
    done = check("--parse", own="RELY", far="RELY")
    assert "primary key (id) of `near`" in " ".join(done.stdout.split())
    assert done.stdout.count("error[unresolved-rely]") == 1
    edits = [{"column": value} for value in ("code", "deleted", None)]
    for edit in [*edits, {"key": "code"}, {"key": "inherited"}, {"nested": "code"}, {"catalog": "gold"}]:
        assert "stale" in check(own="RELY", far="RELY", **edit).stderr, edit
