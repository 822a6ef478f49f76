"""Volumes before steady state, and other faults at a run's start."""
import nibabel as nib
import numpy as np
import pytest

from harness import (accuracy, assert_same_results, boldloop, decode, probabilities, refusal,
                     save_like, settings)
from sessions import Lab, column, planned, write_box


def brighter(*gains):
    """Fluid recovers slowest, so the brightest voxels gain most."""
    def change(voxels):
        voxels = voxels.astype("f4")
        contrast = voxels[..., -1:] / np.percentile(voxels[..., -1], 90)
        voxels[..., :len(gains)] *= 1 + (np.array(gains) - 1) * (0.6 + 0.4 * contrast)
        return voxels
    return change


def dark_slice(voxels):
    voxels[:, :, voxels.shape[2] // 2, :2] //= 3
    return voxels


def band(gain, count, place=np.s_[:, :, 8:14]):
    def change(voxels):
        voxels[place][..., :count] = voxels[place][..., :count] * gain
        return voxels
    return change


def half_blank(voxels):
    voxels[:, :, 17:, 0] = 0
    return voxels


def blank(voxels):
    voxels[..., 0] = 0
    return voxels


# With the number of volumes that each spoils.
FAULTS = {"bright": (brighter(1.5), 1), "decaying": (brighter(1.6, 1.15, 1.04), 3),
          "level": (brighter(1.3, 1.3), 2), "dim": (brighter(0.7), 1),
          "dark slice": (dark_slice, 2), "dark band": (band(0.6, 1), 1),
          "lasting band": (band(0.7, 3), 3), "faint band": (band(0.9, 4), 4),
          "deep band": (band(0.4, 3), 3), "long band": (band(0.85, 7), 7),
          "sagittal band": (band(0.85, 3, np.s_[20:26]), 3),
          "half blank": (half_blank, 1), "blank": (blank, 1)}


@pytest.mark.parametrize("fault", FAULTS)
def test_they_count_as_if_they_had_been_discarded(simulated, model, tmp_path, fault):
    change, count = FAULTS[fault]
    discard = settings(f"run.discard_volumes={count}")
    runs = [save_like(simulated.bold[k], tmp_path / f"{k}.nii", change) for k in (0, 1, 4)]
    rows = []
    for options in [], discard:
        boldloop("train", "--bold", *runs[:2], "--events", *simulated.events[:2], *options, "-o",
                 tmp_path / "model")
        rows.append(decode(tmp_path / "model", runs[2], simulated.events[4])[count:])
    assert [row["status"] for row in rows[0]] == [row["status"] for row in rows[1]]
    assert np.allclose(*map(probabilities, rows), atol=0.02)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_session_takes_the_first_sound_one_for_its_reference(start, simulated, tmp_path, fault):
    change, count = FAULTS[fault]
    bold = save_like(simulated.bold[0], tmp_path / "run.nii", change)
    keys = dict(feedback_kind="region", session_events=simulated.events[0],
                feedback_regions=write_box(tmp_path / "box.nii", bold, np.s_[14:20, 10:15, 9:13]))
    lab = Lab(start, tmp_path / "found", **keys).serve()
    told = Lab(start, tmp_path / "told", run_discard_volumes=count, **keys).serve()
    found, expected = (column(each.play(bold)[count:], "signal") for each in (lab, told))
    assert np.array_equal(found, expected, equal_nan=True) and np.isfinite(found).mean() > 0.9
    assert lab.outcomes() == [(0, "complete")] and not lab.messages("notice")
    lab.stop()
    assert "All 78 volumes" in boldloop("verify", lab.folder).stdout


def test_volumes_that_a_banded_reference_could_not_align_still_verify(start, decnef, tmp_path):
    bold = save_like(decnef.bold[0], tmp_path / "run.nii", band(1.7, 3, np.s_[:, :, 12:18]))
    lab = Lab(start, tmp_path, session_runs=planned(decnef, "tt")).serve()
    assert lab.play(bold)[-1]["status"] == "training"
    lab.stop()
    assert "All " in boldloop("verify", lab.folder).stdout


def test_a_real_session_with_a_bright_first_volume(start, decnef, tmp_path):
    runs = [save_like(path, tmp_path / f"{k}.nii", brighter(1.5))
            for k, path in enumerate(decnef.bold)]
    lab = Lab(start, tmp_path, session_runs=planned(decnef, "ttf")).serve()
    predictions = [lab.play(run) for run in runs]
    assert not [each for run in predictions for each in run[1:] if each["status"] == "unaligned"]
    assert accuracy(predictions[2]) > 0.95
    boldloop("train", "--bold", *runs[:2], "--events", *decnef.events[:2], "-o", tmp_path / "model")
    for each in predictions[2]:
        each["status"] = each["status"].replace("stale", "ok")
    assert_same_results(predictions[2], decode(tmp_path / "model", runs[2], decnef.events[2]))


@pytest.mark.parametrize("gain", [0.4, 0.7, 0.85, 1.2])
def test_a_real_run_recovers_from_a_band(decnef, tmp_path, gain):
    boldloop("train", "--bold", decnef.bold[0], "--events", decnef.events[0], "-o",
             tmp_path / "model")
    run = save_like(decnef.bold[2], tmp_path / "run.nii", band(gain, 3, np.s_[:, :, 12:18]))
    found = decode(tmp_path / "model", run, decnef.events[2])[3:]
    told = decode(tmp_path / "model", decnef.bold[2], decnef.events[2],
                  *settings("run.discard_volumes=3"))[3:]
    assert [row["status"] for row in found] == [row["status"] for row in told]
    assert np.allclose(probabilities(found), probabilities(told), atol=0.02)


def test_a_movement_or_a_later_band_begins_nothing_anew(simulated, model, tmp_path):
    def move(voxels):
        voxels[..., 12:] = np.roll(voxels[..., 12:], 1, 2)
        return voxels

    def flash(voxels):
        band(1.2, 2)(voxels[..., 12:])
        return voxels

    for change in move, flash:
        run = save_like(simulated.bold[4], tmp_path / "run.nii", change)
        statuses = [row["status"] for row in decode(model, run, simulated.events[4])]
        assert statuses[12] == "artifact" and "warmup" not in statuses[1:]


def test_preprocess_keeps_them_but_aligns_to_a_sound_one(simulated, tmp_path):
    bold = save_like(simulated.bold[0], tmp_path / "run.nii", brighter(1.5))
    for name, options in ("found", []), ("told", settings("run.discard_volumes=1")):
        boldloop("preprocess", "--bold", bold, "-o", tmp_path / f"{name}.nii", *options)
    found, told = (nib.load(tmp_path / f"{name}.nii").get_fdata() for name in ("found", "told"))
    assert np.abs(found[..., 1:] - told).max() < 0.005 * told.max()


def test_a_class_that_motion_has_flagged_is_named_as_such(simulated, tmp_path):
    def shake(voxels, events):
        onset = int(next(line for line in events.open() if "face" in line).split()[0])
        for k in range(onset // 2 + 2, onset // 2 + 14):
            voxels[..., k] = np.roll(voxels[..., k], 1 if k % 2 else -1, 0)
        return voxels

    runs = [save_like(bold, tmp_path / f"{k}.nii", lambda voxels: shake(voxels, events))
            for k, (bold, events) in enumerate(zip(simulated.bold[:2], simulated.events))]
    message = refusal("train", "--bold", *runs, "--events", *simulated.events[:2], "-o",
                      tmp_path / "model")
    assert '"face"' in message and "head motion" in message and "spelling" not in message
