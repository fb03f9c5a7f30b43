"""Large dbt projects for the benchmark.

Parsing 20,000 models takes dbt too long, so real dbt parses one group of 20, and the group's files and
manifest entries are then repeated under other names.
"""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

REPO = Path(__file__).resolve().parent.parent
GROUP = 20
MARK = "g00000"
FACTS = ["customer_id", "status", "country", "amount", "created_at", "updated_at"]
PROSE = ["Reports rely on it.", "Teams rely heavily on this.", "It is entirely new.", "Use it, but do not rely."]
REPEATED_SECTIONS = {"nodes", "parent_map", "child_map"}


@dataclass(frozen=True)
class Shape:
    models: int = 2_000
    one_file: bool = False
    all_rely: bool = False
    # The other tables say NORELY, and descriptions use the word "rely".
    prose: bool = False
    # For each keyed model.
    keys: int = 1
    hooks: int = 0
    macros: int = 0
    # In each description.
    sentences: int = 1

    def marks(self) -> list[str]:
        return [f"g{group:05}" for group in range(self.models // GROUP)]


def model(index: int, shape: Shape) -> tuple[str, str]:
    """The SQL and the YAML of one model of a chain. Of the RELY keys, half are composite and have no test."""
    name, key = f"{MARK}_model_{index}", f"{MARK}_id"
    has_rely = shape.all_rely or index % 10 == 7
    is_composite = has_rely and index > 10
    materialized = "view" if index % 10 < 3 and not has_rely else "incremental" if index % 4 == 1 else "table"
    codes = [f"code_{number}" for number in range(1, shape.keys if has_rely else 1)]
    source = f"{{{{ ref('{MARK}_model_{index - 1}') }}}}" if index % 10 else "{{ source('raw', 'events') }}"
    selected = ",\n".join(f"        {column}" for column in [key, *FACTS, *codes])
    sql = (
        f"{{{{ config(materialized='{materialized}', on_schema_change='fail') }}}}\n\n"
        f"with source as (\n    select\n{selected}\n    from {source}\n)\n\n"
        "select *\nfrom source\nwhere status <> 'cancelled'\n"
    )

    def described(text: str) -> str:
        return " ".join([text] * shape.sentences + [PROSE[index % len(PROSE)]] * shape.prose)

    lines = [f"  - name: {name}", f"    description: {described(f'One row per event, after step {index}.')}"]
    if has_rely or (shape.prose and materialized != "view"):
        columns = f"{key}, created_at" if is_composite else key
        hooks = [f"grant select on {{{{ this }}}} to team_{number}" for number in range(shape.hooks * has_rely)]
        lines += ["    config:", "      contract: {enforced: true}"] + [f"      post_hook: {hooks}"] * bool(hooks)
        lines += ["    constraints:", "      - type: primary_key", f"        columns: [{columns}]"]
        lines.append(f"        expression: {'RELY' if has_rely else 'NORELY'}")
        lines += [f"      - {{type: custom, expression: unique ({code}) RELY}}" for code in codes]
    lines.append("    columns:")
    for column in [key, *FACTS, *codes]:
        description = described(f"The event's {column}, as the source system has it.")
        lines += [f"      - name: {column}", f"        description: {description}", "        data_type: string"]
        tests = {key: "not_null" if is_composite else "unique, not_null", "status": "not_null"}.get(column)
        lines += [f"        data_tests: [{tests}]"] if tests else []
    return sql, "\n".join(lines) + "\n"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_files(folder: Path, shape: Shape) -> None:
    shutil.copytree(REPO / "sample_project", folder, ignore=shutil.ignore_patterns("models", "seeds", "target"))
    write(folder / "dbt_project.yml", "name: shop\nprofile: shop\n")
    write(folder / "models/sources.yml", "sources:\n  - name: raw\n    tables:\n      - name: events\n")
    for number in range(shape.macros):
        body = f"coalesce({{{{ label_{number // 2}(column) }}}}, '{number}')" if number else "{{ column }}"
        write(folder / f"macros/label_{number}.sql", f"{{% macro label_{number}(column) %}}{body}{{% endmacro %}}\n")
    header, entries = "version: 2\n\nmodels:\n", []
    for mark in shape.marks():
        for index in range(GROUP):
            sql, entry = (text.replace(MARK, mark) for text in model(index, shape))
            write(folder / f"models/{mark}/{mark}_model_{index}.sql", sql)
            if shape.one_file:
                entries.append(entry)
            else:
                write(folder / f"models/{mark}/{mark}_model_{index}.yml", header + entry)
    if shape.one_file:
        write(folder / "models/models.yml", header + "\n".join(entries))


def parse(folder: Path) -> str:
    command = [str(REPO / "tests/lab/.venv/bin/dbt"), "--quiet", "parse", "--no-partial-parse", "--profiles-dir", "."]
    subprocess.run(command, cwd=folder, env=os.environ | {"DO_NOT_TRACK": "1"}, check=True, stdout=subprocess.DEVNULL)
    return (folder / "target/manifest.json").read_text()


def write_manifest(folder: Path, shape: Shape, of_group: str) -> None:
    """Repeats the group's entries. A generated test's name and text hold a hash, so they come from its file."""
    generated = {path.stem.rpartition("_")[0]: path for path in folder.glob("tests/dbt_rely_fix/*.sql")}
    manifest = json.loads(of_group)
    own_tests = [node for node in manifest["nodes"].values() if "dbt_rely_fix" in node["original_file_path"]]

    def renamed(text: str, mark: str) -> str:
        for test in own_tests:
            path = generated[test["name"].rpartition("_")[0].replace(MARK, mark)]
            text = text.replace(test["name"], path.stem)
            text = text.replace(json.dumps(test["raw_code"]), json.dumps(path.read_text().strip()))
        return text.replace(MARK, mark) if mark != MARK else text

    (folder / "target").mkdir(exist_ok=True)
    with (folder / "target/manifest.json").open("w") as out:
        for position, (name, section) in enumerate(manifest.items()):
            out.write(f'{", " if position else "{"}"{name}": ')
            if name not in REPEATED_SECTIONS:
                out.write(json.dumps(section))
                continue
            # dbt lists all models before the generic tests.
            parts = [
                {k: v for k, v in section.items() if MARK in k and k.startswith(kind)} for kind in ("model", "test")
            ]
            texts = (renamed(json.dumps(part)[1:-1], mark) for part in parts for mark in shape.marks())
            for count, text in enumerate(texts):
                out.write((", " if count else "{") + text)
            out.write("}")
        out.write("}")


def build(scratch: Path, shape: Shape, binary: Path) -> tuple[Path, Path]:
    """The project before `apply`, and after it and a new parse."""
    group, before, after = (Path(tempfile.mkdtemp(dir=scratch)) / "shop" for _ in range(3))
    write_files(group, replace(shape, models=GROUP))
    write_files(before, shape)
    write_manifest(before, shape, parse(group))
    shutil.copytree(before, after)
    for folder in (group, after):
        subprocess.run([binary, "apply"], cwd=folder, check=True, capture_output=True)
    write_manifest(after, shape, parse(group))
    return before, after
