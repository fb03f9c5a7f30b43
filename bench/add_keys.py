"""Gives a tenth of the models of a parsed dbt project a RELY key, in place. Parse the project again afterwards.

usage: python3 bench/add_keys.py PROJECT

Each key is one that a uniqueness test of a table already checks.
"""

import json
import re
import sys
from pathlib import Path


def main(project: Path) -> None:
    manifest = json.loads((project / "target/manifest.json").read_text())
    nodes, keys = manifest["nodes"], {}
    for test in nodes.values():
        metadata, model = test.get("test_metadata", {}), nodes.get(test.get("attached_node"), {})
        is_table = model.get("config", {}).get("materialized") in ("table", "incremental")
        if is_table and model["patch_path"] and metadata["name"] in ("unique", "unique_combination_of_columns"):
            columns = metadata["kwargs"].get("combination_of_columns") or [metadata["kwargs"]["column_name"]]
            if all(re.fullmatch(r"\w+", column) for column in columns):
                keys[model["unique_id"]] = ", ".join(columns)
    wanted = sum(node["resource_type"] == "model" for node in nodes.values()) // 10
    added = 0
    for model_id in sorted(keys)[:: max(1, len(keys) // wanted)][:wanted]:
        model = nodes[model_id]
        package, path = model["patch_path"].split("://")
        folder = project if package == manifest["metadata"]["project_name"] else project / "dbt_packages" / package
        key = f"constraints: [{{type: custom, expression: 'primary key ({keys[model_id]}) RELY'}}]"
        entry = rf"(?m)^( {{0,4}})- name: ['\"]?{model['name']}['\"]?\n"
        text, count = re.subn(entry, rf"\g<0>\1  {key}\n", (folder / path).read_text(), count=1)
        (folder / path).write_text(text)
        added += count
    print(f"Added {added} keys.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
