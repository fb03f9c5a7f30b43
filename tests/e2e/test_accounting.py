"""One key moves through every place and spelling. Wherever it reaches the catalog with RELY, `check` has an error.

Each place and each spelling is built at least once, in pairs that a seed chooses. RELY_SEED chooses other pairs.
"""

import json
import os
import random
import re
from dataclasses import dataclass, field, replace
from typing import Any

from support import errors

SEED = int(os.environ.get("RELY_SEED", "1"))
PROD = "target.schema.endswith('_prod')"
ADD = "alter table {{ target.schema }}.NAME add constraint NAME_key KEY"
QUERY = "select 1 as id"
SEND = f"{{% set ddl %}}{ADD}{{% endset %}}{{% if execute %}}{{% do run_query(ddl) %}}{{% endif %}}"
AFTER = "-- {{ ref('NAME') }}\n"
CONTRACT = {"config": {"contract": {"enforced": True}}, "columns": [{"name": "id", "data_type": "int"}]}


@dataclass
class Part:
    """What a place or a spelling adds to the project. NAME is the table, and KEY the spelling's text."""

    text: str = ""
    files: dict[str, Any] = field(default_factory=dict)
    # What the spelling needs, or the place offers: "macros" to call, and a "node" whose values can be read.
    context: str = ""


def entry(section="models", **properties):
    return {"models/NAME.yml": {section: [{"name": "NAME", **properties}]}}


def settings(values):
    return {"dbt_project.yml": values}


def option(text, files=None, context=""):
    return Part("unique (id) " + text, files or {}, context)


def macro(body, folder="macros"):
    return {f"{folder}/NAME_text.sql": f"{{% macro NAME_text() %}}{body}{{% endmacro %}}"}


SPELLINGS = {
    "plain": option("RELY"),
    "mixed_case": option("not enforced /* trusted */ Rely"),
    "next_line": option("-- trusted\n\trely"),
    "no_space": Part("unique(id)rely"),
    "in_prod": option(f"{{{{ 'RELY' if {PROD} else 'NORELY' }}}}"),
    "prefix_in_dev": option(f"{{% if not {PROD} %}}NO{{% endif %}}RELY"),
    "comment_in_dev": option(f"{{{{ '' if {PROD} else '--' }}}} RELY\n"),
    "by_lookup": option("{{ {'prod': 'RELY'}.get(target.schema[-4:], 'NORELY') }}"),
    "joined": option("{{ 'RE' ~ 'LY' }}"),
    "joined_in_prod": option(f"{{{{ ['RE', 'LY'] | join if {PROD} else '' }}}}"),
    "split_by_tag": option("RE{# split #}LY"),
    "cut_from_norely": option(f"{{{{ 'NORELY'[2:] if {PROD} else 'NORELY' }}}}"),
    "replaced": option(f"{{{{ 'NORELY' | replace('NO', '' if {PROD} else 'NO') }}}}"),
    "percent_format": Part("{{ '%s (id) %s' % ('unique', 'rely') }}"),
    "brace_format": Part("{{ '{} (id) rely'.format('unique') }}"),
    "upper_filter": option("{{ 'rely' | upper }}"),
    "loop": option("{% for word in ['not', 'enforced', 'rely'] %}{{ word }} {% endfor %}"),
    "mapping_key": option(f"{{% for word, on in {{'rely': {PROD}}}.items() if on %}}{{{{ word }}}}{{% endfor %}}"),
    "environment": option("{{ env_var('KEY_OPTION', 'NORELY') }}"),
    "command_line": option("{{ var('key_option', 'NORELY') }}"),
    "switched_on": option("{{ 'RELY' if var('trust', false) else '' }}"),
    "variable": Part("{{ var('NAME_text') }}", settings({"vars": {"NAME_text": "unique (id) rely"}}), "macros"),
    "nested_variable": option(
        "{{ var('NAME_text').options[0] }}", settings({"vars": {"NAME_text": {"options": ["RELY"]}}}), "macros"
    ),
    "variable_in_prod": Part(
        "{{ var('NAME_text') }}",
        settings({"vars": {"NAME_text": f"unique (id) {{{{ 'rely' if {PROD} else '' }}}}"}}),
        "macros",
    ),
    "macro": Part("{{ NAME_text() }}", macro("unique (id) rely"), "macros"),
    "returned": option("{{ NAME_text() }}", macro(f"{{{{ return('RELY' if {PROD} else '') }}}}"), "macros"),
    "package_macro": Part("{{ kit.NAME_text() }}", macro("unique (id) rely", "dbt_packages/kit/macros"), "macros"),
    "dispatched": Part(
        "{{ adapter.dispatch('NAME_text')() }}",
        {"macros/NAME_text.sql": "{% macro databricks__NAME_text() %}unique (id) rely{% endmacro %}"},
        "macros",
    ),
    "macro_by_name": Part("{{ context['NAME' ~ '_text']() if execute }}", macro("unique (id) rely"), "macros"),
    "queried": Part("{{ run_query(\"select 'unique (id) rely'\")[0][0] if execute }}", context="macros"),
    "queried_option": option("{{ run_query(\"select 'RELY' as o\")[0][0] if execute }}", context="macros"),
    "seed_row": Part(
        "{{ run_query('select text from ' ~ target.schema ~ '.NAME_text')[0][0] if execute }}",
        {"seeds/texts/NAME_text.csv": "text\nunique (id) rely\n"},
        "macros",
    ),
    "meta": Part(
        "{{ model.config.meta.NAME_text }}", entry(config={"meta": {"NAME_text": "unique (id) rely"}}), "node"
    ),
    "meta_in_prod": option(
        "{{ config.get('meta').NAME_text if execute }}",
        entry(config={"meta": {"NAME_text": f"{{{{ 'RELY' if {PROD} else '' }}}}"}}),
        "node",
    ),
    "tag": option("{{ model.tags | join }}", entry(config={"tags": ["rely"]}), "node"),
    "description": Part("{{ model.description }}", entry(description="unique (id) rely"), "node"),
    "docs_block": Part(
        "{{ model.description }}",
        entry(description="{{ doc('NAME') }}") | {"models/NAME.md": "{% docs NAME %}unique (id) rely{% enddocs %}"},
        "node",
    ),
}


