"""The TR, against the pace at which volumes and triggers come."""
import time

import numpy as np
import pytest

from harness import boldloop
from peers import free_url, volume_messages
from sessions import Lab, write_box


@pytest.fixture
def scan(start, connect, simulated, tmp_path):
    """Sends 16 volumes whose headers give `tr_s`, and returns the lab and their statuses."""
    def scan_run(tr_s, step_s, trigger_step_s=None, **keys):
        box = write_box(tmp_path / "box.nii", simulated.bold[0], np.s_[14:20, 10:15, 9:13])
        lab = Lab(start, tmp_path, feedback_kind="region", feedback_regions=box,
                  artifact_displacement_mm=0, **keys).serve()
        scanner, messages = connect(lab.source), volume_messages(simulated.bold[0], "run")[:16]
        began_s = time.monotonic()
        for k, message in enumerate(messages):
            if trigger_step_s:
                lab.client.trigger(100 + k * trigger_step_s)
                lab.sync()
            time.sleep(max(0, began_s + k * step_s - time.monotonic()))
            message.volume.tr_s, message.volume.expected_count = tr_s, len(messages)
            scanner.send(message.SerializeToString())
            scanner.recv()
        lab.wait("summary")
        return lab, [each["status"] for each in lab.messages("prediction")]
    return scan_run


@pytest.mark.parametrize("tr_s, step_s, trigger_step_s, words", [
    (2, 0.4, None, "volumes come every 0."), (0.1, 0.4, None, "volumes come every 0."),
    (2, 0, 1.5, "triggers come every 1.5 s")])
def test_a_tr_that_nothing_bears_out_stops_the_run(scan, tr_s, step_s, trigger_step_s, words):
    lab, statuses = scan(tr_s, step_s, trigger_step_s)
    assert set(statuses[11:]) == {"mismatch"} and lab.outcomes() == [(0, "aborted")]
    (notice,) = lab.messages("notice", status="pace")
    assert words in notice["detail"] and f"its TR is {tr_s} s" in notice["detail"]
    lab.stop()
    assert "All 16 volumes" in boldloop("verify", lab.folder).stdout


def test_an_export_that_falls_behind_earns_no_feedback(scan):
    lab, statuses = scan(0.1, 0.4, 0.1)
    assert set(statuses[11:]) == {"stale"} and lab.outcomes() == [(0, "complete")]
    assert "falling behind" in lab.wait("notice", status="pace")["detail"]


def test_the_check_can_be_turned_off(scan):
    assert set(scan(2, 0, 1.5, serve_check_pace=False)[1][1:]) == {"ok"}


def test_the_rehearsal_finds_it_too(start, connect, simulated):
    source = free_url()
    check = start("check", "--source", source, "--control", free_url(), "--volumes", 3)
    check.wait_for("start a short scan")
    scanner = connect(source)
    for message in volume_messages(simulated.bold[0], "run")[:3]:
        time.sleep(0.5)
        scanner.send(message.SerializeToString())
    check.wait_for("faster than the TR of 2 s")
    assert check.status() == 2


def test_a_replay_says_that_it_is_one(start, simulated, model, tmp_path):
    boldloop("preprocess", "--bold", simulated.bold[4], "-o", tmp_path / "short.nii",
             "--set", "run.discard_volumes=64", "--set", "preprocess.fwhm_mm=0")
    lab = Lab(start, tmp_path, session_model=model).serve()
    assert lab.play(tmp_path / "short.nii", speed=5)[-1]["status"] in ("ok", "artifact")
    assert "replay" in lab.wait("notice", status="pace")["detail"]
