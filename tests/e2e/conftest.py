"""Fixtures for the end-to-end suite: one lab server, and scratch dbt projects on it."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import pytest

from relylab import client
from support import Project


@pytest.fixture(scope="session")
def lab_folder(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """The place for a lab server of this run's own. The first test that needs the server starts it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("LAB_", "DBT_"))]:
            patch.delenv(name)
        patch.setenv("LAB_STATE", str(tmp_path_factory.mktemp("lab")))
        yield
        client.down()


@pytest.fixture(scope="session")
def lab(lab_folder: None) -> None:
    """The lab server, running."""
    client.up()


@pytest.fixture
def db(lab: None) -> Iterator[client.Session]:
    with closing(client.Session()) as session:
        yield session


@pytest.fixture(scope="session")
def new_project(lab_folder: None, tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Project]:
    """Makes a project named `shop`, or a copy of the one in `source`, with an empty schema of its own."""

    def make(source: Path | None = None, *, mode: str = "V1", dbt: str = "1.12") -> Project:
        return Project.create(tmp_path_factory.mktemp("project"), source, mode, dbt)

    return make


@pytest.fixture(scope="module", params=["V1", "V2"])
def mode(request: pytest.FixtureRequest) -> str:
    """Each of the adapter's materialization modes."""
    return request.param
