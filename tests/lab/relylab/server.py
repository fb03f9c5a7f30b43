"""A one-request-at-a-time JSON server on 127.0.0.1 that keeps Spark warm between dbt runs."""

import json
import os
import secrets
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from . import state, url_file
from .engine import Engine


def encode(value: Any) -> str:
    """Decimals, dates and binary travel as text; client.py restores them by column type."""
    return value.hex() if isinstance(value, bytes | bytearray) else str(value)


def serve() -> None:
    state().mkdir(parents=True, exist_ok=True)
    engine = Engine()
    secret = secrets.token_hex(16)  # Spark SQL can read local files: keep other users out
    running = True

    def stop() -> None:
        nonlocal running
        running = False
        url_file().unlink(missing_ok=True)

    methods = {"open": engine.open, "close": engine.close, "execute": engine.execute, "ping": os.getpid, "stop": stop}
    routes: dict[str, Any] = {f"/{secret}/{name}": method for name, method in methods.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if self.path not in routes:
                return self.send_error(404)
            try:
                arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = {"result": routes[self.path](**arguments)}
            except Exception as error:
                text = str(getattr(error, "java_exception", error))
                reply = {"error": text.split("\n\nJVM stacktrace")[0]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply, default=encode).encode())

        def log_message(self, *_: Any) -> None:
            pass

    HTTPServer.request_queue_size = 128
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url_file().touch(mode=0o600)
        url_file().write_text(f"{server.server_port} {secret}")
        while running:
            server.handle_request()
    engine.spark.stop()


if __name__ == "__main__":
    serve()
