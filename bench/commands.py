"""Times the commands, and prints the tables of docs/performance.md.

usage: python3 bench/commands.py real FOLDER   `check` beside dbtective, on each parsed dbt project in FOLDER
       python3 bench/commands.py generated     the same on generated projects
       python3 bench/commands.py all           every command and format
       python3 bench/commands.py growth        what ten times the input costs

Needs Linux, GNU time and `tests/lab/lab setup`. It builds the release binary and installs dbtective itself.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from timing import Command, measure

from projects import REPO, Shape, build

BINARY = REPO / "target/release/dbt-rely-fix"
BARE_READ = REPO / "target/release/examples/bare-read"
DBTECTIVE = REPO / "bench/.venv/bin/dbtective"
GENERATED = {
    "A YAML file each": Shape(),
    "One YAML file": Shape(one_file=True),
    "NORELY and prose": Shape(prose=True),
    "The same, one file": Shape(prose=True, one_file=True),
    "Long descriptions": Shape(prose=True, sentences=10),
    "Every model keyed": Shape(all_rely=True),
}
FORMATS = ["concise", "json", "sarif", "github", "gitlab", "junit", "markdown"]
# What grows, and its smaller size.
GROWTH = {"models": 1_000, "keys": 10, "hooks": 10, "macros": 500, "sentences": 5}


def tool(arguments: str) -> Command:
    """With --manifest, a stale one is an error and no reason to run dbt."""
    takes_manifest = not arguments.startswith(("remove", "scan"))
    return [BINARY, *arguments.split(), *["--manifest", "target/manifest.json"] * takes_manifest]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def beside_dbtective(projects: Iterable[tuple[str, Path]]) -> None:
    if not DBTECTIVE.exists():
        subprocess.run([sys.executable, "-m", "venv", DBTECTIVE.parent.parent], check=True)
        subprocess.run([DBTECTIVE.with_name("pip"), "install", "--quiet", "dbtective==0.3.5"], check=True)
    heading("Project", "Manifest", "Bare read", "`check`", "dbtective", "Speed", "Memory")
    for label, folder in projects:
        (folder / "dbtective.yml").write_text("manifest_tests: [{type: has_unique_test, applies_to: [models]}]")
        bare, ours, theirs = measure(folder, [BARE_READ], tool("check"), [DBTECTIVE, "run", "--only-manifest"])
        size = f"{(folder / 'target/manifest.json').stat().st_size / 1e6:,.0f} MB"
        speed, memory = f"{theirs.seconds / ours.seconds:.1f}x", f"{ours.peak_mib} / {theirs.peak_mib} MiB"
        row(label, size, bare, ours, theirs, speed, memory)


def real(folder: Path) -> None:
    manifests = sorted(folder.rglob("target/manifest.json"), key=lambda path: path.stat().st_size)
    beside_dbtective((path.parent.parent.name, path.parent.parent) for path in manifests)


def generated(scratch: Path) -> None:
    beside_dbtective(
        (label + when, folder)
        for label, shape in GENERATED.items()
        for when, folder in zip(["", ", after `apply`"], build(scratch, shape, BINARY), strict=True)
    )


def all_commands(scratch: Path) -> None:
    """Each `remove` undoes the `apply` before it, so every command finds the same project."""
    commands = ["check", *(f"check --format {name}" for name in FORMATS), "list", "list --format json", "diff"]
    commands += ["diff --format markdown", "scan", "apply", "remove"]
    projects = [shutil.copytree(REPO / "sample_project", scratch / "sample")]
    projects += [build(scratch, shape, BINARY)[0] for shape in (Shape(), Shape(all_rely=True))]
    heading("Command", "The sample", "200 keys", "2,000 keys")
    for command, *timings in zip(
        commands, *(measure(folder, *map(tool, commands)) for folder in projects), strict=True
    ):
        row(f"`{command}`", *timings)


def growth(scratch: Path) -> None:
    heading("Ten times the", "From", "`check`", "`diff`", "`check` after `apply`")
    for name, size in GROWTH.items():
        timings = []
        for factor in (1, 10):
            change: dict[str, Any] = {name: size * factor}
            before, after = build(scratch, replace(Shape(models=1_000), **change), BINARY)
            timings.append(measure(before, tool("check"), tool("diff")) + measure(after, tool("check")))
        row(
            name, f"{size:,}", *(f"{large.seconds / small.seconds:.1f}x" for small, large in zip(*timings, strict=True))
        )


if __name__ == "__main__":
    subprocess.run(["cargo", "build", "--quiet", "--release", "--locked", "--bins", "--examples"], cwd=REPO, check=True)
    # In memory, so that the time of `apply` leaves out the disk flush.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        match sys.argv[1:]:
            case ["real", folder]:
                real(Path(folder))
            case ["generated" | "all" | "growth" as table]:
                {"generated": generated, "all": all_commands, "growth": growth}[table](Path(scratch))
            case _:
                sys.exit(__doc__)
