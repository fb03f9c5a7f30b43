"""Runs dbt 2.0 on a scratch project of `verify` or `audit`, with the lab's answers to its queries.

Its wheel has no driver that reaches the lab. So a query that has no answer yet is printed and fails its model, the lab
runs it, and dbt starts again with that answer written into a macro. Only the last run's output is passed on.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from . import CATALOG
from .client import LabError, Session

DBT = Path(__file__).parents[1] / ".venv-2.0/bin/dbt"
ASKED = "relylab-asks "
STAND_INS = """
{% macro lab_query(sql) %}
  {% if not execute %}{{ return({'rows': []}) }}{% endif %}
  {% set answer = lab_answers().get(local_md5(model.name ~ sql)) %}
  {% if answer is none %}
    {% do log('relylab-asks ' ~ tojson([local_md5(model.name ~ sql), sql]), info=true) %}
    {% do exceptions.raise_compiler_error('no answer yet') %}
  {% elif answer is string %}
    {% do exceptions.raise_compiler_error(answer) %}
  {% endif %}
  {{ return({'rows': answer}) }}
{% endmacro %}
{% macro lab_hooks() %}{% for hook in pre_hooks %}{% do render(hook.get('sql')) %}{% endfor %}{% endmacro %}
"""
# The real ones need the driver. These run the pre-hooks, and write nothing.
MATERIALIZATION = """
{%% materialization %s, adapter='databricks' %%}
  {%% do lab_hooks() %%}{{ return({'relations': []}) }}
{%% endmaterialization %%}
"""


def dbt(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    """The wheel would go to the network for a driver, so it gets none."""
    command: list[str | Path] = ["unshare", "--map-root-user", "--net", DBT, *arguments]
    environment = os.environ | {"DO_NOT_TRACK": "1", "DBT_DISABLE_VERSION_CHECK": "1"}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)


def answer(session: Session, sql: str) -> Any:
    """The rows, or the error."""
    if (refused := os.environ.get("LAB_REFUSE")) and re.search(refused, sql, re.IGNORECASE):
        return "[INSUFFICIENT_PERMISSIONS] The lab refuses this statement. SQLSTATE: 42501"
    try:
        return session.rows(sql)
    except LabError as error:
        return str(error)


def replay(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    macros = Path(arguments[arguments.index("--project-dir") + 1], "macros")
    for file in macros.iterdir():
        text = file.read_text().replace("dbt.run_query(", "lab_query(")
        file.write_text(text.replace("dbt.is_incremental()", "config.get('incremental_strategy')"))
    (macros / "lab.sql").write_text(STAND_INS + MATERIALIZATION % "table" + MATERIALIZATION % "incremental")
    answers: dict[str, Any] = {}
    session = Session(CATALOG)
    while True:
        literal = re.sub(r"[\\'{}%#]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(answers, default=str))
        macro = "{% macro lab_answers() %}{{ return(fromjson('" + literal + "')) }}{% endmacro %}"
        (macros / "lab_answers.sql").write_text(macro)
        done = dbt(arguments)
        messages = [json.loads(line)["info"]["msg"] for line in done.stdout.splitlines()]
        asked = dict(json.loads(message.removeprefix(ASKED)) for message in messages if message.startswith(ASKED))
        if not asked:
            return done
        answers |= {key: answer(session, sql) for key, sql in asked.items()}


def main(arguments: list[str]) -> int:
    done = replay(arguments) if arguments[0] == "run" else dbt(arguments)
    sys.stdout.write(done.stdout)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