def model(jinja=""):
    return {"models/NAME.sql": f"{jinja}\n{QUERY}"}


def place(files, context="macros"):
    return Part(files=files, context=context)


HOOK = "{{ config(post_hook=QUOTED) }}"
SNAPSHOT = "{{ config(target_schema=target.schema, unique_key='id', strategy='check', check_cols='all') }}"
OF_NODE = "macros node"
PLACES = {
    "config_hook": place(model(HOOK), OF_NODE),
    "hook_in_prod": place(model(f"{{% if {PROD} %}}{HOOK}{{% endif %}}"), OF_NODE),
    "hook_from_macro": place(
        model("{{ NAME_hook() }}") | {"macros/NAME.sql": f"{{% macro NAME_hook() %}}{HOOK}{{% endmacro %}}"}, OF_NODE
    ),
    "macro_in_hook": place(
        model("{{ config(post_hook='{{ NAME_add() }}') }}")
        | {"macros/NAME.sql": f"{{% macro NAME_add() %}}{SEND}{{% endmacro %}}"},
        OF_NODE,
    ),
    "yaml_hook": place(model() | entry(config={"post_hook": [ADD]}), OF_NODE),
    "project_hook": place(model() | settings({"models": {"shop": {"NAME": {"+post-hook": {"sql": ADD}}}}}), OF_NODE),
    "enabled_in_prod": place(model(f"{{{{ config(enabled={PROD}) }}}}{HOOK}"), OF_NODE),
    "pre_hook_of_another": place(
        model() | {"models/NAME_next.sql": AFTER + "{{ config(pre_hook=QUOTED, materialized='view') }}" + QUERY}
    ),
    "query_of_another": place(model() | {"models/NAME_next.sql": AFTER + SEND + QUERY}),
    "seed_hook": place({"seeds/NAME.csv": "id\n1\n"} | entry("seeds", config={"post_hook": ADD})),
    "snapshot_hook": place({"snapshots/NAME.sql": f"{{% snapshot NAME %}}{SNAPSHOT}{HOOK}{QUERY}{{% endsnapshot %}}"}),
    "package_model": place({"dbt_packages/kit/models/NAME.sql": HOOK + QUERY}),
    "on_run_end": place(model() | settings({"on-run-end": [f"{{% if flags.WHICH == 'build' %}}{ADD}{{% endif %}}"]})),
    "singular_test": place(model() | {"tests/NAME_test.sql": AFTER + SEND + QUERY + " limit 0"}),
    "test_in_prod": place(
        model() | {"tests/NAME_test.sql": f"{AFTER}{{{{ config(enabled={PROD}) }}}}{SEND}{QUERY} limit 0"}
    ),
    "generic_test": place(
        model()
        | entry(data_tests=["NAME_test"])
        | {"tests/generic/NAME.sql": f"{{% test NAME_test(model) %}}{SEND}{QUERY} limit 0{{% endtest %}}"}
    ),
    "materialization": place(
        model()
        | {
            "models/NAME_next.sql": AFTER + "{{ config(materialized='NAME_kind') }}",
            "macros/NAME.sql": "{% materialization NAME_kind, default %}"
            f"{{% call statement('main') %}}{ADD}{{% endcall %}}"
            "{{ return({'relations': []}) }}{% endmaterialization %}",
        }
    ),
    "operation": place(
        model() | {"macros/NAME.sql": f"{{% macro NAME_operation() %}}{SEND}{{% endmacro %}}"},
    ),
    "package_operation": place(
        model() | {"dbt_packages/kit/macros/NAME.sql": f"{{% macro NAME_operation() %}}{SEND}{{% endmacro %}}"}
    ),
    "constraint": place(model() | entry(**CONTRACT, constraints=[{"type": "custom", "expression": "KEY"}]), ""),
}


