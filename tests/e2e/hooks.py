"""Writes hook lines as `apply` does, and reads what the hooks report."""

import json
import re

STOPPED = "the table was left as it was"
WRITTEN = "The write has already happened"


def config(**settings: object) -> str:
    return "{{ config(" + ", ".join(f"{name}={value!r}" for name, value in settings.items()) + ") }}\n"


def call(macro: str, *arguments: object) -> str:
    return "{{ " + f"{macro}({', '.join(json.dumps(a, ensure_ascii=False) for a in arguments)})" + " }}"


def guard(keys: list[list[str]], *node: str) -> str:
    return config(pre_hook=call("rely_fix_guard", keys, *node))


def check_table(keys: list[list[str]], *node: str) -> str:
    return config(post_hook=call("rely_fix_check_table", keys, *node))


def reported(result: dict, outcome: str = STOPPED) -> dict[str, int]:
    """The number of duplicates of each key, from the error of a node that a hook failed."""
    assert result["status"] == "error" and outcome in result["message"], result["message"]
    return {key: int(n) for n, key in re.findall(r"(\d+) duplicated keys? in \((.*?)\)", result["message"])}
