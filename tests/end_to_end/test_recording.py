"""The session folder: crashes, a full disk, replay, export and the report."""
import json
import os
import random
import resource
import shutil
import stat
import subprocess
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import zmq

import kills
from harness import assert_same_results, boldloop, decode, read_tsv, refusal, rendered
from peers import ROOT, free_url, schema, tcp, volume_messages
from sessions import Lab, essence, planned, until, write_box

RESUMED = ["--set", "feedback.smoothing_s=2", "--set", "feedback.reward_share=0.6"]


@pytest.fixture(scope="module")
def calm(simulated, tmp_path_factory):
    session = kills.KilledSession(simulated.bold[0].parent, tmp_path_factory.mktemp("calm"), "zmq",
                                  0, RESUMED)
    return session.run(0, random.Random()), session.folder


@pytest.mark.parametrize("scheme", ["zmq", "folder"])
def test_kills_lose_nothing_and_change_nothing(simulated, calm, tmp_path, scheme):
    session = kills.KilledSession(simulated.bold[0].parent, tmp_path, scheme, 100, RESUMED)
    rows = session.run(10, random.Random(1))
    assert len(rows) == 3 * 78 and kills.changed_count(rows, calm[0]) == 0


def send(scanner, messages):
    for message in messages:
        scanner.send(message.SerializeToString())
        scanner.recv()


def test_a_torn_record_costs_only_itself(start, connect, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_model=model, session_events=simulated.events[4]).serve()
    messages = volume_messages(simulated.bold[4], "run")
    send(connect(lab.source), messages[:30])
    assert "in use by another" in lab.refusal()
    lab.kill()
    journal = lab.folder / "journal"
    journal.write_bytes(journal.read_bytes()[:-1000])
    assert lab.serve().ctl("status")["run"]["volumes"] == 29
    send(connect(lab.source), messages[20:])
    lab.wait("prediction", volume=77)
    predictions = lab.messages("prediction")
    assert essence(predictions[29]) == essence(predictions.pop(30))
    assert_same_results(predictions, decode(model, simulated.bold[4], simulated.events[4]))

    lab.stop()
    before = journal.read_bytes()
    lab.configure(feedback_smoothing_s=3)
    assert "feedback.smoothing_s = 0, not 3" in lab.refusal() and journal.read_bytes() == before
    middle = len(before) - 1_000_000
    journal.write_bytes(before[:middle] + bytes([before[middle] ^ 1]) + before[middle + 1:])
    assert "is damaged at byte" in refusal("verify", lab.folder)
    journal.write_text("my own notes, which are long enough")
    assert "not a boldloop journal" in lab.refusal()


def test_a_protocol_that_cannot_resend_reports_the_gap(start, connect, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_model=model, serve_gap_wait_tr=0.05).serve()
    send(connect(lab.source), volume_messages(simulated.bold[4], "before")[:10])
    lab.kill()
    lab.serve()
    send(connect(lab.source), volume_messages(simulated.bold[4], "after")[13:20])
    lab.wait("prediction", volume=19)
    assert [(p["run"], p["volume"]) for p in lab.messages("prediction", status="missing")] == [
        (1, 10), (1, 11), (1, 12)]


def test_markers_outlive_the_daemon(start, connect, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_model=model, session_events="markers").serve()
    messages, blocks = volume_messages(simulated.bold[4], "run"), read_tsv(
        simulated.events[4].read_text())
    lab.client.trigger(0)
    for k, block in enumerate(blocks):
        if k == 2:
            lab.wait("prediction", volume=39)
            lab.kill()
        lab.client.marker(block["trial_type"], 24, float(block["onset"]))
        (lab.serve if k == 2 else lab.sync)()
        send(connect(lab.source), messages[20 * k:20 * k + 20])
    lab.wait("prediction", volume=77)
    assert_same_results(lab.messages("prediction"),
                        decode(model, simulated.bold[4], simulated.events[4]))


