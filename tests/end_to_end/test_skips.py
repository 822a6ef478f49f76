"""In CI, a test that skips fails, unless it is excused."""
import os
import subprocess
import sys
from pathlib import Path

import pytest

from peers import BINARY

SKIPPING = {
    "body": "def test(): pytest.skip('no data')",
    "mark": "@pytest.mark.skipif(True, reason='no tool')\ndef test(): pass",
    "fixture": "@pytest.fixture\ndef data(): pytest.skip('no data')\ndef test(data): pass",
    "no_cases": "@pytest.mark.parametrize('case', [])\ndef test(case): pass",
    "module": "pytest.importorskip('no_such_module')",
    "excused": "def test(): pytest.skip(skips.excused('no such kernel'))"}


@pytest.mark.parametrize("ci, failures", [("true", 5), ("", 0)])
def test_python_tests(tmp_path, ci, failures):
    (tmp_path / "conftest.py").write_text(Path(__file__).with_name("conftest.py").read_text())
    for name, code in SKIPPING.items():
        (tmp_path / f"test_{name}.py").write_text(f"import pytest, skips\n{code}\n")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "--continue-on-collection-errors", "-rN"], cwd=tmp_path,
        env={**os.environ, "CI": ci, "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True, text=True)
    assert result.stdout.count("may not skip") == failures, result.stdout
    assert f"{len(SKIPPING) - failures} skipped" in result.stdout
    assert result.returncode == bool(failures)


@pytest.mark.parametrize("ci, name, status", [
    ("true", "ForLackOfData", 1), ("true", "WithAnExcuse", 0), ("", "ForLackOfData", 0),
    ("", "NoSuchTest", 1)])
def test_cpp_tests(ci, name, status):
    result = subprocess.run(
        [BINARY.parent / "tests" / "boldloop_tests", "--gtest_also_run_disabled_tests",
         f"--gtest_filter=DISABLED_Skips.{name}"], env={**os.environ, "CI": ci})
    assert result.returncode == status
