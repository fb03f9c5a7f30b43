"""Starts dbt by forking a process that has already imported it, which more than halves the time of a short run.

The first call leaves that process behind. It ends after five idle minutes.
"""

import fcntl
import gc
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
import zlib
from pathlib import Path
from typing import NoReturn

IDLE_SECONDS = 300


def address() -> Path:
    """One for each environment and state of the lab's code, in a folder that no other user can enter."""
    folder = Path(tempfile.gettempdir(), f"relylab-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return folder / f"{zlib.crc32(os.path.realpath(sys.prefix).encode() + code):x}"


def connect(path: Path) -> socket.socket:
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        connection = socket.socket(socket.AF_UNIX)
        if connection.connect_ex(str(path)) != 0:
            path.unlink(missing_ok=True)
            with socket.socket(socket.AF_UNIX) as listener, open(path.with_suffix(".log"), "w") as log:
                listener.bind(str(path))
                listener.listen()
                subprocess.Popen(
                    [sys.executable, "-c", "from relylab import warm; warm.serve()"],
                    env={name: value for name, value in os.environ.items() if not name.startswith(("DBT_", "LAB_"))},
                    stdin=listener.fileno(), stdout=log, stderr=log, cwd="/", start_new_session=True,
                )  # fmt: skip
            connection.connect(str(path))
        return connection


def call(arguments: list[str]) -> int:
    """Hands this process's streams, folder and environment to a fork, and passes signals on to it."""
    path = address()
    with connect(path) as connection, connection.makefile() as replies:
        socket.send_fds(connection, [b"-"], [0, 1, 2])
        connection.sendall(json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode() + b"\n")
        if not (pid := replies.readline()):
            sys.exit(f"lab: dbt did not start:\n{path.with_suffix('.log').read_text()}")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: os.kill(int(pid), received))
        return int(replies.readline() or 143)


def serve() -> None:
    gc.disable()  # A run is short, and collecting would take a good part of it.
    from . import launcher

    launcher.warm_up()
    listener = socket.socket(fileno=0)
    listener.settimeout(IDLE_SECONDS)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            return
        with connection:
            if os.fork() == 0:
                listener.detach()
                run(connection)


def run(connection: socket.socket) -> NoReturn:
    from . import launcher

    status = 1
    try:
        for stream, given in enumerate(socket.recv_fds(connection, 1, 3)[1]):
            os.dup2(given, stream)
            os.close(given)
        arguments, folder, environment = json.loads(connection.makefile().readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        connection.sendall(b"%d\n" % os.getpid())

        def end_with_caller() -> None:
            connection.recv(1)
            os._exit(1)

        threading.Thread(target=end_with_caller, daemon=True).start()
        launcher.main(arguments)
    except SystemExit as ended:
        status = int(ended.code or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
            connection.sendall(b"%d\n" % status)
        finally:
            os._exit(status)


if __name__ == "__main__":
    sys.exit(call(sys.argv[1:]))
