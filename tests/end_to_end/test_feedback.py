"""Each kind of feedback against NumPy, shaping, the trial's arms, and several days."""
import json
import re

import nibabel as nib
import numpy as np
import pytest
from scipy.special import logit

from harness import boldloop, decode, read_tsv, refusal
from sessions import Lab, column, write_box

BOXES = np.s_[14:20, 10:15, 9:13], np.s_[28:34, 10:15, 9:13]


@pytest.fixture
def play(start, simulated, model, tmp_path):
    """The predictions for one run, in a session of its own."""
    def play_run(name="lab", run=4, **keys):
        lab = Lab(start, tmp_path / name, **{"session_model": model, "session_participant": name,
                                             "session_events": simulated.events[run], **keys})
        predictions = lab.serve().play(simulated.bold[run])
        lab.stop()
        return predictions, lab
    return play_run


@pytest.fixture
def regions(simulated, tmp_path):
    return [write_box(tmp_path / f"box-{k}.nii", simulated.bold[4], box)
            for k, box in enumerate(BOXES)]


def is_ok(predictions):
    return np.array([each["status"] == "ok" for each in predictions])


@pytest.mark.parametrize("kind", ["probability", "evidence", "distance"])
def test_the_classifiers_kinds(play, simulated, model, kind):
    predictions = play(feedback_kind=kind, feedback_target="face")[0]
    ok = is_ok(predictions)
    rows = np.array(decode(model, simulated.bold[4], simulated.events[4]))[ok]
    p = np.array([float(row["p_face"]) for row in rows])
    signal, feedback = (column(predictions, field) for field in ("signal", "feedback"))
    assert np.isnan(feedback[~ok]).all() and 1 < (~ok).sum() < 10
    assert np.allclose(feedback[ok], signal[ok] if kind == "probability"
                       else (signal[ok] / 8 + 0.5).clip(0, 1))
    if kind == "distance":
        # A class's odds are at most those against its nearest rival.
        assert np.mean((signal[ok] > 0) == [row["predicted"] == "face" for row in rows]) > 0.95
        assert np.corrcoef(signal[ok], logit(p.clip(1e-8)))[0, 1] > 0.98
    else:
        report = json.loads(boldloop("inspect", model, "--json").stdout)["decoders"][0]
        expected = p if kind == "probability" else logit(p) - logit(
            report["rest_probabilities"]["face"])
        assert np.allclose(signal[ok][p > 1e-3], expected[p > 1e-3], atol=1e-3)


@pytest.mark.parametrize("kind", ["region", "difference", "correlation"])
def test_the_regions_kinds_need_no_classifier(play, simulated, regions, tmp_path, kind):
    predictions = play(session_model="", feedback_kind=kind,
                       feedback_regions=regions[:1] if kind == "region" else regions,
                       feedback_window_s=20)[0]
    images = []
    for options in ([], ["--clean", "--events", simulated.events[4]]):
        boldloop("preprocess", "--bold", simulated.bold[4], "-o", tmp_path / "out.nii", *options,
                 "--set", "preprocess.despike=false")
        images.append(nib.load(tmp_path / "out.nii").get_fdata())
    ok = is_ok(predictions)
    first, second = (np.average(images[1][box][..., ok].reshape(-1, ok.sum()), 0,
                                images[0][box][..., 0].ravel()) for box in BOXES)
    expected = {"region": first, "difference": first - second, "correlation": [np.nan] * 9 + [
        np.corrcoef(first[k - 10:k], second[k - 10:k])[0, 1] for k in range(10, len(first) + 1)]}
    assert np.allclose(column(predictions, "signal")[ok], expected[kind], atol=0.02, equal_nan=True)
    assert np.allclose([p["regions"][-1] for p in predictions],
                       images[0][BOXES[kind != "region"]].mean((0, 1, 2)))
    assert predictions[-1]["feedback_lag_s"] == (9 if kind == "correlation" else 0)


def test_smoothing_trails_by_the_lag_that_it_states(play):
    predictions = play(feedback_target="cat", feedback_smoothing_s=4, feedback_range=[1, 0])[0]
    signal, feedback = (column(predictions, field)[is_ok(predictions)]
                        for field in ("signal", "feedback"))
    kernel = (1 - np.exp(-0.5)) * np.exp(-0.5 * np.arange(100))
    smoothed = np.convolve(np.r_[[signal[0]] * 99, signal], kernel, "valid")
    assert np.allclose(feedback, 1 - smoothed)
    assert predictions[-1]["feedback_lag_s"] == pytest.approx(kernel @ (2 * np.arange(100)))


def test_one_score_for_each_block_and_a_threshold_that_follows(play):
    predictions = play(feedback_timing="intermittent", feedback_target="face",
                       feedback_reward_share=0.75, feedback_shaping_step=0.2)[0]
    scores, threshold = [each for each in predictions if "feedback" in each], 0.5
    assert len(scores) == 4 and {score["reward"] for score in scores} == {True, False}
    for block, score in enumerate(scores):
        inside = predictions[8 + 18 * block:20 + 18 * block]
        assert score == next(p for p in predictions[inside[-1]["volume"]:] if p["status"] == "ok")
        assert score["feedback"] == pytest.approx(np.nanmean(column(inside, "signal")))
        assert score["threshold"] == pytest.approx(threshold)
        threshold += 0.2 * (score["reward"] - 0.75)


