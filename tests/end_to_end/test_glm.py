"""Voxel selection against nilearn, trials against 3dDeconvolve, and models of trials live."""
import re
import shutil
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy import stats

from harness import (Room, Session, accuracy, assert_same_results, boldloop, decode, read_tsv,
                     refusal, save_like, settings)
from peers import ROOT
from sessions import write_box

NILEARN = ROOT / "build" / "nilearn" / "bin" / "python"
PLAIN = settings("preprocess.motion=false", "preprocess.fwhm_mm=0", "preprocess.despike=false",
                 "nuisance.global=false", "artifact.dvars_ratio=0", "artifact.slice_drop=0",
                 "glm.high_pass_s=72", "features.whiten=false", "svm.c=0.001")


def image(path):
    return nib.as_closest_canonical(nib.load(path)).get_fdata()


@pytest.mark.parametrize("scheme, noise, against",
                         [("WN", "ar1", "rest"), ("wn*", "ols", "others")])
def test_t_maps_and_selections_are_nilearns(decnef, tmp_path, scheme, noise, against):
    if not NILEARN.exists():
        pytest.skip("nilearn is not installed; run tools/run nilearn")
    mask = write_box(tmp_path / "mask.nii", decnef.bold[0], np.s_[16:48, 6:24, 8:20])
    # nilearn takes all runs to be on one grid.
    runs = [save_like(decnef.bold[0], tmp_path / f"run-{k}.nii",
                      lambda _: np.asarray(nib.load(decnef.bold[k]).dataobj)) for k in (0, 1)]
    boldloop("train", "--bold", *runs, "--events", *decnef.events[:2], "--mask", mask, *PLAIN,
             *settings(f"select.scheme={scheme}", f"glm.noise={noise}"), "-o", tmp_path / "model",
             "--save-maps", tmp_path)
    subprocess.run([NILEARN, Path(__file__).with_name("nilearn_t_maps.py"), tmp_path / "t.npy",
                    mask, noise, against, runs[0], decnef.events[0], runs[1], decnef.events[1]],
                   check=True, capture_output=True)
    inside = image(mask) > 0
    theirs = np.load(tmp_path / "t.npy")[:, inside]
    ours = np.array([image(path)[inside] for path in sorted(tmp_path.glob("rest_t_*"))])
    # nilearn samples its response on a grid, and this one is exact.
    assert theirs.max() > 10 and np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.9995
    assert np.quantile(abs(ours - theirs) / np.maximum(abs(theirs), 3), 0.99) < 0.04
    expected = theirs.max(0) > stats.t.isf(0.001, 2 * (209 - 15))
    assert np.mean((image(tmp_path / "rest_selected.nii.gz")[inside] > 0) == expected) > 0.99


def test_the_six_schemes_nest_and_keep_to_their_regions(simulated, tmp_path):
    roi = write_box(tmp_path / "roi.nii", simulated.bold[0], np.s_[:24])
    chosen = {}
    for scheme in "wn", "wf", "wn*", "rn", "rf", "rn*":
        simulated.train(tmp_path / "model", "--roi", roi, "--save-maps", tmp_path, runs=slice(2),
                        *settings(f"select.scheme={scheme}", "features.whiten=false"))
        chosen[scheme] = image(tmp_path / "rest_selected.nii.gz") > 0
    for scheme in "n", "n*":
        assert np.array_equal(chosen["r" + scheme], chosen["w" + scheme] & (image(roi) > 0))
    for part in "wr":
        strict, loose = chosen[part + "f"], chosen[part + "n"]
        assert 10 < strict.sum() < loose.sum() and not (strict & ~loose).any()
    assert "--roi" in refusal("train", *simulated.inputs(slice(2)), "-o", tmp_path / "model",
                              "--set", "select.scheme=rf")


