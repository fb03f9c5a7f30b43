"""Times each command as a whole process, beside dbtective and dbt-bouncer, and prints a Markdown table.

usage: python3 bench/commands.py [MODELS...]

Needs Linux, GNU time and `tests/lab/lab setup`. It builds the release binary and installs the two peers itself.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from projects import REPO, Shape, build

BINARY = REPO / "target/release/dbt-rely-fix"
PEERS = REPO / "bench/.venv/bin"
PEER_CONFIGS = {
    "dbtective.yml": "manifest_tests: [{type: has_unique_test, applies_to: [models]}]",
    "dbt-bouncer.yml": "{dbt_artifacts_dir: target, manifest_checks: [{name: check_model_has_unique_test}]}",
}
ROUNDS = 5
SLOW_SECONDS = 1.5


@dataclass
class Timing:
    command: list[str | Path]
    seconds: list[float] = field(default_factory=list)
    peak_kib: int = 0

    def run(self, folder: Path) -> None:
        """The first run measures memory and fills the file cache. If it is slow, it is the only one."""
        if not self.peak_kib:
            with tempfile.NamedTemporaryFile("r") as report:
                seconds = self.call(["/usr/bin/time", "--quiet", "--format=%M", f"--output={report.name}"], folder)
                self.peak_kib = int(report.read())
            self.seconds += [seconds] * ROUNDS if seconds > SLOW_SECONDS else []
        elif len(self.seconds) < ROUNDS:
            self.seconds.append(self.call([], folder))

    def call(self, wrapper: list[str], folder: Path) -> float:
        start = time.perf_counter()
        done = subprocess.run([*wrapper, *self.command], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        elapsed = time.perf_counter() - start
        if done.returncode not in (0, 1):
            sys.exit(f"{self.command} could not run in {folder}:\n{done.stderr.decode()}")
        return elapsed

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def cell(self, with_memory: bool = False) -> str:
        return f"{self.median * 1000:,.0f} ms" + (f", {self.peak_kib // 1024:,} MiB" if with_memory else "")


def measure(label: str, folder: Path) -> str:
    """The commands take turns, so that a busy moment slows all alike."""
    for name, text in PEER_CONFIGS.items():
        (folder / name).write_text(text)
    check, listing, diff, apply = (Timing([BINARY, name]) for name in ("check", "list", "diff", "apply"))
    dbtective = Timing([PEERS / "dbtective", "run", "--only-manifest"])
    bouncer = Timing([PEERS / "dbt-bouncer", "run", "--config-file", "dbt-bouncer.yml"])
    patch = subprocess.run([BINARY, "diff"], cwd=folder, capture_output=True, check=True).stdout
    for _ in range(ROUNDS + 1):
        applies = len(apply.seconds) < ROUNDS
        for timing in (check, dbtective, bouncer, listing, diff, apply):
            timing.run(folder)
        if patch and applies:
            subprocess.run(["git", "apply", "--reverse"], cwd=folder, input=patch, check=True)
    size = (folder / "target/manifest.json").stat().st_size / 1e6
    cells = [label, f"{size:,.0f} MB", check.cell(True), dbtective.cell(True), f"{dbtective.median / check.median:.1f}"]
    return "| " + " | ".join([*cells, bouncer.cell(True), listing.cell(), diff.cell(), apply.cell()]) + " |"


def main(sizes: list[int]) -> None:
    subprocess.run(["cargo", "build", "--quiet", "--release", "--locked"], cwd=REPO, check=True)
    if not (PEERS / "dbtective").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS.parent], check=True)
        subprocess.run([PEERS / "pip", "install", "--quiet", "dbtective==0.3.5", "dbt-bouncer==4.3.0"], check=True)
    shapes = [Shape(models, one_file) for models in sizes for one_file in (False, True)]
    shapes += [Shape(models, one_file=True, all_rely=True) for models in sizes if models > 20]
    print("| Project | Manifest | `check` | dbtective | Ratio | dbt-bouncer | `list` | `diff` | `apply` |")
    print("| --- |" + " ---: |" * 8)
    # In memory, so that the time of `apply` leaves out the disk flush.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        scratch = Path(name)
        print(measure("`sample_project`", shutil.copytree(REPO / "sample_project", scratch / "sample")), flush=True)
        for shape in shapes:
            for folder, when in zip(build(scratch, shape, BINARY), ("before", "after"), strict=True):
                print(measure(f"{shape}, {when} `apply`", folder), flush=True)
                shutil.rmtree(folder)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [20, 2_000, 20_000])
