"""A lab's own function in the loop, and all that can go wrong with one."""
import json
import sys
import textwrap

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from harness import boldloop, decode, read_tsv
from peers import ROOT, volume_messages
from sessions import Lab, column, planned, until, write_box

COUNTER = """
    count = 0
    def score(frame):
        global count
        count += 1
        return count
    """


@pytest.fixture
def lab_with(start, simulated, model, tmp_path):
    def make(script, name="lab", **keys):
        lab = Lab(start, tmp_path / name, **{
            "session_model": model, "session_events": simulated.events[4],
            "session_participant": name, "feedback_python": "lab.py:score",
            "feedback_interpreter": sys.executable, **keys})
        (tmp_path / name / "lab.py").write_text(textwrap.dedent(script))
        return lab
    return make


def having(predictions, field, value):
    return [each["volume"] for each in predictions if each.get(field) == value]


def send(lab, scanner, messages):
    """One at a time, each once the script is ready."""
    for message in messages:
        lab.wait_for_script()
        stream(scanner, [message])
        lab.wait("prediction", volume=message.volume.index)


def stream(scanner, messages):
    for message in messages:
        scanner.send(message.SerializeToString())
        scanner.recv()


def test_a_mean_of_voxels_follows_the_region_kind(lab_with, start, decnef, decnef_model, tmp_path):
    keys = {"session_model": decnef_model, "session_events": decnef.events[2], "feedback_regions":
            write_box(tmp_path / "box.nii", decnef.bold[0], np.s_[24:40, 12:22, 12:20])}
    ours = lab_with("def score(frame): return frame.voxels.mean()", feedback_range=[-1, 1],
                    **keys).serve().play(decnef.bold[2])
    theirs = Lab(start, tmp_path, feedback_kind="region", **keys).serve().play(decnef.bold[2])
    ok = having(theirs, "status", "ok")
    assert having(ours, "status", "ok") == ok and len(ok) > 180
    for field in "signal", "feedback":
        assert np.corrcoef(column(ours, field)[ok], column(theirs, field)[ok])[0, 1] > 0.98
    for each in (ours[k] for k in ok):
        assert each["readouts"]["python.score"] == each["signal"]
        assert each["readouts"]["region.1"] == pytest.approx(theirs[each["volume"]]["signal"])
        assert each["readouts"]["classifier.living"] == each["probabilities"]["living"]


def test_a_frame_has_the_probabilities_and_the_event(lab_with, simulated, model):
    predictions = lab_with("def score(frame): return frame.probabilities.get(frame.event)",
                           feedback_smoothing_s=0).serve().play(simulated.bold[4])
    expected = [float(row.get(f"p_{row['label']}", "nan")) if row["status"] == "ok" else np.nan
                for row in decode(model, simulated.bold[4], simulated.events[4])]
    assert np.allclose(column(predictions, "feedback"), expected, equal_nan=True)


def test_an_exception_costs_one_volume_and_its_traceback_is_shown(lab_with, simulated):
    lab = lab_with("""
        def score(frame):
            print("this is no reply")
            return {31: "text", 32: float("nan")}.get(frame.volume, 1 / (frame.volume - 30))
        """).serve()
    predictions = lab.play(simulated.bold[4])
    assert having(predictions, "status", "script_error") == [30, 31, 32]
    assert np.isnan(column(predictions, "feedback")[30:33]).all()
    assert predictions[34]["signal"] == 0.25 and "ZeroDivisionError" in predictions[30]["detail"]
    detail = lab.messages("notice", status="script")[0]["detail"]
    assert 'lab.py", line 4, in score' in detail and "1 / (frame.volume - 30)" in detail
    assert lab.wait("summary")["outcome"] == "complete"


@pytest.mark.parametrize("fault", ["time.sleep(1000)", "os.abort()", "os._exit(0)"])
def test_a_hang_or_a_crash_costs_little_and_the_state_is_rebuilt(lab_with, connect, simulated,
                                                                 fault):
    lab = lab_with("    import os, time" + COUNTER.replace(
        "count += 1", f"if frame.volume == 12: {fault}\n        count += 1")).serve()
    send(lab, connect(lab.source), volume_messages(simulated.bold[4], "run")[:18])
    predictions = lab.messages("prediction")
    assert having(predictions, "status", "script_late") == [12]
    assert predictions[12]["latency_ms"]["total"] < 2000 and "feedback" not in predictions[12]
    signals = column(predictions, "signal")
    assert list(signals[~np.isnan(signals)]) == list(range(1, int(signals[-1]) + 1))
    assert "at volume 12 of run 1" in lab.wait("notice", status="script")["detail"]