def test_pure_noise_passes_no_family_wise_threshold_and_says_so(tmp_path):
    boldloop("simulate", "-o", tmp_path, "--runs", 2, "--size", "32x32x20", "--signal", 0)
    log = boldloop("train", *Session(tmp_path).inputs(slice(2)), "--set", "select.scheme=wf", "-o",
                   tmp_path / "model").stderr
    assert int(re.search(r"warning: (\d+) voxels pass t > .*, and 10 are used", log)[1]) < 10


def test_single_trial_t_values_are_3dDeconvolves(decnef, tmp_path):
    if not shutil.which("3dDeconvolve"):
        pytest.skip("AFNI is not installed; run tools/run afni")
    mask = write_box(tmp_path / "mask.nii", decnef.bold[0], np.s_[20:44, 8:20, 10:16])
    boldloop("preprocess", "--bold", decnef.bold[0], "--set", "preprocess.fwhm_mm=0", "-o",
             tmp_path / "aligned.nii", "--motion", tmp_path / "motion.tsv")
    np.savetxt(tmp_path / "motion.1D",
               np.loadtxt(tmp_path / "motion.tsv", skiprows=1, usecols=range(6)))
    events = read_tsv(decnef.events[0].read_text())
    (tmp_path / "events.tsv").write_text("onset\tduration\ttrial_type\n" + "".join(
        f"{float(row['onset']) + 4}\t1\t{row['trial_type']}\n" for row in events))
    (tmp_path / "times.1D").write_text(" ".join(str(float(row["onset"]) + 4) for row in events))
    subprocess.run("3dDeconvolve -input aligned.nii -mask mask.nii -polort 3 -ortvec motion.1D m "
                   "-num_stimts 1 -stim_times_IM 1 times.1D GAM(8.6,.547,1) -tout -nofull_first "
                   "-bucket afni.nii".split(), cwd=tmp_path, check=True, capture_output=True)
    rows = read_tsv(boldloop(
        "samples", "--bold", decnef.bold[0], "--events", tmp_path / "events.tsv", "--mask", mask,
        "--config", ROOT / "configs" / "misaki-2013.toml", "-o", tmp_path / "ours.nii",
        *settings("preprocess.slice_timing=false", "preprocess.despike=false")).stdout)
    assert [row["label"] for row in rows] == [row["trial_type"] for row in events]
    inside = nib.load(mask).get_fdata() > 0
    theirs = nib.load(tmp_path / "afni.nii").get_fdata()[inside].reshape(inside.sum(), -1)[:, 1::2]
    ours = nib.load(tmp_path / "ours.nii").get_fdata()[inside]
    assert abs(theirs).max() > 3 and abs(ours - theirs).max() < 0.05


def test_a_model_of_trials_answers_once_after_each_live(decnef, start, tmp_path):
    model = tmp_path / "model"
    decnef.train(model, *settings("run.discard_volumes=5", "features.samples=trials"))
    room = Room(start, model, decnef.bold[2], decnef.events[2])
    room.serve()
    room.replay()
    predictions, _, summary = room.listener.run()
    assert_same_results(predictions, room.offline())
    answers = [each for each in predictions if each["predicted"]]
    events = read_tsv(decnef.events[2].read_text())
    assert [each["label"] for each in answers] == [row["trial_type"] for row in events]
    for answer, row in zip(answers, events):
        assert 5 <= answer["time_s"] - float(row["onset"]) - float(row["duration"]) < 7
    assert [each for each in predictions if "feedback" in each] == [
        each for each in answers if each["status"] == "ok"]
    assert summary["accuracy"] == pytest.approx(accuracy(answers)) and accuracy(answers) > 0.85
    assert "--events" in refusal("decode", "--model", model, "--bold", decnef.bold[2])

    # What comes later changes no answer.
    cut = save_like(decnef.bold[2], tmp_path / "cut.nii", lambda voxels: voxels[..., :100])
    assert_same_results(predictions[:100], decode(model, cut, decnef.events[2]))