@pytest.mark.parametrize("end, run_count", [("kill", 1), ("stop", 0)])
def test_only_a_crash_brings_in_what_was_exported_meanwhile(start, data, tmp_path, end, run_count):
    mosaics, export = data / "mosaic-motion", tmp_path / "export"
    export.mkdir()
    lab = Lab(start, tmp_path, session_source="folder:export", feedback_kind="region",
              feedback_regions=sorted(mosaics.glob("roi*"))[0]).serve()
    lab.ctl("status")  # Its answer comes once the opening is on disk.
    getattr(lab, end)()
    export.rename(tmp_path / "unmounted")
    assert "export" in lab.refusal()
    (tmp_path / "unmounted").rename(export)
    for path in sorted((mosaics / "dicom").iterdir())[:20]:
        shutil.copy(path, export)
    lab.serve()
    if run_count:
        assert "signal" in lab.wait("prediction", volume=19)
    else:
        time.sleep(1)
    assert len(lab.outcomes()) == run_count


def test_a_corrected_region_counts_from_the_next_run(start, simulated, tmp_path):
    box = write_box(tmp_path / "box.nii", simulated.bold[0], np.s_[14:20, 10:15, 9:13])
    lab = Lab(start, tmp_path, feedback_kind="region", feedback_regions=box).serve()
    before = lab.play(simulated.bold[0])[0]["regions"]
    lab.stop()
    write_box(box, simulated.bold[0], np.s_[20:22, 20:26, 15:17])  # A bright ventricle.
    assert lab.serve().play(simulated.bold[1])[0]["regions"] != pytest.approx(before, rel=0.05)