def test_a_scikit_learn_model_goes_through_a_kill(lab_with, connect, decnef, tmp_path):
    script = (ROOT / "examples" / "lab.py").read_text()
    assert len([line for line in script.splitlines() if line]) <= 20
    keeping = "\nfit = end_run\ndef end_run(run):\n    fit(run)\n" \
        "    np.savez(f'run-{run.number}', voxels=run.voxels, events=run.events, at=run.volumes)"
    lab = lab_with(script + keeping, session_model="", session_events="", run_discard_volumes=5,
                   session_runs=planned(decnef, "ttf")).serve()
    for bold in decnef.bold[:2]:
        lab.play(bold)
    lab.wait("model", origin="trained")
    lab.wait_for_script()
    messages = volume_messages(decnef.bold[2], "third")
    stream(connect(lab.source), messages[:100])
    lab.wait("prediction", run=3, volume=99)
    lab.kill()
    lab.serve().wait_for_script()
    stream(connect(lab.source), messages[90:])
    assert lab.wait("summary", run=3)["outcome"] == "complete"
    lab.wait_for_script()
    *training, test = (np.load(tmp_path / "lab" / f"run-{k}.npz") for k in (1, 2, 3))
    voxels, events = (np.concatenate([run[key] for run in training])
                      for key in ("voxels", "events"))
    is_task = ~np.isin(events, ["rest", ""])
    own = make_pipeline(SelectKBest(k=500), LogisticRegression(C=0.01)).fit(voxels[is_task],
                                                                            events[is_task])
    expected = {volume: dict(zip(own.classes_, row))[event] for volume, event, row in zip(
        test["at"], test["events"], own.predict_proba(test["voxels"])) if event in own.classes_}
    signals = {each["volume"]: each["signal"] for each in lab.messages("prediction", run=3)
               if "signal" in each}
    assert signals == pytest.approx(expected, abs=1e-4)
    assert np.mean(np.array(list(signals.values())) > 0.5) > 0.8
    lab.stop()
    assert "All 627 volumes" in boldloop("verify", lab.folder).stdout


def test_recorded_values_stand_though_the_script_is_random(lab_with, connect, simulated, tmp_path):
    script = "import random\ndef score(frame): return random.random()"
    lab = lab_with(script, feedback_smoothing_s=4).serve()
    messages = volume_messages(simulated.bold[4], "run")
    send(lab, connect(lab.source), messages[:20])
    lab.stop()
    lab.serve()
    stream(connect(lab.source), messages[20:])
    lab.wait("summary")
    lab.stop()
    (tmp_path / "lab" / "lab.py").unlink()
    assert "All 78 volumes" in boldloop("verify", lab.folder).stdout
    boldloop("export", lab.folder, "-o", tmp_path / "bids")
    assert next((tmp_path / "bids").rglob("*.py")).read_text() == script
    rows = [row for path in sorted((tmp_path / "bids").rglob("*predictions*.tsv"))
            for row in read_tsv(path.read_text()) if row["signal"] != "n/a"]
    heard = [each["signal"] for each in lab.messages("prediction") if "signal" in each]
    assert np.allclose([float(row["python.score"]) for row in rows], heard, atol=1e-5)


def test_an_excluded_run_is_unlearnt(lab_with, simulated):
    lab = lab_with("""
        ended = []
        def end_run(run): ended.append(run.number)
        def score(frame): return sum(10 ** number for number in ended)
        """, session_runs=planned(simulated, "ffff")).serve()
    for bold in simulated.bold[:2]:
        lab.play(bold)
    lab.ctl("exclude", 1)
    lab.wait_for_script()
    assert np.nanmax(column(lab.play(simulated.bold[2]), "signal")) == 100


