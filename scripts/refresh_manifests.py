"""Rewrites the committed manifests with real `dbt parse`. Run `tests/lab/lab setup` first."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

REPO = Path(__file__).resolve().parent.parent
VENVS = {"1.8": ".venv-1.8", "1.10": ".venv-1.10", "1.12": ".venv"}
DBT_PACKAGES = {"dbt", "dbt_spark", "dbt_databricks"}


def parse(project: Path, version: str) -> dict[str, Any]:
    dbt = REPO / "tests/lab" / VENVS[version] / "bin/dbt"
    environment = {"PATH": os.environ["PATH"], "DO_NOT_TRACK": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(project, Path(scratch, "project"), ignore=shutil.ignore_patterns("target"))
        for command in ["deps", "parse"] if (project / "packages.yml").exists() else ["parse"]:
            subprocess.run([dbt, "--quiet", command, "--profiles-dir", "."], cwd=copy, env=environment, check=True)
        manifest: dict[str, Any] = json.loads((copy / "target/manifest.json").read_text().replace(str(copy), "."))
    return manifest


def blank_dbt_text(manifest: dict[str, Any]) -> None:
    """dbt's own macros and docs are not ours to publish, and the tool knows them by id."""
    for section, field in [("macros", "macro_sql"), ("docs", "block_contents")]:
        for item in manifest[section].values():
            if item["package_name"] in DBT_PACKAGES:
                item[field] = ""


def write(manifest: dict[str, Any], path: Path) -> None:
    """One line per node or macro, so that a refresh gives a readable diff."""

    def section(value: Any) -> str:
        if not isinstance(value, dict) or not value:
            return json.dumps(value)
        return "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(item)}" for key, item in value.items()) + "\n}"

    path.write_text("{" + ",\n".join(f'"{name}": {section(value)}' for name, value in manifest.items()) + "}\n")


def main() -> None:
    fixtures = REPO / "tests/fixtures"
    jobs = [(REPO / "sample_project", "1.12", REPO / "sample_project/target/manifest.json")]
    jobs += [(fixtures / "awkward", version, fixtures / f"manifests/awkward-{version}.json") for version in VENVS]
    for project, version, path in jobs:
        manifest = parse(project, version)
        blank_dbt_text(manifest)
        write(manifest, path)


if __name__ == "__main__":
    main()
