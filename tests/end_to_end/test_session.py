"""Whole sessions: the plan, training in the background, the operator's commands and markers."""
import json
import shutil

import nibabel as nib
import numpy as np
import pytest

from harness import (Session, accuracy, assert_same_results, boldloop, decode, read_tsv, refusal,
                     settings)
from peers import ROOT, volume_messages
from sessions import Lab, column, planned, until, write_box


def as_if_ok(predictions, status):
    return [each | {"status": each["status"].replace(status, "ok")} for each in predictions]


def test_two_real_runs_train_and_the_third_gets_feedback(start, decnef, tmp_path):
    lab = Lab(start, tmp_path, session_runs=planned(decnef, "ttf"), run_discard_volumes=5).serve()
    runs = [lab.play(bold) for bold in decnef.bold[:2]]
    news = lab.wait("model")
    runs.append(lab.play(decnef.bold[2]))
    report = decnef.train(tmp_path / "model", *settings("run.discard_volumes=5"))
    assert news["accuracy"] == report["accuracy"] and news["runs"] == [1, 2]
    assert_same_results(runs[2], decode(tmp_path / "model", decnef.bold[2], decnef.events[2]))
    assert accuracy(runs[2]) > 0.94
    assert not any(p["status"] == "ok" or "feedback" in p for p in runs[0] + runs[1])
    for p in runs[2]:
        assert p.get("feedback") == (p["probabilities"][p["label"]] if p["label"] else None)


def test_aborted_repeated_and_skipped_runs(start, simulated, tmp_path):
    short = tmp_path / "short.nii"
    nib.save(nib.load(simulated.bold[4]).slicer[..., :30], short)
    lab = Lab(start, tmp_path, session_runs=planned(simulated, "tttfx")).serve()
    lab.play(short)
    assert "planned run 1" in lab.wait("notice", status="aborted")["detail"]
    lab.play(simulated.bold[0])
    lab.play(simulated.bold[2])  # With the wrong stimuli.
    assert lab.ctl("redo")["next_planned_run"] == 2
    lab.play(simulated.bold[1])
    lab.ctl("start", 4)
    assert lab.wait("model")["runs"] == [2, 4]
    feedback, transfer, extra = (lab.play(simulated.bold[k]) for k in (3, 4, 2))
    assert lab.outcomes() == [(1, "aborted"), (1, "complete"), (2, "excluded"), (2, "complete"),
                              (4, "complete"), (5, "complete"), (0, "complete")]
    # Neither the aborted run's reference nor the excluded run's labels have left a trace.
    simulated.train(tmp_path / "model", runs=slice(2))
    assert_same_results(feedback, decode(tmp_path / "model", simulated.bold[3],
                                         simulated.events[3]))
    assert accuracy(transfer) > 0.6 and np.isnan(column(transfer + extra, "feedback")).all()
    assert (transfer[-1]["status"], extra[-1]["status"]) == ("transfer", "unplanned")


def test_a_model_changes_only_between_runs(start, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_runs=planned(simulated, "ttfff"),
              session_train_on_feedback=True).serve()
    for bold in simulated.bold[:3]:
        lab.play(bold)
    until(lambda: len(lab.messages("model")) == 2)
    assert [news["runs"] for news in lab.messages("model")] == [[1, 2], [1, 2, 3]]
    scanner = start("replay", "--bold", simulated.bold[3], "--to", lab.source, "--speed", 60)
    lab.wait("prediction", run=4, volume=5)
    assert lab.ctl("load", model)["model"]["model"] == 4
    assert lab.ctl("target", "HOUSE")["target"] == "HOUSE"
    lab.wait("prediction", run=4, target="house", label="")
    lab.ctl("stop")
    assert scanner.status() == 0
    assert lab.wait("prediction", run=4, volume=77)["status"] == "stopped"
    assert [run["model"] for run in lab.ctl("status")["runs"]] == [1, 1, 2, 3]
    assert lab.outcomes()[3] == (4, "aborted")
    assert_same_results(lab.play(simulated.bold[3]),
                        decode(model, simulated.bold[3], simulated.events[3]))
    lab.ctl("exclude", 3)
    lab.wait("model", runs=[1, 2, 5])
    count = len(lab.messages("model"))
    until(lambda: lab.ctl("status")["state"] == "waiting")
    lab.ctl("retrain")
    until(lambda: len(lab.messages("model")) > count)
    lab.stop()
    assert "difference is 0\nAll 390 volumes" in boldloop("verify", lab.folder).stdout


