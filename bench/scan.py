"""Times `scan` beside ripgrep, and `check` inside a large repository, and prints a Markdown table.

usage: python3 bench/scan.py [BINARY]

Needs `rg`, GNU time, git and `tests/lab/lab setup`. Without BINARY, it builds the release binary.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import timing
from timing import Command

from projects import REPO, Shape, build, write

FILES = 10_000
# What a file with no key holds, about 4 kB of each. One file in 50 also says "rely on" in a comment.
ORDINARY = {
    "py": 'spark.table("shop.orders").groupBy("region").count().write.saveAsTable("shop.regions")\n' * 45,
    "sql": "select region, count(distinct customer_id) from shop.orders group by region;\n" * 50,
    "yml": "- {name: nightly, notebook: jobs/nightly.py, retries: 3}\n" * 70,
    "ipynb": json.dumps({"cells": [{"cell_type": "code", "source": ["display(spark.table('orders'))"]}] * 55}),
}
KEY = "alter table shop.t{0} add primary key (id) rely;\n"
CHECK = 'df = spark.table("shop.t{0}")\nassert df.count() == df.select("id").distinct().count()\n'


def measure(folder: Path, commands: dict[str, Command]) -> None:
    for label, taken in zip(commands, timing.measure(folder, *commands.values()), strict=True):
        print(f"| {label} | {taken} |", flush=True)


def repository(folder: Path) -> Path:
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return folder


def main(binary: Path, scratch: Path) -> None:
    print("| Command | Time |\n| --- | ---: |")
    large = repository(scratch / "large")
    project = build(scratch, Shape(2_000, one_file=False), binary)[1].rename(large / "dbt")
    measure(project, {"`check`, 2,000 models and a source": [binary, "check"]})
    for number in range(FILES):
        extension, text = list(ORDINARY.items())[number % len(ORDINARY)]
        comment = "# We rely on the loader.\n" if number % 100 in (0, 4) else ""
        write(large / f"jobs/{number // 500}/{number // 20}/job_{number}.{extension}", comment + text)
    measure(project, {f"`check`, the same among {FILES:,} files": [binary, "check"]})
    shutil.rmtree(project)
    measure(
        large, {"`rg -i rely`": ["rg", "-i", "rely", "."], f"`scan`, {FILES:,} files with no key": [binary, "scan"]}
    )
    for keys in (1_000, 2_000, 4_000):
        folder = repository(scratch / str(keys))
        write(folder / "keys.sql", "".join(map(KEY.format, range(keys))))
        write(folder / "checks.py", "".join(map(CHECK.format, range(keys))))
        measure(folder, {f"`scan`, {keys:,} keys and as many blind checks": [binary, "scan", "--format", "concise"]})


if __name__ == "__main__":
    if not sys.argv[1:]:
        subprocess.run(["cargo", "build", "--quiet", "--release", "--locked"], cwd=REPO, check=True)
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve() if sys.argv[1:] else REPO / "target/release/dbt-rely-fix", Path(name))