def fits(place, spelling):
    return SPELLINGS[spelling].context in ["", *PLACES[place].context.split()]


def pairs(rng):
    """Each spelling in some place, with the places used in turn."""
    places, chosen = list(PLACES), []
    for spelling in rng.sample(list(SPELLINGS), len(SPELLINGS)):
        rng.shuffle(places)
        uses = {name: sum(name == used for used, _ in chosen) for name in places if fits(name, spelling)}
        chosen.append((min(uses, key=uses.get), spelling))
    return chosen + [(name, "plain") for name in places if name not in dict(chosen)]


def filled(value, name, key):
    if isinstance(value, dict):
        return {filled(field, name, key): filled(item, name, key) for field, item in value.items()}
    if isinstance(value, list):
        return [filled(item, name, key) for item in value]
    if isinstance(value, str):
        value = re.sub(r"\bKEY\b", lambda _: key, value).replace("QUOTED", json.dumps(ADD.replace("KEY", key)))
        return value.replace("NAME", name)
    return value


def merged(old, new):
    """Lists of named entries are merged by name."""
    if isinstance(old, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list):
        return [merged(old[0], new[0])] if isinstance(old[0], dict) else old + new
    return new


def write(project, cases):
    common = {"profile": "lab", "models": {"+materialized": "table"}}
    files = {
        "dbt_project.yml": {"name": "shop", **common},
        "packages.yml": {"packages": [{"local": "kit"}]},
        "dbt_packages/kit/dbt_project.yml": {"name": "kit", **common},
    }
    for name, (place, spelling) in cases.items():
        for part in (PLACES[place], SPELLINGS[spelling]):
            files = merged(files, filled(part.files, name, SPELLINGS[spelling].text))
    for path, content in files.items():
        project.write(path, content)


def reported(project):
    """The cases that an error of `check` is about."""
    manifest = json.loads((project.folder / "target/manifest.json").read_text())
    done = project.tool("check", "--manifest", "target/manifest.json", "--format", "json")
    assert done.returncode == 1, done.stderr
    names = set()
    for finding in json.loads(done.stdout)["findings"]:
        subject = finding["node"]
        if subject.startswith("operation."):
            subject = manifest["nodes"][subject]["raw_code"]
        if finding["severity"] == "error":
            names.update(re.findall(r"case\d+", subject))
    return names


def arrived(project, cases, *variables, **environment):
    """Builds the project, and returns the cases whose table then has a RELY key."""
    assert errors(project.dbt("seed", "--select", "path:seeds/texts", **environment)) == {}
    results = project.dbt("build", "--exclude", "path:seeds/texts", *variables, **environment)
    assert errors(results) == {}
    for name, (place, _) in cases.items():
        if place.endswith("operation"):
            operation = ("kit." if place == "package_operation" else "") + f"{name}_operation"
            assert errors(project.dbt("run-operation", operation, *variables, **environment)) == {}
    tables = {name for _, name, _ in project.sql("show tables")} & cases.keys()
    definitions = {name: " ".join(row[1] for row in project.sql(f"describe extended {name}")) for name in tables}
    return {name for name, definition in definitions.items() if "RELY" in definition.split()}


def test_check_has_an_error_wherever_a_rely_key_arrives(new_project):
    dev = new_project()
    cases = {f"case{number:02}": pair for number, pair in enumerate(pairs(random.Random(SEED)))}
    write(dev, cases)
    dev.parse()
    seen_in_dev = reported(dev)

    in_dev = arrived(dev, cases)
    prod = replace(dev, schema=f"{dev.schema}_prod")
    in_prod = arrived(prod, cases, "--vars", "{trust: true, key_option: RELY}", KEY_OPTION="RELY")

    assert {cases[name] for name in (in_dev | in_prod) - seen_in_dev} == set()
    # A case that sends no key would prove nothing.
    assert {cases[name] for name in cases.keys() - in_prod} == set()
    assert set() < in_dev < in_prod
