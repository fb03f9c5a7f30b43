"""Each way to install gives a binary that does the main job outside the checkout.

Every route compiles the tool itself, with the dev profile and the dependencies that `cargo build` has compiled.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support import BINARY, REPO

ENVIRONMENT = os.environ | {
    "CARGO_BUILD_BUILD_DIR": str(BINARY.parents[1]),
    # The binary goes elsewhere, so that it does not replace the one that the other tests run.
    "CARGO_TARGET_DIR": str(BINARY.parents[1] / "install"),
    "CARGO_INCREMENTAL": "0",
    "MATURIN_PEP517_ARGS": "--profile dev",
    # For `dbt parse`.
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DATABRICKS_HOST": "127.0.0.1",
    "DO_NOT_TRACK": "1",
}
PRE_COMMIT = [sys.executable, "-m", "pre_commit"]


def run(folder: Path, *command: str | Path, status: int = 0, **env: str) -> str:
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT | env, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def commit(folder: Path) -> Path:
    run(folder, "git", "init")
    run(folder, "git", "add", "--all")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    run(folder, "git", *identity, "commit", "--message", "Start")
    return folder


@pytest.fixture(scope="module")
def source(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A repository that holds the tracked files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in run(REPO, "git", "ls-files", "-z").split("\0"):
        if (REPO / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPO / name, folder / name)
    return commit(folder)


@pytest.fixture
def shop(tmp_path: Path) -> Path:
    """The sample, with its manifest untracked as in most projects."""
    folder = shutil.copytree(REPO / "sample_project", tmp_path / "shop")
    (folder / ".gitignore").write_text("target/\nlogs/\n")
    return commit(folder)


def assert_does_the_job(binary: Path, shop: Path) -> None:
    assert "Found 6 errors" in run(shop, binary, "check", status=1)
    assert "| `orders` |" in run(shop, binary, "diff", "--format", "markdown")
    assert "**Remedy.**" in run(shop, binary, "explain", "blind-test")
    run(shop, binary, "apply")
    assert run(shop, binary, "check") == "All 2 RELY keys are protected.\n"


def test_wheel_in_a_new_virtual_environment(source: Path, shop: Path, tmp_path: Path) -> None:
    run(source, sys.executable, "-m", "maturin", "build", "--out", tmp_path)
    (wheel,) = tmp_path.glob("dbt_rely_fix-*-py3-none-*.whl")
    run(tmp_path, sys.executable, "-m", "venv", "venv")
    run(tmp_path, tmp_path / "venv/bin/pip", "install", "--no-index", wheel)
    assert_does_the_job(tmp_path / "venv/bin/dbt-rely-fix", shop)


def test_cargo_install_from_the_packaged_crate(source: Path, shop: Path, tmp_path: Path) -> None:
    run(source, "cargo", "package", "--locked", "--no-verify", "--target-dir", tmp_path)
    (crate,) = tmp_path.glob("package/*.crate")
    with tarfile.open(crate) as archive:
        archive.extractall(tmp_path, filter="data")
    # A crate's files are dated 2006, so Cargo would take an earlier route's build for this one's.
    (tmp_path / crate.stem / "build.rs").touch()
    run(tmp_path, "cargo", "install", "--debug", "--locked", "--path", crate.stem, "--root", tmp_path)
    assert_does_the_job(tmp_path / "bin/dbt-rely-fix", shop)


def test_cargo_install_from_a_git_url(source: Path, shop: Path, tmp_path: Path) -> None:
    run(
        tmp_path,
        "cargo",
        "install",
        "--debug",
        "--locked",
        "--git",
        source.as_uri(),
        "--root",
        tmp_path,
        "dbt-rely-fix",
    )
    assert_does_the_job(tmp_path / "bin/dbt-rely-fix", shop)


def test_pre_commit_applies_and_then_passes(source: Path, shop: Path, tmp_path: Path) -> None:
    hooks = [{"id": "dbt-rely-fix-apply"}, {"id": "dbt-rely-fix-check"}, {"id": "dbt-rely-fix-scan"}]
    repository = {"repo": source.as_uri(), "rev": run(source, "git", "rev-parse", "HEAD").strip(), "hooks": hooks}
    (shop / ".pre-commit-config.yaml").write_text(json.dumps({"repos": [repository]}))
    first = run(shop, *PRE_COMMIT, "run", "--all-files", status=1, PRE_COMMIT_HOME=str(tmp_path))
    assert "files were modified by this hook" in first
    run(shop, "git", "add", "--update")
    second = run(shop, *PRE_COMMIT, "run", "--all-files", status=1, PRE_COMMIT_HOME=str(tmp_path))
    assert second.count("git add --force macros/dbt_rely_fix") == 2
    run(shop, "git", "add", "--force", "macros/dbt_rely_fix")
    assert run(shop, *PRE_COMMIT, "run", "--all-files", PRE_COMMIT_HOME=str(tmp_path)).count("Passed") == 3
