"""Talks to the lab server, and starts and stops it. Standard library only."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from http.client import HTTPConnection
from typing import Any

from . import CATALOG, ROOT, state, url_file

Row = tuple[Any, ...]
DECODERS: dict[str, Callable[[str], Any]] = {
    "decimal": Decimal,
    "date": date.fromisoformat,
    "timestamp": lambda text: datetime.fromisoformat(text + "+00:00"),
    "timestamp_ntz": datetime.fromisoformat,
    "binary": bytes.fromhex,
}


class LabError(Exception):
    """Spark refused a statement, or the server is not running."""


def call(method: str, **arguments: Any) -> Any:
    try:
        port, secret = url_file().read_text().split()
        with closing(HTTPConnection("127.0.0.1", int(port))) as http:
            http.request("POST", f"/{secret}/{method}", json.dumps(arguments))
            reply = json.load(http.getresponse())
    except (OSError, ValueError) as error:
        raise LabError("the lab server is not running: start it with `lab up`") from error
    if "error" in reply:
        raise LabError(reply["error"])
    return reply["result"]


def switches() -> dict[str, str]:
    """The session settings that the environment asks for."""
    return {
        "relylab.rewrites": os.environ.get("LAB_REWRITES", "1"),
        "relylab.foldWindows": os.environ.get("LAB_FOLD_WINDOWS", "0"),
        # Read by the adapter only when http_path names a cluster.
        "spark.databricks.clusterUsageTags.sparkVersion": os.environ.get("LAB_RUNTIME", "17.3") + ".x-photon-scala2.13",
    }


class Session:
    """One Spark session: its own temporary views and settings, shared tables."""

    def __init__(self, catalog: str = CATALOG, schema: str | None = None, settings: dict[str, str] | None = None):
        self.id: str = call("open", catalog=catalog, schema=schema, settings=switches() | (settings or {}))

    def execute(self, sql: str) -> tuple[list[tuple[str, str]], list[Row]]:
        """Return (name, type) per column, with bare type names like the real connector's, and the rows."""
        result = call("execute", session=self.id, sql=sql)
        columns = [(name, kind.split("(")[0].split("<")[0]) for name, kind in result["columns"]]
        decoders = [DECODERS.get(kind) for _, kind in columns]
        rows = [
            tuple(d(v) if d and v is not None else v for d, v in zip(decoders, row, strict=True))
            for row in result["rows"]
        ]
        return columns, rows

    def rows(self, sql: str) -> list[Row]:
        return self.execute(sql)[1]

    def close(self) -> None:
        call("close", session=self.id)


def is_up() -> bool:
    try:
        return bool(call("ping"))
    except LabError:
        return False


def up() -> bool:
    """Start the server in the background. Returns False if it was already running."""
    if is_up():
        return False
    state().mkdir(parents=True, exist_ok=True)
    url_file().unlink(missing_ok=True)
    log = state() / "server.log"
    with log.open("w") as out:
        server = subprocess.Popen(
            [sys.executable, "-m", "relylab.server"],
            cwd=ROOT, env={**os.environ, "LAB_STATE": str(state())},
            stdin=subprocess.DEVNULL, stdout=out, stderr=out, start_new_session=True,
        )  # fmt: skip
    deadline = time.monotonic() + 300
    while not is_up():
        if server.poll() is not None or time.monotonic() > deadline:
            server.terminate()
            raise LabError(f"the server did not start:\n{log.read_text()[-3000:]}")
        time.sleep(0.2)
    return True


def down() -> None:
    if is_up():
        call("stop")
