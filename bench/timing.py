"""Times commands as whole processes."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
ROUNDS = 11


@dataclass
class Timing:
    seconds: float
    peak_mib: int

    def __str__(self) -> str:
        return f"{self.seconds * 1000:,.0f} ms"


def call(command: Command, folder: Path) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    elapsed = time.perf_counter() - start
    if done.returncode not in (0, 1):
        sys.exit(f"{command} could not run in {folder}:\n{done.stderr.decode()}")
    return elapsed


def peak_mib(command: Command, folder: Path) -> int:
    with tempfile.NamedTemporaryFile("r") as report:
        call(["/usr/bin/time", "--quiet", "--format=%M", f"--output={report.name}", *command], folder)
        return int(report.read()) // 1024


def measure(folder: Path, *commands: Command) -> list[Timing]:
    """The commands take turns, so that a busy moment slows all alike. Measuring the memory fills the file cache."""
    peaks = [peak_mib(command, folder) for command in commands]
    rounds = [[call(command, folder) for command in commands] for _ in range(ROUNDS)]
    return [
        Timing(statistics.median(seconds), peak) for seconds, peak in zip(zip(*rounds, strict=True), peaks, strict=True)
    ]
