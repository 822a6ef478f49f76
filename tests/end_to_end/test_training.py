import re

import nibabel as nib
import numpy as np
import pytest
from nibabel.processing import resample_from_to
from scipy import ndimage

from harness import accuracy, boldloop, decode, probabilities, read_tsv, save_like, settings
from peers import ROOT


def test_changing_a_later_volume_changes_no_earlier_output(simulated, model, tmp_path):
    def disturb(voxels):
        voxels[..., 40:] = np.roll(voxels[..., :39:-1], 1, axis=0)
        return voxels

    changed = save_like(simulated.bold[-1], tmp_path / "changed.nii", disturb)
    for events in (simulated.events[-1], None):
        before, after = decode(model, simulated.bold[-1], events), decode(model, changed, events)
        assert before[:40] == after[:40] and before[40] != after[40]


def test_a_damaged_volume_is_flagged_and_spoils_no_other(decnef, tmp_path):
    def dim_a_slice(voxels):
        voxels[:, :, 10, 52] //= 2
        return voxels

    decnef.train(tmp_path / "model", *settings("run.discard_volumes=5"))
    damaged = save_like(decnef.bold[-1], tmp_path / "damaged.nii", dim_a_slice)
    before, after = (decode(tmp_path / "model", bold, decnef.events[-1])
                     for bold in (decnef.bold[-1], damaged))
    assert [row["volume"] for row in after if row["status"] == "artifact"] == ["52"]
    assert after[52]["predicted"] != "n/a" and accuracy(after) >= accuracy(before) - 0.01


def test_a_model_at_chance_says_so(simulated, tmp_path):
    result = boldloop("train", "--bold", *simulated.bold[:4], "--events", simulated.events[0],
                      "-o", tmp_path / "model")
    assert "no better than chance" in result.stderr


def test_the_names_in_a_schedule_change_no_prediction(simulated, model, tmp_path):
    renamed = tmp_path / "renamed.tsv"
    renamed.write_text(re.sub("car|face|house", "cat", simulated.events[-1].read_text()))
    results = [probabilities(decode(model, simulated.bold[-1], events))
               for events in (simulated.events[-1], renamed)]
    assert np.array_equal(*results)


def test_the_printed_accuracy_is_that_of_models_trained_without_each_run(simulated, tmp_path):
    report = simulated.train(tmp_path / "all", runs=slice(3))
    rows = []
    for held_out, others in enumerate((slice(1, 3), slice(0, 3, 2), slice(0, 2))):
        simulated.train(tmp_path / "fold", runs=others)
        rows += decode(tmp_path / "fold", simulated.bold[held_out], simulated.events[held_out])
    # The first fold has another reference volume, which may turn a close call.
    assert report["accuracy"] == pytest.approx(accuracy(rows), abs=0.04)
    assert np.trace(report["confusion"]) / np.sum(report["confusion"]) == report["accuracy"]