def test_failed_training_is_an_alarm_and_a_loaded_model_mends_it(start, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_runs=planned(simulated, "tff")).serve()
    lab.play(simulated.bold[0])
    assert "two blocks" in lab.wait("notice", status="training_failed")["detail"]
    assert lab.play(simulated.bold[1])[20]["status"] == "no_model"
    for arguments, words in ((["load", lab.config], "not a boldloop model"), (["stop"], "going on"),
                             (["start", 9], "3 runs"), (["redo", 7], "no such run"),
                             (["target", "dog"], "car, cat"), (["result", 99], "yet")):
        assert words in refusal("ctl", "--config", lab.config, *arguments)
    lab.ctl("load", model)
    assert accuracy(lab.play(simulated.bold[1])) > 0.8
    assert lab.outcomes() == [(1, "complete"), (2, "aborted"), (2, "complete")]
    assert lab.ctl("result", 20, "--run", 2)["status"] == "no_model"


def mark_run(lab, events, unsaved=0, trigger_count=78):
    """The stimulus program's clock began long ago, and its blocks count from the first trigger."""
    lab.client.begin_run()
    lab.client.trigger(500)
    for row in read_tsv(events.read_text()):
        onset_s = 500 + 2 * unsaved + float(row["onset"])
        lab.client.marker(row["trial_type"], time_s=onset_s)
        lab.client.marker("Rest", time_s=onset_s + 24)
    for k in range(1, min(trigger_count, 2 + unsaved)):
        lab.client.trigger(500 + 2 * k)
    lab.sync()


def scan_with_triggers(lab, scanner, messages, unsaved, is_lost=lambda k: False):
    for k, message in enumerate(messages):
        if k + 2 < len(messages) and not is_lost(k):
            lab.client.trigger(500 + 2 * (k + 2 + unsaved))
        lab.sync()
        scanner.send(message.SerializeToString())
        scanner.recv()
        lab.hear()
        if lab.client.feedback() is not None:
            lab.client.shown(500 + 2 * (k + unsaved) + 2.25)


def test_markers_count_from_the_first_trigger(start, simulated, tmp_path, connect):
    lab = Lab(start, tmp_path, session_unsaved_triggers=3, session_events="markers", session_runs=[
        {"type": "training", "count": 2, "volumes": 78},
        {"type": "feedback", "count": 2, "volumes": 78}]).serve()
    for k in range(4):
        mark_run(lab, simulated.events[k], unsaved=3)
        scan_with_triggers(lab, connect(lab.source), volume_messages(simulated.bold[k], f"r{k}"), 3,
                           lambda volume: k == 3 and volume == 40)
        lab.wait("summary", run=k + 1)
        until(lambda: lab.ctl("status")["state"] == "waiting")
    simulated.train(tmp_path / "model", runs=slice(2))
    assert_same_results(lab.messages("prediction", run=3),
                        decode(tmp_path / "model", simulated.bold[2], simulated.events[2]))
    assert lab.wait("summary", run=3)["acquisition_to_display_ms"]["median"] == pytest.approx(2250)
    assert ["run 4 has had 80 triggers for 78" in notice["detail"]
            for notice in lab.messages("notice")] == [True]


def test_a_clients_run_time_follows_the_scan_without_begin_run(start, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_model=model, session_events=simulated.events[4]).serve()
    for start_s, run in (500, 4), (900, 3):
        for time_s in -3, 0, 2, 4:
            lab.client.trigger(start_s + time_s)
        assert lab.client.run_time_s(start_s + 10) == 13
        lab.sync()
        lab.play(simulated.bold[run])
        assert lab.client.run_time_s(start_s + 10) == 10


