"""The main job on the sample project, with the built binary, real dbt and the lab."""

import shutil

from support import REPO, errors


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    skipped = {".git", "target", "logs"}
    return {p.relative_to(folder): p.read_bytes() for p in files if not skipped & set(p.relative_to(folder).parts)}


def outcomes(results):
    tests = [results[f"unique_{model}_order_id"] for model in ("orders", "orders_norely")]
    return [(test["status"], test["failures"]) for test in tests]


def test_a_blind_test_sees_again(new_project, mode, tmp_path):
    project = new_project(REPO / "sample_project", mode=mode)
    project.run("git", "init", "--quiet")

    # Both tables hold order 3 twice, and only the test on the key without RELY notices.
    results = project.dbt("build")
    assert errors(results) == {}
    assert outcomes(results) == [("pass", 0), ("fail", 1)]
    duplicated = project.rows("orders")
    assert [row[0] for row in duplicated] == [1, 2, 3, 3, 4, 5]
    assert project.tool("check").returncode == 1

    # diff writes nothing, and its patch makes the same change as apply.
    before = tree(project.folder)
    (tmp_path / "patch").write_text(project.tool("diff").stdout)
    assert tree(project.folder) == before
    patched = shutil.copytree(project.folder, tmp_path / "patched")
    assert project.run("git", "-C", patched, "apply", tmp_path / "patch").returncode == 0
    for _ in range(2):
        assert project.tool("apply").returncode == 0
        assert tree(project.folder) == tree(patched) != before

    checked = project.tool("check")
    assert "The manifest is stale. Running `dbt parse`" in checked.stderr
    assert (checked.returncode, checked.stdout) == (0, "All 2 RELY keys are protected.\n")
    assert outcomes(project.dbt("test")) == [("fail", 1), ("fail", 1)]

    # A new order arrives, with the replayed one still in the source.
    project.sql("insert into raw_orders values (6, 2, 60.00)")
    [(model, message)] = errors(project.dbt("run")).items()
    assert model == "orders"
    assert "orders has 1 duplicated key in (order_id)" in message
    assert "the table was left as it was" in message
    assert project.rows("orders") == duplicated

    project.sql("delete from raw_orders where amount = 35")
    results = project.dbt("build", "--exclude", "resource_type:seed")
    assert {result["status"] for result in results.values()} == {"success", "pass"}
    assert [row[0] for row in project.rows("orders")] == [1, 2, 3, 4, 5, 6]
    assert project.tool("check").returncode == 0
    assert project.tool("diff", "--exit-code").returncode == 0
