"""The manual's examples, read from its pages and run on the sample project with real dbt."""

import json
import re
import shlex
import shutil
import subprocess
import textwrap

import pytest

from support import BINARY, REPO

SAMPLE = REPO / "sample_project"
REPLAYED_ORDER = "3,3,35.00\n"


def page(name):
    return (REPO / name).read_text()


def blocks(text, language=r"\w+"):
    """The language and text of each fenced block."""
    found = re.findall(rf"(?ms)^ *```({language})\n(.*?)^ *```", text)
    return [(language, textwrap.dedent(code)) for language, code in found]


def commands(name):
    return [code for _, code in blocks(page(name), "sh")]


def shell(project, script, status=0):
    """Runs each line, and returns the output of the last."""
    for line in script.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program in {"dbt", "dbt-rely-fix"}:
            done = project.run(program if program == "dbt" else BINARY, *arguments)
        else:  # `Project.run` would start Spark
            done = subprocess.run(line, shell=True, cwd=project.folder, capture_output=True, text=True, check=False)
        assert done.returncode == status, f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout


def follow(project, text):
    """Runs each `sh` block, writes each block that starts with a file's name, and sends the others to the lab."""
    assert blocks(text), f"no example in: {text}"
    for language, code in blocks(text):
        if language == "sh":
            shell(project, code)
        elif name := re.match(r"(?:--|#) (\S+\.\w+)\n", code):
            project.write(name[1], code[name.end() :])
        else:
            project.sql(code)


def read_rules():
    """For `check`, `scan` and the warehouse commands: the example and the remedy of each rule."""
    for part in page("docs/rules.md").split("\n# Rules of "):
        sections = (section.split("\n", 1) for section in part.split("\n## ")[1:])
        yield {rule: text.split("**Remedy.**") for rule, text in sections}


OF_CHECK, OF_SCAN, OF_WAREHOUSE = read_rules()
OF_VERIFY = {"failed-check", "inconclusive"}


def broken_rules(project, *command, **env):
    done = project.tool(*command, "--format", "json", **env)
    assert done.returncode < 2, done.stderr
    return {finding["rule"] for finding in json.loads(done.stdout)["findings"]}


def edit(project, path, old, new):
    text = (project.folder / path).read_text()
    assert old in text
    project.write(path, text.replace(old, new))


@pytest.fixture(scope="module")
def protected(new_project):
    """The project that docs/rules.md starts from. Each test takes a copy."""
    project = new_project(SAMPLE)
    edit(project, "seeds/raw_orders.csv", REPLAYED_ORDER, "")
    edit(project, "dbt_project.yml", "    staging:\n", "    +materialized: table\n    staging:\n")
    project.write("models/payments.sql", "select order_id as id, amount from {{ ref('orders') }}\n")
    shell(project, "dbt-rely-fix apply")
    assert broken_rules(project, "check") == broken_rules(project, "scan") == set()
    return project.folder


@pytest.mark.parametrize("rule", OF_CHECK | OF_SCAN)
def test_the_example_breaks_its_rule_and_the_remedy_mends_it(new_project, protected, rule):
    project, command = new_project(protected), "check" if rule in OF_CHECK else "scan"
    example, remedy = (OF_CHECK | OF_SCAN)[rule]
    follow(project, example)
    assert rule in broken_rules(project, command)
    follow(project, remedy)
    assert broken_rules(project, command) == set()


def test_the_examples_of_audit(new_project, protected):
    project = new_project(protected)
    follow(project, "".join(OF_CHECK["untested-foreign-key"]))
    shell(project, "dbt build --exclude-resource-type test")
    # `unreadable` has no example to run: the lab refuses a table in place of a missing grant.
    rules = {rule: texts for rule, texts in OF_WAREHOUSE.items() if rule not in {*OF_VERIFY, "unreadable"}}
    follow(project, "".join(example for example, _ in rules.values()))
    assert broken_rules(project, "audit") == set(rules)
    follow(project, "".join(remedy for _, remedy in rules.values()))
    assert broken_rules(project, "audit", LAB_REFUSE="(?s)count.*`customers`") == {"unreadable"}


def test_the_example_of_verify(new_project, protected):
    project = new_project(protected)
    example, remedy = OF_WAREHOUSE["failed-check"]
    follow(project, example)
    assert broken_rules(project, "verify") == {"failed-check", "unguarded-write"}
    follow(project, remedy)
    assert broken_rules(project, "verify", LAB_REWRITES="0") == {"inconclusive"}


def test_the_readme_goes_to_a_green_check_and_back(new_project):
    project = new_project(SAMPLE)
    shutil.rmtree(project.folder / "target")
    project.run("git", "init", "--quiet")
    project.run("git", "add", ".")
    before = project.run("git", "status", "--short").stdout
    shell(project, commands("README.md")[0])
    assert project.run("git", "status", "--short").stdout == before != ""


def test_the_readme_and_the_runbook_show_what_dbt_does(new_project):
    project, runbook = new_project(SAMPLE), page("docs/guard-fired.md")
    [(_, shown)] = blocks(page("README.md"), "text")
    before, after = (line.split(":")[1].strip() for line in shown.splitlines())
    show, retry, store_failures, full_refresh, skip = commands("docs/guard-fired.md")

    assert before in shell(project, "dbt build --select +orders")
    shell(project, "dbt-rely-fix apply")
    output = shell(project, store_failures, status=1)
    assert after in output
    assert [row[0] for row in project.sql(re.search(r"select \* from \S+", output)[0])] == [3]

    project.write("models/totals.sql", "select count(*) as orders from {{ ref('orders') }}")
    assert "leaves orders unchecked" in shell(project, skip)
    assert project.rows("totals") == [(6,)]

    [(_, error)] = blocks(runbook, "text")
    assert " ".join(error.split()) in shell(project, "dbt run --select orders+", status=1)
    assert "such as (3)" in shell(project, show, status=1)
    project.sql("delete from raw_orders where amount = 35", "drop view totals")
    shell(project, retry)
    assert project.rows("totals") == [(5,)]
    shell(project, full_refresh)