@pytest.mark.parametrize("script, keys, words", [
    ("def score(frame) return 1", {}, "SyntaxError"),
    ("import no_such_module", {}, "no_such_module"),
    ("def scores(frame): return 1", {}, "there is no function score"),
    ("def score(frame): return frame.voxel.mean()", {}, "has no attribute 'voxel'"),
    ("def score(frame): return frame.voxels", {}, "one finite number"),
    ("def score(frame): return frame.probabilities['fase']", {}, "KeyError: 'fase'"),
    ("def score(frame): return 1\ndef end_run(): pass", {}, "end_run must take one"),
    ("import os; os.abort()", {}, "as it was loaded"),
    (COUNTER, {"feedback_python": "lab.py"}, "names no function"),
    (COUNTER, {"feedback_python": "gone.py:score"}, "gone.py"),
    (COUNTER, {"feedback_interpreter": "no-such-python"}, "no-such-python"),
    (COUNTER, {"atlas_mask": ["Fusiform"]}, "voxels would change"),
    (COUNTER, {"feedback_kind": "evidence"}, "would not be used"),
    (COUNTER, {"trial_arm": "control", "trial_control_target": "car"}, "yoked")])
def test_a_fault_is_found_before_the_scan(lab_with, script, keys, words):
    assert words in lab_with(script, **keys).refusal()


def test_its_signal_is_yoked_and_reported_like_any_other(lab_with, simulated):
    script = "def score(frame): return frame.probabilities['face']"
    donor = lab_with(script, "donor", session_events=simulated.events[3]).serve()
    given = donor.play(simulated.bold[3])
    donor.stop()
    lab = lab_with(script, trial_arm="yoked", trial_donor=donor.folder).serve()
    predictions = lab.play(simulated.bold[4])
    lab.stop()
    both = sorted({*having(given, "status", "ok")} & {*having(predictions, "status", "ok")})
    assert np.allclose(column(predictions, "feedback")[both], column(given, "feedback")[both])
    report = boldloop("report", lab.folder, "--json").stdout
    own = np.nanmean([each.get("signal", np.nan) for each in predictions if each["label"]])
    assert json.loads(report)["runs"][0]["score"] == pytest.approx(own)
    assert "lab.py" in report


def test_another_language_can_serve_the_protocol(lab_with, simulated, tmp_path):
    (tmp_path / "host.js").write_text("""
        let pending = Buffer.alloc(0);
        process.stdin.on('data', data => {
          pending = Buffer.concat([pending, data]);
          for (let end; (end = pending.indexOf(10)) >= 0;) {
            const request = JSON.parse(pending.subarray(0, end));
            const next = end + 1 + 4 * (request.voxel_count ?? 0);
            if (pending.length < next) return;
            const isAsked = request.type === 'volume' && request.calls;
            console.log(JSON.stringify(isAsked ? {signal: pending.readFloatLE(next - 4)} : {}));
            pending = pending.subarray(next);
          }
        });""")
    ours, theirs = (column(lab.serve().play(simulated.bold[4]), "signal") for lab in (
        lab_with("def score(frame): return frame.voxels[-1]"),
        lab_with("// Not Python.", "other", feedback_host=["node", tmp_path / "host.js"])))
    assert np.array_equal(ours, theirs, equal_nan=True) and np.isfinite(ours).sum() > 60


def test_the_script_does_not_outlive_the_daemon(lab_with, tmp_path):
    lab = lab_with("import os\nos.symlink(f'/proc/{os.getpid()}/cwd', f'alive-{os.getpid()}')\n"
                   "def score(frame): return 1").serve()

    def living_count():
        return sum(path.exists() for path in (tmp_path / "lab").glob("alive-*"))
    assert living_count() == 1
    lab.kill()
    until(lambda: living_count() == 0)


def test_the_blind_hides_its_values(lab_with, simulated, tmp_path):
    script = "x = 0.4321987\ndef score(frame): return x if frame.volume != 30 else {}[x]"
    donor = lab_with(script, "donor").serve()
    donor.play(simulated.bold[3])
    donor.stop()
    boldloop("allocate", "--participants", "lab,other", "--arms", "real,yoked", "-o",
             tmp_path / "seal")
    lab = lab_with(script, trial_allocation=tmp_path / "seal", trial_donor=donor.folder).serve()
    prediction = lab.play(simulated.bold[4])[20]
    assert prediction["feedback"] == pytest.approx(0.4321987)
    assert not prediction["readouts"] and "signal" not in prediction
    assert "KeyError" in lab.ctl("result", 30)["detail"]
    seen = json.dumps([lab.ctl("result", 20), lab.ctl("result", 30), lab.messages("notice")])
    seen += boldloop("report", lab.folder, "--json").stdout
    boldloop("export", lab.folder, "-o", tmp_path / "bids")
    seen += "".join(path.read_text() for path in (tmp_path / "bids").rglob("*predictions*.tsv"))
    assert "0.43219" not in seen