def test_the_open_arms(play, regions):
    donor, lab = play("donor", run=3, feedback_target="face")
    real = play("real", feedback_target="face")[0]
    yoked = play("yoked", feedback_target="face", trial_arm="yoked", trial_donor=lab.folder)[0]
    control = play("control", feedback_target="face", trial_arm="control",
                   trial_control_target="car")[0]
    for arm in (yoked, control):
        assert np.array_equal(column(arm, "signal"), column(real, "signal"), equal_nan=True)
        assert np.array_equal(~np.isnan(column(arm, "feedback")), is_ok(real))
    both = is_ok(donor) & is_ok(real)
    assert np.array_equal(column(yoked, "feedback")[both], column(donor, "feedback")[both])
    assert np.diff(column(yoked, "feedback")[is_ok(real)]).all()  # No value comes twice.
    assert all(p["feedback"] == p["probabilities"]["car"] for p in control if "feedback" in p)

    keys = {"session_model": "", "feedback_kind": "region"}
    control = play("other", **keys, feedback_regions=regions[0], trial_arm="control",
                   trial_control_regions=regions[1])[0]
    direct = play("direct", **keys, feedback_regions=regions[1])[0]
    assert np.allclose(column(control, "feedback"), column(direct, "feedback"), atol=1e-4,
                       equal_nan=True)


def test_a_blinded_session_looks_the_same_in_every_arm(play, tmp_path):
    names, sealed = ["p1", "p2", "p3", "p4"], tmp_path / "trial.sealed"
    boldloop("allocate", "--participants", ",".join(names), "-o", sealed)
    assert "already exists" in refusal("allocate", "--participants", "x,y", "-o", sealed)
    donor = play("donor", run=3)[1].folder
    seen, arms = set(), {}
    for name in names:
        predictions, lab = play(name, trial_allocation=sealed, trial_donor=donor)
        log = "".join(iter(lab.daemon.line, ""))
        report = boldloop("report", lab.folder, "--json").stdout
        boldloop("export", lab.folder, "-o", lab.folder.parent / "bids")
        table = next((lab.folder.parent / "bids").rglob("*predictions*")).read_text()
        assert {row[key] for row in read_tsv(table) for key in ("signal", "feedback")} == {"n/a"}
        assert not re.search('"(score|feedback|mean_feedback)":', report)
        assert '"arm":"blinded"' in report
        messages = [{key: value for key, value in each.items() if key not in (
            "feedback", "reward", "latency_ms", "run_id")} for each in lab.heard]
        seen.add((re.sub(r"replay-\w+|[\d.]+", "", log), json.dumps(messages, sort_keys=True)))
        assert not any(p["probabilities"] or "signal" in p for p in predictions)
        arm = boldloop("unblind", lab.folder).stdout.split()[1]
        arms.setdefault(arm, set()).add(str(column(predictions, "feedback")))
        assert '"score"' in boldloop("report", lab.folder, "--json").stdout
    assert len(seen) == 1 and {arm: len(shown) for arm, shown in arms.items()} == {
        "real": 1, "yoked": 1} and arms["real"] != arms["yoked"]

    lab.configure(session_folder="again", session_participant="p5")
    assert "does not list" in lab.refusal()
    lab.configure(session_participant="p1")
    assert lab.serve().ctl("status")["arm"] == "blinded" != lab.ctl("unblind")["arm"]
    lab.stop()
    sealed.write_bytes(sealed.read_bytes().replace(b"p2", b"p5"))
    assert "has been changed" in lab.refusal()


def test_the_next_day_carries_on(play, simulated, regions):
    shaping = {"feedback_kind": "difference", "feedback_reward_share": 0.7}
    donors = [play(f"donor{run}", run=run, feedback_regions=regions, **shaping) for run in (0, 1)]
    first, day_1 = play("p1", run=3, feedback_regions=regions, trial_arm="yoked", **shaping,
                        trial_donor=[lab.folder for _, lab in donors])
    second, day_2 = play("day2", session_participant="p1", session_model="", **shaping,
                         session_previous=day_1.folder)
    assert second[1]["threshold"] == first[-1]["threshold"] != 0.5
    both = is_ok(second) & is_ok(donors[1][0])
    assert np.array_equal(column(second, "feedback")[both], column(donors[1][0], "feedback")[both])
    assert all(p["predicted"] and len(p["regions"]) == 2 for p in second[1:])

    report = json.loads(boldloop("report", day_2.folder, day_1.folder, "--json").stdout)
    scores = [np.nanmean(column([p for p in day if p["label"]], "signal"))
              for day in (first, second)]
    assert [(run["day"], pytest.approx(run["score"])) for run in report["runs"]] == [
        (1, scores[0]), (2, scores[1])]
    assert report["arm"] == "yoked"
    assert report["score_per_run"] == pytest.approx(scores[1] - scores[0])
    assert "one participant's" in refusal("report", day_1.folder, donors[0][1].folder, "--json")
    day_2.configure(session_participant="p2", session_folder="new")
    assert "this participant's own" in day_2.refusal()
