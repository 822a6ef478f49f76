"""BIDS data sets, and versions of one run."""
import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from dicoms import write_all
from harness import Session, boldloop, refusal, save_like, settings, train


def test_training_takes_a_bids_data_set(simulated, model, tmp_path):
    for session in ("a", "b"):
        func = write_all(tmp_path / "sub-01" / f"ses-{session}" / "func", {})
        for k, run in enumerate((1, 2, 9, 10)):
            stem = f"sub-01_ses-{session}_task-see_run-{run}"
            shutil.copy(simulated.bold[k], func / f"{stem}_bold.nii.gz")
            shutil.copy(simulated.bold[4], func / f"{stem}_part-phase_bold.nii.gz")
            # The first run inherits its events from the top.
            shutil.copy(simulated.events[k],
                        func / f"{stem}_events.tsv" if k else tmp_path / "task-see_events.tsv")
    query = ["train", "--bids", tmp_path, "--participant", "01", "-o", tmp_path / "model", "--task"]
    assert "Its tasks are: see" in refusal(*query, "hear")
    assert "--session" in refusal(*query, "see")
    boldloop(*query, "see", "--session", "b")
    assert (tmp_path / "model").read_bytes() == model.read_bytes()
    (tmp_path / "task-see_bold.json").write_text('{"RepetitionTime": 3}')
    assert "task-see_bold.json" in refusal(*query, "see", "--session", "b")


def files_read(root, tmp_path, *options):
    log = boldloop("train", "--bids", root, "--participant", "01", "-o", tmp_path / "model",
                   *settings("labels.lag_s=0", "select.count=50"), *options).stderr
    return [line.split("objects_")[1] for line in log.splitlines() if "_bold" in line]


def test_one_version_of_each_run_is_taken(cases, tmp_path):
    twins = cases / "bids-twins"
    assert train("--bids", twins / "bids", "--participant", "01", "--mask", twins / "mask.nii.gz",
                 *settings("labels.lag_s=0"), "-o", tmp_path / "model"
                 )["accuracy"] == pytest.approx(0.562, abs=0.002)
    assert files_read(twins / "bids", tmp_path, "--filter", "rec-moco,run-01,run=3") == [
        "rec-moco_run-1_bold.nii.gz", "rec-moco_run-3_bold.nii.gz"]
    assert files_read(twins / "bids", tmp_path, "--filter", "rec-none,run-2,run-4") == [
        "run-2_bold.nii.gz", "run-4_bold.nii.gz"]


def test_versions_with_no_plain_one_are_asked_about(data, tmp_path):
    haxby, func = Session(data / "haxby2001"), write_all(tmp_path / "sub-01" / "func", {})
    for run in (1, 2):
        stem = f"sub-01_task-objects_run-{run}"
        shutil.copy(haxby.events[run], func / f"{stem}_events.tsv")
        for version in ("space-T1w_desc-preproc", "space-MNI_res-02_desc-preproc"):
            for echo in ("01", "02"):
                shutil.copy(haxby.bold[run], func / f"{stem}_echo-{echo}_{version}_bold.nii.gz")
    query = ["train", "--bids", tmp_path, "--participant", "01", "-o", tmp_path / "model",
             *settings("scanner.echo=2")]
    choice = refusal(*query).split("--filter ")[1].split()[0]
    assert files_read(tmp_path, tmp_path, *query[-2:], "--filter", choice) == [
        f"run-{run}_echo-02_space-MNI_res-02_desc-preproc_bold.nii.gz" for run in (1, 2)]
    for wrong in "space_T1w", "space-T1w_run-1":
        assert "joined by a hyphen" in refusal(*query, "--filter", wrong)
    assert "none of its runs has run-7" in refusal(*query, "--filter", "space-T1w,run-1,run-7")
    assert "scanner.echo = 3" in refusal(*query[:-1], "scanner.echo=3")
    twin = shutil.copy(haxby.events[3], func / "sub-01_task-objects_run-02_events.tsv")
    assert "names the same run" in refusal(*query, "--filter", "space-T1w")
    twin.unlink()
    shutil.copy(haxby.bold[1], func / "sub-01_task-objects_run-01_echo-2_space-T1w_desc-preproc"
                                      "_bold.nii.gz")
    assert "names the same run" in refusal(*query, "--filter", "space-T1w")


def test_indices_match_by_number(cases, tmp_path):
    assert files_read(cases / "bids-padding" / "bids", tmp_path) == [
        "run-1_bold.nii.gz", "run-2_bold.nii.gz"]


def noisier(voxels):
    steps = np.diff(voxels, axis=3).std(3, keepdims=True)
    return voxels + np.random.default_rng(0).normal(size=voxels.shape) * steps / np.sqrt(2)


VERSIONS = {
    "scaled": lambda voxels: voxels * 0.37,
    "trimmed": lambda voxels: voxels[..., 7:-3],
    "smoothed": lambda voxels: ndimage.gaussian_filter(voxels, (0.8, 0.8, 0.8, 0)),
    "moved": lambda voxels: ndimage.shift(voxels, (0.4, -0.5, 0, 0), order=1, mode="nearest"),
    "slice-timed": lambda voxels: (voxels + np.roll(voxels, 1, 3)) / 2,
    "noisier": noisier}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_near_copy_is_refused_under_any_name(decnef, tmp_path, version):
    short = [tmp_path / f"{k}.nii" for k in range(2)]
    for source, path in zip(decnef.bold, short):
        nib.save(nib.load(source).slicer[..., :70], path)
    copy = save_like(short[0], tmp_path / "third.nii",
                     lambda voxels: VERSIONS[version](voxels.astype("f4")).astype("f4"))
    message = refusal("train", "--bold", *short, copy, "--events", *decnef.events, "-o",
                      tmp_path / "model")
    assert "third.nii: holds the same volumes as" in message and "0.nii" in message
