"""usage: lab setup | up | down | sql STATEMENT... | dbt ARGS..."""

import sys
from contextlib import closing

from . import client


def main(command: str = "", *arguments: str) -> int:
    match command:
        case "up":
            print("started" if client.up() else "already running")
        case "down":
            client.down()
        case "sql":
            with closing(client.Session()) as session:
                for statement in arguments:
                    for row in session.rows(statement):
                        print(*row, sep="\t")
        case _:
            print(__doc__, file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except client.LabError as error:
        sys.exit(f"lab: {error}")