def test_a_run_without_its_markers_is_an_alarm(start, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_model=model, session_events="markers").serve()
    assert np.isnan(column(lab.play(simulated.bold[4]), "feedback")).all()
    assert lab.messages("notice", status="no_markers")


def test_a_stimulus_program_that_restarts_marks_no_run(start, simulated, model, tmp_path, connect):
    lab = Lab(start, tmp_path, session_model=model, session_events="markers",
              session_runs=[{"type": "feedback", "volumes": 78, "count": 2}]).serve()
    scanner = connect(lab.source)
    for k, message in enumerate(volume_messages(simulated.bold[4], "run")):
        if k in (0, 21):
            mark_run(lab, simulated.events[4], trigger_count=1)
        scanner.send(message.SerializeToString())
        scanner.recv()
    assert "in the middle of run 1" in lab.wait("notice", status="triggers")["detail"]
    assert np.isnan(column(lab.play(simulated.bold[3]), "feedback")).all()
    assert lab.outcomes() == [(1, "aborted"), (1, "aborted")]


@pytest.mark.parametrize("keys, words", [
    ({"feedback_target": "cat", "trial_control_target": "Cat"}, "would not differ"),
    ({"feedback_knd": "region"}, "Similar keys are feedback.kind"),
    ({"session_runs": [{"type": "feedback"}]}, "no model"),
    ({"session_runs": [{"type": "trainig"}]}, "training, feedback, transfer"),
    ({"session_runs": [{"type": "training", "event": "x"}]}, "entry 1 of session.runs"),
    ({"session_runs": [{"type": "training", "events": "absent.tsv"}]}, "absent.tsv"),
    ({"session_runs": [{"type": "training"}, {"type": "feedback"}]}, "no class to feed back"),
    ({"session_folder": ""}, "must be recorded"),
    ({"feedback_target": "dog"}, "car, cat, face, house"),
    ({"feedback_kind": "difference"}, "needs 2 masks"),
    ({"feedback_kind": "psc"}, "correlation, difference"),
    ({"feedback_range": [1]}, "two different values"),
    ({"trial_arm": "yoked"}, "needs a donor"),
    ({"trial_arm": "control"}, "control_target"),
    ({"session_previous": "."}, "session.previous")])
def test_a_bad_config_is_refused_before_the_scan(start, simulated, tmp_path, keys, words):
    lab = Lab(start, tmp_path, **{"session_runs": planned(simulated, "ttf"), **keys})
    assert words in lab.refusal() and not lab.folder.exists()


@pytest.fixture(scope="module")
def eight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eight")
    boldloop("simulate", "-o", folder, "--size", "40x40x24")
    return Session(folder)


@pytest.mark.parametrize("name, run_count, last_feedback, value_counts", [
    ("four-categories", 8, 8, range(44, 49)), ("decoded-neurofeedback", 7, 6, [4]),
    ("region-feedback", 4, 3, range(72, 78))])
def test_the_shipped_sessions(start, eight, tmp_path, name, run_count, last_feedback, value_counts):
    lab = Lab(start, tmp_path)
    for events in eight.events:
        shutil.copy(events, tmp_path)
    shutil.copy(eight.events[0], tmp_path / "blocks.tsv")
    write_box(tmp_path / "region.nii.gz", eight.bold[0], np.s_[12:16, 8:12, 8:11])
    shipped = shutil.copy(ROOT / "configs" / f"{name}.toml", tmp_path)
    start("serve", "--config", shipped, "--source", lab.source, "--sink", lab.sink,
          "--control", lab.control).wait_for("ready")
    for k in range(run_count):
        until(lambda: lab.ctl("status")["state"] == "waiting")
        mark_run(lab, eight.events[k], trigger_count=1)
        lab.play(eight.bold[k])
    values = column(lab.messages("prediction", run=last_feedback), "feedback")
    assert (~np.isnan(values)).sum() in value_counts and np.nanstd(values) > 0.03
    status = lab.ctl("status")
    assert status["next_planned_run"] == 0 and status["notices"] == 0
    report = json.loads(boldloop("report", status["folder"], "--json").stdout)
    assert len(report["runs"]) == run_count and "score_per_run" in report
