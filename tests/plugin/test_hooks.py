import json

import pytest
from suite_support import measure, toy

HOOKS = """
import json, pathlib
seen = {"runs": 0}
def pytest_heurbench_environment(config): return {"solver": "1.2"}
def pytest_heurbench_run_finished(record): seen["runs"] += record.status == "ok"
def pytest_heurbench_experiments_finished(config, experiments):
    seen["rows"] = len(experiments["toy"].rows())
    (config.rootpath / "seen.json").write_text(json.dumps(seen))
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_hooks_in_a_nested_conftest_see_each_run_once(pytester, workers):
    folder = pytester.mkdir("deep")
    toy(pytester).rename(folder / "test_toy.py")
    (folder / "conftest.py").write_text(HOOKS)
    measure(pytester, "-n", workers).assert_outcomes(passed=9)
    assert json.loads((pytester.path / "seen.json").read_text()) == {"runs": 24, "rows": 24}
    manifest = json.loads((pytester.path / "out" / "manifest.json").read_text())
    assert [machine["facts"] for machine in manifest["machines"].values()] == [{"solver": "1.2"}]
