"""Projects that a check in the wrong place or of the wrong shape would break, or would let through."""

import json
import shutil

from hooks import WRITTEN, reported
from support import PROJECTS, errors


def test_they_build_after_apply_and_a_hook_cannot_add_a_duplicate(new_project):
    project = new_project(PROJECTS / "still_builds")
    shutil.copytree(PROJECTS / "stand_ins", project.folder / "dbt_packages")
    assert project.tool("apply", "--parse").returncode == 0

    first = project.dbt("build", "--exclude", "stations")
    assert {
        name: result["message"] for name, result in first.items() if result["status"] not in ("success", "pass")
    } == {}
    second = project.dbt("run", "--select", "bookings", "carriers", "vans", "--vars", "{delivery: 2}")
    assert list(errors(second)) == ["carriers"]
    assert reported(second["carriers"], WRITTEN) == {"carrier_code": 1}
    assert len(project.rows("bookings")) == 3

    # The lab cannot run a Python model.
    nodes = json.loads((project.folder / "target/manifest.json").read_text())["nodes"]
    own, ours = (hook["sql"] for hook in nodes["model.shop.stations"]["config"]["post-hook"])
    assert own.startswith("insert") and ours == "{{ rely_fix_check_table([['station_code']]) }}"
    assert project.tool("check", "--parse").returncode == project.tool("diff", "--exit-code").returncode == 0
