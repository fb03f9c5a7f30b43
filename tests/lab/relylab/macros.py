"""The shipped macros as Python functions, for engines that dbt cannot connect to."""

import re
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import jinja2

from . import ROOT

MACROS = ROOT.parent.parent / "macros"


class Stopped(Exception):
    """A macro failed its model."""


class Return(Exception):
    """dbt's return(), which leaves a macro with a value."""


def leave(value: object) -> NoReturn:
    raise Return(value)


def stop(message: str) -> NoReturn:
    raise Stopped(message)


def returning(macro: Callable[..., str]) -> Callable[..., object]:
    def call(*arguments: object, **named: object) -> object:
        try:
            return macro(*arguments, **named)
        except Return as left:
            return left.args[0]

    return call


def load(run: Callable[[str], Sequence[Any]], query: str = "", this: str = "", **config: object) -> dict[str, Any]:
    """As much of dbt's context as the macros need. `run` gives a statement's rows, and `query` is the model's SQL."""
    context: dict[str, Any] = {
        "adapter": {"quote": "`{}`".format, "has_dbr_capability": lambda _: True},
        "compiled_code": query,
        "config": config,
        "dbt": {"is_incremental": lambda: "incremental_strategy" in config},
        "exceptions": {"raise_compiler_error": stop},
        "execute": True,
        "flags": {"WHICH": "build"},
        "model": {"name": "model", "columns": {}},
        "modules": {"re": re},
        "range": range,
        "return": leave,
        "run_query": lambda sql: SimpleNamespace(rows=run(sql)),
        "target": {"type": "databricks"},
        "this": this,
        "var": lambda _, default: default,
    }
    source = "".join(file.read_text() for file in MACROS.glob("*.sql"))
    environment = jinja2.Environment(extensions=["jinja2.ext.do"])
    for block in re.findall(r"\{% macro .*?endmacro %\}", source, re.DOTALL):
        # Alone in its template, a macro finds the others in the shared context, as it does in dbt.
        module = environment.from_string(block).make_module(context, shared=True)
        context |= {name: returning(value) for name, value in vars(module).items() if callable(value)}
    return context
