"""What `apply` writes, as real dbt parses and runs it."""

import json
import shutil

import pytest

from support import REPO, errors

RELY = {"type": "primary_key", "expression": "RELY"}
KEYED = {"meta": {"dbt_rely_fix": {"keys": [{"type": "unique", "columns": ["id"]}]}}}
TABLES = "name: shop\nprofile: lab\nmodels:\n  +materialized: table\n"
GUARD = "{{ rely_fix_guard([['id']]) }}"


def succeeds(project, *arguments):
    done = project.tool(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def hooks(node, phase):
    """Without the comment that tells `remove` how to undo a hook in YAML."""
    return [hook["sql"].partition("{# to undo")[0] for hook in node["config"][f"{phase}-hook"]]


def yaml_of(models):
    """Properties that give each model a key. As JSON, they have no anchors."""
    return json.dumps({"models": [{"name": name, "config": KEYED} for name in models]})


def our_files(project):
    return sorted(str(path.relative_to(project.folder)) for path in project.folder.glob("*/dbt_rely_fix/*.sql"))


@pytest.mark.parametrize("dbt", ["1.8", "1.10", "1.12"])
def test_the_awkward_project(new_project, dbt):
    project = new_project(REPO / "tests/fixtures/awkward", dbt=dbt)
    shutil.copytree(project.folder / "local_packages", project.folder / "dbt_packages")
    # The project names its foreign keys' parents in the schema `s`.
    project.schema = "s"
    before = project.parse()["nodes"]
    keys = json.loads(succeeds(project, "list", "--format", "json"))["keys"]
    keyed = {key["node"] for key in keys if key["kind"] != "foreign_key"}
    assert project.tool("apply").returncode == 1
    after = project.parse()["nodes"]

    # Two of its constraints give invalid DDL, which is for a person to fix.
    findings = json.loads(project.tool("check", "--format", "json").stdout)["findings"]
    assert [finding["rule"] for finding in findings if finding["severity"] == "error"] == ["inert-rely"] * 2
    assert not any(finding["fixable"] for finding in findings)
    assert succeeds(project, "diff") == ""

    checked_afterwards = set()
    for name, old in before.items():
        new = after[name]
        if name in keyed:
            for phase, ours in [("pre", "rely_fix_guard"), ("post", "rely_fix_check_table")]:
                theirs, added = hooks(old, phase), hooks(new, phase)[len(hooks(old, phase)) :]
                assert hooks(new, phase) == theirs + added and all(ours in hook for hook in added), name
            checked_afterwards |= {new["name"]} if hooks(new, "post") != hooks(old, "post") else set()
            assert new["depends_on"].get("nodes") == old["depends_on"].get("nodes"), name
        elif old["resource_type"] != "operation":
            assert old | {"created_at": 0} == new | {"created_at": 0}, name
    assert checked_afterwards == {
        "as_materialized_view",
        "inc_insert_overwrite",
        "inc_merge_with_predicates",
        "inc_microbatch",
        "python_persist_constraints",
        "seed_post_hook",
        "snapshot_column_constraint",
        "snapshot_meta",
    }


def test_our_output_follows_the_keys_and_goes_with_them(new_project):
    project = new_project()
    originals = {
        "dbt_project.yml": "name: shop\nprofile: lab\nmodels:\n  +materialized: table\n",
        "models/orders.sql": "{{ config(pre_hook='select 1') }}\nselect 1 as a, 2 as b",
        "snapshots/history.sql": (
            "{% snapshot history %}{{ config(unique_key='a', strategy='check', check_cols='all') }}"
            "select 1 as a, 2 as b{% endsnapshot %}\n"
        ),
        "packages.yml": "packages:\n  - local: dbt_packages/extra\n",
        "seeds/codes.csv": "a,b\n1,2\n",
        "dbt_packages/extra/dbt_project.yml": "name: extra\nmodels:\n  +materialized: table\n",
        "dbt_packages/extra/models/theirs.sql": "select 1 as a, 2 as b",
    }
    for path, text in originals.items():
        project.write(path, text)

    def apply_for(*columns):
        """Returns the hook and test calls that dbt then has."""
        keys = [{"type": "unique", "columns": list(columns)}] if columns else []
        meta = {"meta": {"dbt_rely_fix": {"keys": keys}}}
        project.write("models/own.yml", {"models": [{"name": "orders", **meta}]})
        project.write("snapshots/own.yml", {"snapshots": [{"name": "history", **meta}]})
        project.write("dbt_packages/extra/models/own.yml", {"models": [{"name": "theirs", **meta}]})
        seeds = project.folder / "seeds/own.yml"
        rest = seeds.read_text().splitlines(keepends=True)[3:] if seeds.exists() else []
        project.write(
            "seeds/own.yml", f"seeds:\n  - name: codes\n    meta: {json.dumps(meta['meta'])}\n" + "".join(rest)
        )
        succeeds(project, "apply", "--parse")
        nodes = project.parse()["nodes"].values()
        succeeds(project, "check")
        calls = [hook for n in nodes if n["resource_type"] != "test" for hook in hooks(n, "pre") + hooks(n, "post")]
        return [c for c in calls if "rely_fix" in c] + [n["raw_code"] for n in nodes if n["resource_type"] == "test"]

    for columns in (["a"], ["a", "b"]):
        calls = apply_for(*columns)
        assert len(calls) == 8 and all(str(columns) in call for call in calls)
    assert apply_for() == our_files(project) == []
    assert {path: (project.folder / path).read_text() for path in originals} == originals
    assert len((project.folder / "seeds/own.yml").read_text().splitlines()) == 3


@pytest.mark.parametrize("dbt", ["1.8", "1.12"])
def test_the_guard_comes_last_and_reaches_no_other_model(new_project, dbt):
    project = new_project(dbt=dbt)
    project.write("dbt_project.yml", TABLES + "vars:\n  shared: [select 1]\n")
    project.write(
        "macros/setup.sql",
        "{% macro setup() %}{{ config(pre_hook='select 1') }}{% endmacro %}"
        "{% macro give(set) %}{{ set(pre_hook='select 1') }}{% endmacro %}"
        "{% macro default__configure(options) %}{{ config (**options) }}{% endmacro %}"
        "{% macro defaults() %}{{ adapter.dispatch('configure')({'pre-hook': 'select 1'}) }}{% endmacro %}",
    )
    heads = {
        "by_macro": "{{ setup() }}",
        "by_dict": "{{ defaults() }}",
        "by_dispatch": "{{ adapter.dispatch('configure')({'pre' ~ '-hook': 'select 1'}) }}",
        "by_argument": "{{ give(config) }}",
        "by_other_name": "{% set settings = config %}{{ settings(alias='other', pre_hook='select 1') }}",
        "by_branch": "{% if true %}\n{{ config(pre_hook='select 1') }}\n{% endif %}",
        "by_var": "{{ config(pre_hook=var('shared')) }}",
        "remarked": "{{ config(pre_hook='select 1') }}\n{# See the pre_hook. #}",
    }
    for name, head in (heads | {"no_key": heads["by_var"]}).items():
        project.write(f"models/{name}.sql", f"{head}\nselect 1 as id\n")
    project.write("models/own.yml", yaml_of(models=heads))
    succeeds(project, "apply", "--parse")
    assert succeeds(project, "diff") == ""
    nodes = project.parse()["nodes"]
    for name in heads:
        # A config whose keys are computed may set a post-hook or a strategy too, so the table is checked afterwards.
        node = nodes[f"model.shop.{name}"]
        is_after = name in ("by_dict", "by_dispatch")
        assert hooks(node, "pre") == ["select 1"] + [GUARD] * (not is_after), name
        assert hooks(node, "post") == ["{{ rely_fix_check_table([['id']]) }}"] * is_after, name
    assert hooks(nodes["model.shop.no_key"], "pre") == ["select 1"]
    succeeds(project, "check")
    assert succeeds(project, "diff") == ""


def test_a_package_s_conditional_guard_and_a_remark_after_ours_leave_nothing_to_do(new_project):
    project = new_project()
    project.write("dbt_project.yml", TABLES)
    project.write("packages.yml", {"packages": [{"local": "extra"}]})
    project.write("dbt_packages/extra/dbt_project.yml", {"name": "extra"})
    line = f'{{{{ config(materialized="table", pre_hook="{GUARD}") }}}}'
    project.write("dbt_packages/extra/models/theirs.sql", f"{{% if true %}}{line}{{% endif %}}select 1 as id")
    project.write("dbt_packages/extra/models/own.yml", yaml_of(models=["theirs"]))
    project.write("models/ours.sql", "select 1 as id")
    project.write("models/own.yml", yaml_of(models=["ours"]))
    succeeds(project, "apply", "--parse")
    succeeds(project, "check", "--parse")
    assert succeeds(project, "diff") == ""
    remarked = (project.folder / "models/ours.sql").read_text() + "\n{# Keep the pre_hook above. #}"
    project.write("models/ours.sql", remarked)
    succeeds(project, "check", "--parse")
    assert succeeds(project, "diff") == ""


def test_a_guard_counts_only_if_every_target_gets_it_last(new_project):
    project = new_project()
    project.write("dbt_project.yml", TABLES)
    guard, prod = f'"{GUARD}"', "target.name == 'prod'"
    project.write(
        "macros/own.sql",
        f"{{% macro in_dev() %}}{{{{ config(pre_hook={guard}) if not {prod} }}}}{{% endmacro %}}"
        f"{{% macro in_prod() %}}{{{{ config(pre_hook='select 1') if {prod} }}}}{{% endmacro %}}",
    )
    heads = {
        "by_variable": f"{{% set hooks = [] if {prod} else [{guard}] %}}{{{{ config(pre_hook=hooks) }}}}",
        "by_macro": "{{ in_dev() }}",
        "by_operator": f"{{{{ config(pre_hook=(not {prod} and {guard}) or []) }}}}",
        "by_lookup": f"{{{{ config(pre_hook={{'prod': []}}.get(target.name, {guard})) }}}}",
        "before_other": f"{{{{ config(pre_hook={guard}) if not {prod} }}}}"
        f"{{{{ config(tags='a', pre_hook={guard.replace('id', 'code')}) }}}}",
        "before_macro": f"{{{{ config(pre_hook={guard}) }}}}\n{{{{ in_prod() }}}}",
        "rendered_yaml": "",
        "empty_list": "",
        "yaml_before_macro": "{{ in_prod() }}",
        "literal": f"{{{{ config(tags='a', pre_hook=['select 1', {guard}]) }}}}",
        "in_yaml": "",
    }
    hooks_in_yaml = {
        "rendered_yaml": {"pre-hook": f"{{{{ '' if {prod} else {guard} }}}}"},
        "empty_list": {"pre-hook": f"{{{{ (['select 1'] if {prod} else []) | as_native }}}}"},
        "yaml_before_macro": {"pre_hook": GUARD},
        "in_yaml": {"pre_hook": GUARD},
    }
    project.write("models/first.sql", "select 1 as id")
    project.write("models/own.yml", yaml_of(models=["first"]))
    succeeds(project, "apply", "--parse")
    for name, head in heads.items():
        project.write(f"models/{name}.sql", f"{head}\nselect 1 as id\n")
    models = [{"name": name, "config": KEYED | hooks_in_yaml.get(name, {})} for name in heads]
    project.write("models/more.yml", {"models": models})

    found = json.loads(project.tool("check", "--parse", "--format", "json").stdout)["findings"]
    unguarded = {finding["node"].split(".")[2] for finding in found if finding["rule"] == "unguarded-write"}
    assert unguarded == set(heads) - {"literal", "in_yaml"}
    succeeds(project, "apply")
    succeeds(project, "check", "--parse")
    assert succeeds(project, "diff") == ""


def test_output_stays_while_its_key_is_out_of_sight(new_project):
    project = new_project()
    project.write("dbt_project.yml", TABLES)
    project.write("models/in_prod.sql", "{{ config(enabled=var('prod', true)) }}\nselect 1 as id")
    key = "alter table {{ this }} add constraint pk primary key (id) rely"
    project.write("macros/key.sql", f"{{% macro add_key() %}}{key}{{% endmacro %}}")
    project.write("models/by_hook.sql", "{{ config(post_hook='{{ add_key() }}') }}\nselect 1 as id")
    project.write("models/own.yml", yaml_of(models=["in_prod"]))
    succeeds(project, "apply", "--parse")
    assert sum(name.startswith("tests/") for name in our_files(project)) == 2

    columns = "{{ run_query('select 1').columns[0].values() | join(',') if execute }}"
    project.write("macros/key.sql", f"{{% macro add_key() %}}{key.replace('(id)', f'({columns})')}{{% endmacro %}}")
    done = project.tool("apply", "--parse", "--", "--vars", "prod: false")
    assert done.returncode == 1 and "unresolved-rely" in done.stderr, done.stderr
    assert done.stdout == ""


def test_output_follows_models_that_are_renamed_moved_or_deleted(new_project):
    project = new_project()
    project.write("dbt_project.yml", TABLES)
    python = "def model(dbt, session):\n    return session.sql('select 1 as id')\n"
    project.write("models/before/script_v1.py", python)
    for name in ("old", "deleted", "stays"):
        project.write(f"models/{name}.sql", "select 1 as id")
    config = {"unique_key": "id", "strategy": "check", "check_cols": "all", "post_hook": "select 1", **KEYED}
    project.write("snapshots/own.yml", {"snapshots": [{"name": "past", "relation": "ref('stays')", "config": config}]})
    project.write("models/script.yml", {"models": [{"name": "script", "versions": [{"v": 1}], "config": KEYED}]})
    project.write("models/own.yml", yaml_of(models=["old", "deleted"]))
    succeeds(project, "apply", "--parse")

    models = project.folder / "models"
    (models / "before").rename(models / "after")
    (models / "old.sql").rename(models / "new.sql")
    (models / "deleted.sql").unlink()
    project.write("models/own.yml", yaml_of(models=["new"]))
    succeeds(project, "apply", "--parse")
    assert succeeds(project, "diff") == ""
    nodes = project.parse()["nodes"]
    succeeds(project, "check")
    assert succeeds(project, "diff") == ""
    assert "before" not in (project.folder / "dbt_project.yml").read_text()
    assert [name.split("_")[4] for name in our_files(project) if name.startswith("tests/")] == ["new", "past", "script"]
    assert hooks(nodes["snapshot.shop.past"], "post") == ["select 1", "{{ rely_fix_check_table([['id']]) }}"]
    assert len(hooks(nodes["model.shop.script.v1"], "post")) == 1


def test_hostile_names_stay_text_through_to_the_warehouse(new_project):
    """Each name passes through a hook and a test."""
    names = ['it\'s "x"', "a`b", "back\\slash", "%} }} #}", "größe 名 😀", "a, b; -- c", "x\ny"]
    project = new_project()
    quoted = ["`" + name.replace("`", "``") + "`" for name in names]
    project.sql(f"create table raw as select {', '.join(f'1 as {name}' for name in quoted)}")
    models = [f"m{index}größe'-{index}" for index in range(len(names))]
    for model in models:
        project.write(
            f"models/{model}.sql",
            "{{ config(materialized='table', alias=model.name[:2]) }}\nselect * from {{ target.schema }}.raw",
        )
    keys = [{"dbt_rely_fix": {"keys": [{"type": "unique", "columns": [name]}]}} for name in names]
    project.write("models/own.yml", {"models": [{"name": m, "meta": k} for m, k in zip(models, keys, strict=True)]})
    succeeds(project, "apply", "--parse")
    assert [result["status"] for result in project.dbt("build").values()].count("pass") == len(names)
    succeeds(project, "check")

    project.sql("insert into raw select * from raw")
    stopped = errors(project.dbt("run"))
    assert len(stopped) == len(names) and all("has 1 duplicated key" in message for message in stopped.values())
    project.sql(*(f"insert into {model[:2]} select * from {model[:2]}" for model in models))
    assert [result["failures"] for result in project.dbt("test").values()] == [1] * len(names)


def test_generated_tests_parse_and_run_for_every_kind_of_table(new_project):
    project = new_project()
    project.sql("create table outside as select 1 as id", "create table raw as select 1 as id, 1 as parent")

    def declares(*keys):
        return {"meta": {"dbt_rely_fix": {"keys": list(keys)}}}

    def refers_to(parent):
        return {"type": "foreign_key", "columns": ["parent"], "to": parent, "to_columns": ["id"]}

    unique = {"type": "unique", "columns": ["id"]}
    for name in ("secret", "child", "versioned_v1"):
        project.write(f"models/{name}.sql", "{{ config(materialized='table') }}\nselect 1 as id, 1 as parent")
    # Loose project-wide settings must not reach our tests.
    loose = "data_tests:\n  +severity: warn\n  +error_if: '>100'\n  +limit: 0\n  +enabled: false\n"
    project.write("dbt_project.yml", f"name: shop\nprofile: lab\n{loose}")
    project.write(
        "models/own.yml",
        {
            "groups": [{"name": "team", "owner": {"name": "team"}}],
            "sources": [{"name": "src", "schema": project.schema, "tables": [{"name": "raw", **declares(unique)}]}],
            "models": [
                {"name": "secret", "config": {"access": "private", "group": "team"}, **declares(unique)},
                {"name": "versioned", "versions": [{"v": 1}], **declares(unique)},
                {
                    "name": "child",
                    **declares(refers_to("outside"), refers_to("ref('child')"), refers_to("source('src', 'raw')")),
                },
            ],
        },
    )
    succeeds(project, "apply", "--parse")
    assert [result["status"] for result in project.dbt("build").values()].count("pass") == 6
    succeeds(project, "check")
    project.sql(*(f"insert into {table} values (1, 9)" for table in ("raw", "secret", "versioned_v1", "child")))
    assert [result["status"] for result in project.dbt("test").values()] == ["fail"] * 6