def test_each_run_ends_once_and_nothing_is_imported_in_the_scan(lab_with, connect, simulated,
                                                                tmp_path):
    lab = lab_with("""
        def note(words): print(words, file=open("notes", "a"), flush=True)
        note("import")
        def end_run(run): run.is_replay or note(f"end {run.number} {len(run.frames) > 60}")
        def score(frame): return 1
        """, session_model="").serve()
    notes = tmp_path / "lab" / "notes"
    before = notes.read_text()
    assert not having(lab.play(simulated.bold[4]), "status", "script_late")
    lab.wait_for_script()
    assert notes.read_text() == before + "end 1 True\n"
    messages = volume_messages(simulated.bold[4], "second")
    stream(connect(lab.source), messages[:30])
    lab.kill()
    stream(connect(lab.serve().source), messages[30:])
    lab.wait("summary", run=2)
    lab.wait_for_script()
    assert notes.read_text().replace("import\n", "") == "end 1 True\nend 2 True\n"


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_run_keeps_its_script_and_a_changed_file_is_noticed(lab_with, connect, simulated,
                                                              tmp_path, end):
    lab = lab_with("weight = float(open('weight').read())\ndef score(frame): return weight")
    (tmp_path / "lab" / "weight").write_text("0.2")
    messages = volume_messages(simulated.bold[4], "run")
    stream(connect(lab.serve().source), messages[:30])
    getattr(lab, end)()
    (tmp_path / "lab" / "lab.py").write_text("def score(frame): return 0.9")
    stream(connect(lab.serve().source), messages[30:50])
    assert b"otherwise than it did" not in (lab.folder / "journal").read_bytes()
    lab.kill()
    (tmp_path / "lab" / "weight").write_text("0.3")
    stream(connect(lab.serve().source), messages[50:])
    lab.wait("summary", outcome="complete")
    assert b"otherwise than it did" in (lab.folder / "journal").read_bytes()
    signals = column(lab.messages("prediction"), "signal")
    assert set(signals[np.isfinite(signals)]) == {0.2, 0.3}
    lab.wait_for_script()
    assert lab.play(simulated.bold[3])[20]["signal"] == 0.9


def test_a_file_that_changes_between_runs_is_noticed(lab_with, simulated, tmp_path):
    lab = lab_with("weight = float(open('weight').read())\ndef score(frame): return weight")
    for weight in "0.2", "0.9":
        (tmp_path / "lab" / "weight").write_text(weight)
        lab.serve().play(simulated.bold[3 + (weight == "0.9")])
        lab.stop()
        assert (b"otherwise than" in (lab.folder / "journal").read_bytes()) == (weight == "0.9")


def test_the_voxels_line_up_with_numpys(lab_with, simulated, tmp_path):
    box = write_box(tmp_path / "box.nii", simulated.bold[4], np.s_[14:20, 10:15, 9:13])
    predictions = lab_with(f"""
        import nibabel, numpy
        mask = nibabel.load("{box}").get_fdata() > 0
        def score(frame):
            return frame.run.shape == mask.shape and numpy.array_equal(frame.run.coordinates,
                                                                       numpy.argwhere(mask))
        """, feedback_regions=box).serve().play(simulated.bold[4])
    assert predictions[20]["signal"] == 1


def test_a_wrong_scale_and_a_mostly_failed_run_are_told(lab_with, simulated):
    lab = lab_with("def score(frame): return 50 if frame.volume < 30 else 1 / 0").serve()
    lab.play(simulated.bold[4])
    assert "far outside feedback.range" in lab.messages("notice", status="script")[0]["detail"]
    assert lab.wait("summary")["outcome"] == "aborted"


def test_the_next_day_and_a_yoked_participant_cannot_lose_its_meaning(lab_with, start, simulated,
                                                                      tmp_path):
    first = lab_with(COUNTER, feedback_range=[0, 100]).serve()
    first.play(simulated.bold[4])
    first.stop()
    assert "of the kind python" in Lab(start, tmp_path, session_previous=first.folder).refusal()
    assert "gives none" in lab_with(COUNTER, "day2", session_previous=first.folder,
                                    session_participant="lab").refusal()
    assert "another feedback.range" in lab_with(COUNTER, "other", trial_arm="yoked",
                                                trial_donor=first.folder).refusal()