def test_a_full_disk_stops_neither_training_nor_feedback(start, simulated, calm, tmp_path):
    lab = Lab(start, tmp_path, session_runs=planned(simulated, "ttf")).serve()
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(lab.daemon.process.pid, resource.RLIMIT_FSIZE, (5_000_000, unlimited))
    predictions = [lab.play(bold) for bold in simulated.bold[:3]][2]
    assert lab.messages("notice", status="disk_full")
    assert [p["predicted"] or "n/a" for p in predictions] == [r["predicted"] for r in calm[0][156:]]
    resource.prlimit(lab.daemon.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    lab.wait("notice", status="recording")
    lab.kill()
    assert "All 234 volumes" in boldloop("verify", lab.folder).stdout


def test_the_export_holds_the_session(simulated, calm, tmp_path):
    rows, bids = calm[0], calm[1] / "bids"
    stem = "sub-01/ses-1/func/sub-01_ses-1_task-feedback_run-3"
    image, source = nib.load(bids / f"{stem}_bold.nii.gz"), nib.load(simulated.bold[2])
    assert np.array_equal(image.dataobj, source.dataobj)
    assert np.allclose(image.affine, source.affine)
    derived = bids / "derivatives" / "boldloop"
    day = derived / "sub-01/ses-1/sub-01_ses-1"
    again = decode(f"{day}_model-2.model", bids / f"{stem}_bold.nii.gz",
                   bids / f"{stem}_events.tsv", "--config", f"{day}_settings.toml")
    assert [(r["predicted"], r["label"]) for r in again] == [
        (r["predicted"], r["label"]) for r in rows[156:]]
    for kind, name in (("motion", "framewise_displacement"), ("latency", "total_ms")):
        table = read_tsv((derived / f"{stem}_desc-{kind}_timeseries.tsv").read_text())
        assert len(table) == 78 and float(table[-1][name]) > 0
    shared = Path(f"{day}_settings.toml").read_text()
    assert "svm.kernel" in shared and "network." not in shared and "/" not in shared
    assert "already exists" in refusal("export", calm[1] / "session", "-o", bids)
    assert not any(str(calm[1]).encode() in path.read_bytes() for path in bids.rglob("*.*"))


def test_no_other_head_is_exported_and_none_is_left_readable(start, simulated, decnef, tmp_path):
    lab = Lab(start, tmp_path, session_participant="p01", session_runs=planned(simulated, "ttff"))
    lab.serve()
    # A real head, with the simulated one's protocol.
    other = nib.load(decnef.bold[0]).slicer[..., 5:25]
    zooms = nib.load(simulated.bold[0]).header.get_zooms()
    stretch = np.diag([*np.divide(zooms[:3], other.header.get_zooms()[:3]), 1])
    other = nib.Nifti1Image(other.dataobj, other.affine @ stretch, other.header)
    other.header.set_zooms(zooms)
    nib.save(other, tmp_path / "other.nii")
    for bold in simulated.bold[:3]:
        lab.play(bold)
    assert {each["status"] for each in lab.play(tmp_path / "other.nii")} == {"unaligned"}
    assert "next participant" in lab.wait("notice", status="other_head")["detail"]
    lab.ctl("exclude", 3)
    lab.stop()
    said = boldloop("export", lab.folder, "-o", tmp_path / "bids", "--set-aside",
                    tmp_path / "aside").stderr
    assert "run 3 is left out" in said and "run 4 is left out" in said
    for folder, numbers in ("bids", "12"), ("aside", "34"):
        images = (tmp_path / folder).rglob("*_bold.nii.gz")
        assert sorted(path.name.split("run-")[1][0] for path in images) == list(numbers)
    simulated.train(tmp_path / "own.model", runs=slice(2))
    boldloop("report", tmp_path / "own.model", "-o", tmp_path / "own.html")
    private = [*(tmp_path / "bids").rglob("sub-*.*"), *tmp_path.glob("own.*")]
    assert len(private) > 15
    assert {stat.S_IMODE(path.stat().st_mode) for path in private} == {0o600}


def test_a_day_that_was_followed_already_is_refused_or_renumbered(start, simulated, model,
                                                                  tmp_path):
    lab = Lab(start, tmp_path, session_participant="p01", session_model=model,
              session_events=simulated.events[4])

    def scan_day(folder, previous):
        lab.configure(session_folder=folder, session_previous=previous)
        lab.heard.clear()
        lab.serve().play(simulated.bold[4])
        lab.stop()
        return tmp_path / folder

    days = [scan_day("day1", ""), scan_day("day2", "day1")]
    lab.configure(session_folder="day3")
    assert f"{days[1]} has already followed it as day 2" in lab.refusal()
    # On another machine, which has only the first day.
    shutil.copytree(days[0], tmp_path / "far" / "away" / "first")
    days.append(scan_day("far/away/third", "far/away/first"))
    report = json.loads(boldloop("report", *reversed(days), "--json").stdout)
    assert [run["day"] for run in report["runs"]] == [1, 2, 3]
    assert "Give each day once" in refusal("report", days[1], days[1], "--json")

    lab.configure(session_previous="day2")
    lab.serve().stop()
    boldloop("export", days[2], "-o", tmp_path / "bids")
    assert [path.name for path in (tmp_path / "bids" / "sub-p01").iterdir()] == ["ses-3"]


def test_no_day_takes_over_a_model_of_an_excluded_run(start, simulated, tmp_path):
    lab = Lab(start, tmp_path, session_runs=planned(simulated, "ttt")).serve()
    for bold in simulated.bold[:3]:
        lab.play(bold)
    lab.wait("model")
    lab.ctl("redo", 2)
    lab.stop()
    lab.configure(session_folder="day2", session_previous="session",
                  session_runs=planned(simulated, "f"))
    assert "trained on run 2, which was then excluded" in lab.refusal()


def test_a_rehearsal_can_be_played_again_after_a_restart(start, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_model=model)
    for _ in range(2):
        assert len(lab.serve().play(simulated.bold[4])) == 78
        lab.stop()


def test_the_demo_leaves_a_real_studys_folder_alone(start, simulated, tmp_path):
    lab = Lab(start, tmp_path, session_participant="p01", session_runs=planned(simulated, "ttf"))
    assert "All: 312" in boldloop("demo", "--config", lab.config, "--speed", 1000, "--size",
                                  "32x32x20").stdout
    assert not lab.folder.exists()


@pytest.mark.skipif(not shutil.which("bids-validator"), reason="tools/run validator installs it")
def test_the_export_is_valid_bids(calm):
    result = subprocess.run(["bids-validator", "--json", calm[1] / "bids"], capture_output=True)
    report = json.loads(result.stdout)
    assert report["issues"]["errors"] == [] and report["summary"]["totalFiles"] > 9


def test_the_report_in_a_browser(start, simulated, model, tmp_path):
    tag = "</script><b id=x>"
    events = tmp_path / "events.tsv"
    events.write_text(simulated.events[4].read_text().replace("cat", tag))
    lab = Lab(start, tmp_path, session_model=model, session_events=events, session_participant=tag,
              feedback_display=tag).serve()
    lab.play(simulated.bold[4])
    until(lambda: lab.outcomes() == [(0, "complete")])
    boldloop("report", lab.folder, "-o", tmp_path / "report.html")
    page = rendered(tmp_path / "report.html")
    assert page.count("<canvas") == 6 and "<b " not in page
    blocks = read_tsv((tmp_path / "report_tables" / "blocks.tsv").read_text())
    assert [block["name"] for block in blocks].count("</script><b id=x>") > 0
    assert page.count("&lt;/script&gt;&lt;b id=x&gt;") == 4
    assert "smoothed by 5 mm" in page and "Sharing" in page


def test_a_released_session_still_opens_whole(start, tmp_path):
    shutil.copytree(ROOT / "tests" / "released" / "journal-1", tmp_path / "old")
    assert "All 42 volumes" in boldloop("verify", tmp_path / "old").stdout
    report = json.loads(boldloop("report", tmp_path / "old", "--json").stdout)
    assert [run["summary"]["outcome"] for run in report["runs"]] == [
        "excluded", "complete", "complete"]
    assert Lab(start, tmp_path, session_previous="old").serve().ctl("status")["classes"]


@pytest.mark.parametrize("name, volume_count", [
    ("journal-1-unsteady", 6), ("journal-1-markers", 28), ("journal-2", 14)])
def test_a_released_session_gives_its_results_even_after_it_is_resumed(start, tmp_path, name,
                                                                       volume_count):
    released = ROOT / "tests" / "released"
    shutil.copytree(released / name, tmp_path / "session")
    assert f"All {volume_count} volumes" in boldloop("verify", tmp_path / "session").stdout
    if name != "journal-1-markers":
        return
    lab = Lab(start, tmp_path, session_model=released / "format-3-trials.model",
              session_events="markers", feedback_timing="intermittent", feedback_reward_share=0.6,
              feedback_target="face").serve()
    assert lab.outcomes() == [(0, "complete"), (0, "complete")] and not lab.messages("model")
    lab.stop()
    assert (lab.folder / "journal").read_bytes().startswith(b"boldloop journal 2\n")
    assert f"All {volume_count} volumes" in boldloop("verify", lab.folder).stdout


def test_the_sender_sends_again_on_every_new_connection(start, simulated):
    """Even when it has nothing new to send, as while a run waits for its model."""
    url = free_url()
    sender = start("replay", "--bold", simulated.bold[0], "--to", url, "--speed", 0).process
    # On one core, its own thread can cut in while ZeroMQ's is taking the old connection down.
    os.sched_setaffinity(sender.pid, [min(os.sched_getaffinity(0))])
    for _ in range(60):
        with zmq.Context() as context, context.socket(zmq.ROUTER) as daemon:
            daemon.rcvtimeo, daemon.linger = 10_000, 0
            daemon.bind(tcp(url))
            numbers = set()
            while len(numbers) < 32:
                message = schema("volume").ScannerMessage.FromString(daemon.recv_multipart()[1])
                numbers.add(message.volume.index)
        assert numbers == set(range(32))