def test_training_is_repeatable_and_inspect_agrees(simulated, model, tmp_path):
    result = boldloop("train", *simulated.inputs(slice(-1)), "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model.read_bytes()
    assert "100%" in result.stderr and "Cross-validated accuracy" in result.stdout
    assert result.stdout in boldloop("inspect", model).stdout
    assert [path.name for path in tmp_path.iterdir()] == ["again"]


def test_axes_may_be_stored_in_any_order(simulated, model, tmp_path):
    image = nib.load(simulated.bold[-1]).as_reoriented([[2, -1], [0, 1], [1, -1]])
    nib.save(image, tmp_path / "turned.nii")
    results = [probabilities(decode(model, bold, simulated.events[-1]))
               for bold in (simulated.bold[-1], tmp_path / "turned.nii")]
    assert np.allclose(*results, atol=2e-3)


def test_a_mask_on_another_grid_is_placed_by_world_coordinates(simulated, tmp_path):
    affine = np.array([[0, -1.7, 0, 60], [1.7, 0, 0, -90], [0, 0, 1.7, -40], [0, 0, 0, 1]])
    ball = np.linalg.norm(np.indices((50, 70, 40)).T - [22, 18, 15], axis=-1).T < 12
    mask = nib.Nifti1Image(ball.astype(np.uint8), affine)
    nib.save(mask, tmp_path / "ball.nii")
    report = simulated.train(tmp_path / "model", "--mask", tmp_path / "ball.nii")
    boldloop("inspect", tmp_path / "model", "--save-mask", tmp_path / "used.nii")
    used = nib.load(tmp_path / "used.nii")
    assert np.array_equal(used.get_fdata(), resample_from_to(mask, used, order=0).get_fdata())
    assert report["accuracy"] > 0.5


def test_the_automatic_mask_leaves_out_real_eyes(decnef, tmp_path):
    decnef.train(tmp_path / "model", *settings("run.discard_volumes=5"))
    boldloop("inspect", tmp_path / "model", "--save-mask", tmp_path / "mask.nii",
             "--save-reference", tmp_path / "reference.nii")
    mask, volume = (nib.load(tmp_path / name).get_fdata() for name in ("mask.nii", "reference.nii"))
    eyes = np.s_[:, 54:, 4:9]
    assert (volume[eyes] > 800).sum() > 100 and not mask[eyes].any()
    assert ndimage.label(mask)[1] == 1 and 1000 < mask.sum() * 3 * 3 * 3.5 / 1000 < 1500  # ml


def test_one_run_is_validated_by_blocks(decnef, tmp_path):
    report = decnef.train(tmp_path / "model", *settings("run.discard_volumes=5"), runs=slice(1))
    assert report["decoders"][0]["held_out"] == "blocks" and report["accuracy"] > 0.7


def test_rest_as_a_class_is_decoded_without_the_schedule(simulated, tmp_path):
    report = simulated.train(tmp_path / "model", "--classes", "rest,face")
    assert [decoder["baseline"] for decoder in report["decoders"]] == ["running"]
    scored, blind = (decode(tmp_path / "model", simulated.bold[-1], events)
                     for events in (simulated.events[-1], None))
    assert np.array_equal(probabilities(scored), probabilities(blind)) and accuracy(scored) > 0.7


@pytest.mark.parametrize("assignment", [
    "run.discard_volumes=2", "labels.lag_s=6", "preprocess.motion=false", "preprocess.fwhm_mm=8",
    "baseline.rest_s=4", "baseline.running_s=20", "select.scheme=none", "select.count=200",
    "features.pca_variance=0.5", "svm.c=1", "features.whiten=false",
    "svm.kernel=rbf svm.gamma=0.002",  # With the small gamma that the search takes, it is linear.
    "nuisance.drift=true", "nuisance.motion=false", "nuisance.global=false",
    "preprocess.despike=false", "artifact.displacement_mm=0.2"])
def test_every_setting_has_an_effect(simulated, model, tmp_path, assignment):
    simulated.train(tmp_path / "changed", *settings(*assignment.split()))
    events = None if "running" in assignment else simulated.events[-1]
    results = [probabilities(decode(path, simulated.bold[-1], events))[-50:]
               for path in (model, tmp_path / "changed")]
    assert abs(results[0] - results[1]).max() > 0.01


@pytest.mark.parametrize("config", ["defaults.toml", "rbf-pca.toml"])
def test_the_shipped_configurations_work(simulated, tmp_path, config):
    config = ROOT / "configs" / config
    simulated.train(tmp_path / "model", "--config", config)
    rows = decode(tmp_path / "model", simulated.bold[-1], simulated.events[-1], "--config", config)
    assert accuracy(rows) > 0.6


def test_the_listed_defaults_are_the_programs():
    assert (ROOT / "configs" / "defaults.toml").read_text() == boldloop("config").stdout


@pytest.mark.parametrize("name", ["format-1-linear", "format-1-rbf-pca", "format-2-linear",
                                  "format-2-rbf-pca", "format-3-glm", "format-3-trials",
                                  "format-4-pictures"])
def test_a_released_model_still_gives_its_results(name):
    folder = ROOT / "tests" / "released"
    own = folder / f"{name.split('-')[-1]}.tsv"
    schedules = [own] if own.exists() else [folder / "events.tsv", None]
    rows = [row for events in schedules
            for row in decode(folder / f"{name}.model", folder / "bold.nii.gz", events)]
    expected = read_tsv((folder / f"{name}.tsv").read_text())
    assert np.allclose(probabilities(rows), probabilities(expected), atol=0.005)


def test_an_older_model_takes_events_to_the_letter(tmp_path):
    folder = ROOT / "tests" / "released"
    (tmp_path / "events.tsv").write_text("onset\tduration\ttrial_type\n4\t1\tcat\n8\t1\tcat\n")
    labels = ["".join(row["label"][0] for row in decode(
        folder / f"format-{name}.model", folder / "bold.nii.gz", tmp_path / "events.tsv")[3:8])
        for name in ("3-glm", "4-pictures")]
    assert labels == ["ncncn", "ncccn"]
