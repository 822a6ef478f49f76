"""CI has all data and tools, so there a skip fails, unless its reason is excused()."""
import os

import pytest

EXCUSED = "excused: "


def excused(reason):
    """For what no installing can cure, such as a feature that the kernel lacks."""
    return EXCUSED + reason


def fail_if_unexcused(report):
    if os.environ.get("CI") != "true" or not report.skipped or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if not reason.startswith(EXCUSED):
        report.outcome = "failed"
        report.longrepr = f"With CI=true a test may not skip, and this one would: {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_unexcused((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_unexcused((yield).get_result())
