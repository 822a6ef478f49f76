"""The causal cleaning stages, each against an offline computation."""
import json

import nibabel as nib
import numpy as np
import pytest
from scipy.interpolate import interp1d
from sklearn.linear_model import Ridge

from harness import (accuracy, boldloop, decode, probabilities, read_tsv, refusal, save_like,
                     settings)

NO_CLEANING = ("preprocess.despike=false", "nuisance.motion=false", "nuisance.global=false",
               "artifact.displacement_mm=0", "artifact.dvars_ratio=0")
INTERLEAVED_S = [(k // 2 + 14 * (k % 2)) / 14 for k in range(28)]


def preprocessed(bold, folder, *options):
    boldloop("preprocess", "--bold", bold, "-o", folder / "out.nii", *options)
    return nib.load(folder / "out.nii").get_fdata()


def is_rest(model, session):
    return np.array([row["label"] == "n/a"
                     for row in decode(model, session.bold[0], session.events[0])])


def baseline(series, rest):
    """For each volume, the weighted mean of the rest before it."""
    means, mean, count = [], series[0], 0
    for values, teaches in zip(series, rest):
        means.append(mean)
        if teaches:
            count += 1
            mean = mean + max(1 / count, 1 - np.exp(-2 / 25)) * (values - mean)
    return np.array(means)


def test_slice_timing_matches_scipy(simulated, tmp_path):
    result = preprocessed(simulated.bold[0], tmp_path, *settings(
        "preprocess.slice_timing=true", f"run.slice_times_s={INTERLEAVED_S}",
        "preprocess.motion=false", "preprocess.fwhm_mm=0"))
    source = nib.load(simulated.bold[0]).get_fdata()
    starts_s = 2 * np.arange(source.shape[3])
    for z, time_s in enumerate(INTERLEAVED_S):
        expected = interp1d(starts_s + time_s, source[:, :, z])(starts_s[1:])
        assert np.allclose(result[:, :, z, 1:], expected, atol=1e-3)
    assert np.array_equal(result[..., 0], source[..., 0])


def test_a_model_knows_its_slices_times_however_they_are_stored(simulated, tmp_path):
    model, on = tmp_path / "model", settings("preprocess.slice_timing=true")
    assert "run.slice_times_s" in refusal("train", *simulated.inputs(slice(2)), "-o", model, *on)
    simulated.train(model, *on, *settings(f"run.slice_times_s={INTERLEAVED_S}"))
    image = nib.load(simulated.bold[-1])
    nib.save(image.as_reoriented([[2, 1], [0, 1], [1, -1]]), tmp_path / "turned.nii")
    assert np.allclose(*(probabilities(decode(model, bold, simulated.events[-1]))
                         for bold in (simulated.bold[-1], tmp_path / "turned.nii")), atol=5e-3)
    nib.save(image.slicer[:, :, :-1], tmp_path / "fewer.nii")
    assert "27 slices" in refusal("decode", "--model", model, "--bold", tmp_path / "fewer.nii")


@pytest.mark.parametrize("nuisance", ["drift", "motion", "tissue"])
def test_regression_matches_a_ridge_fit_of_earlier_rest(simulated, model, tmp_path, nuisance):
    bold, rest, box = simulated.bold[0], is_rest(model, simulated), np.s_[20:28, 18:26, 12:18]
    values = preprocessed(bold, tmp_path, "--motion", tmp_path / "m.tsv")[box].reshape(-1, 78).T
    change = values / baseline(values, rest) - 1
    if nuisance == "tissue":
        mask = np.zeros((48, 48, 28), np.uint8)
        mask[14:20, 14:20, 14:20] = 1
        nib.save(nib.Nifti1Image(mask, nib.load(bold).affine), tmp_path / "white.nii")
        signals = preprocessed(bold, tmp_path, *settings("preprocess.fwhm_mm=0"))[mask > 0].mean(0)
        design = (signals / baseline(signals, rest) - 1)[:, None] / 0.003
        options = ["--tissue", tmp_path / "white.nii"]
    else:
        motion = np.genfromtxt(tmp_path / "m.tsv", skip_header=1)[:, :6] * np.repeat([1, 50], 3)
        signals = motion / 0.1 if nuisance == "motion" else 2 * np.arange(78)[:, None] / 60
        design, options = signals - baseline(signals, rest), settings(f"nuisance.{nuisance}=true")
    others = [each for each in NO_CLEANING if nuisance not in each]
    result = preprocessed(bold, tmp_path, "--clean", "--events", simulated.events[0],
                          *settings(*others), *options)[box].reshape(-1, 78).T / 100
    fitted = np.zeros_like(change)
    for k in range(2, 78):
        earlier = np.flatnonzero(rest[1:k]) + 1
        ridge = Ridge(40, fit_intercept=False).fit(design[earlier], change[earlier])
        fitted[k] = ridge.predict(design[[k]])
    # A tissue's mean is read with a slight blur, which the reference lacks.
    share = 0.25 if nuisance == "tissue" else 0.002
    assert np.std(result - (change - fitted)) < share * np.std(fitted)


def test_despiking_follows_3ddespikes_curve(simulated, tmp_path):
    def spike(voxels):
        voxels[20:24, 20:24, 14, 40] += np.arange(0, 160, 10, dtype="i2").reshape(4, 4)
        return voxels

    bold = save_like(simulated.bold[0], tmp_path / "spiked.nii", spike)
    raw, clean = (preprocessed(bold, tmp_path, "--clean", *settings(
        *NO_CLEANING[1:], "preprocess.fwhm_mm=0", f"preprocess.despike={on}"))[20:24, 20:24, 14]
        for on in ("false", "true"))
    deviation = abs(np.diff(raw[..., :40])).mean(-1) * np.sqrt(np.pi) / 2
    fit = raw[..., 40].clip(np.minimum(raw[..., 39], 0), np.maximum(raw[..., 39], 0))
    size = (raw[..., 40] - fit) / deviation
    expected = fit + deviation * np.where(size > 2.5, 2.5 + 1.5 * np.tanh((size - 2.5) / 1.5), size)
    assert np.allclose(clean[..., 40], expected, atol=0.1) and size.max() > 8


def test_all_stages_are_calm_in_a_runs_first_volumes(decnef, tmp_path):
    bold = tmp_path / "start.nii"
    nib.save(nib.load(decnef.bold[0]).slicer[..., 5:35], bold)
    plain, clean = (preprocessed(bold, tmp_path, "--clean", "--events", decnef.events[0],
                                 *settings(*options))[22:42, 15:45, 14:26, 1:].std((0, 1, 2))
                    for options in (NO_CLEANING, ["nuisance.drift=true"]))
    assert (clean < 1.15 * plain).all()


def test_a_step_in_the_scanners_gain_costs_nothing(decnef, decnef_model, tmp_path):
    stepped = save_like(decnef.bold[2], tmp_path / "step.nii",
                        lambda voxels: voxels * np.where(np.arange(209) < 100, 1, 1.1).astype("f4"))
    before, after = (accuracy(decode(decnef_model, bold, decnef.events[2]))
                     for bold in (decnef.bold[2], stepped))
    assert after >= before - 0.02


@pytest.mark.parametrize("region, share, volumes", [
    (np.s_[:, :, 10], 0, [59, 60]), (np.s_[:, :, 10], 0.7, [59, 60]), (np.s_[:, :, 10], 0, [5]),
    (np.s_[:, :, 11:13], 0.3, range(58, 70)), (np.s_[:32], 0.85, [59, 60, 61]),
    (np.s_[:], 1.05, [70])])
def test_damage_that_lasts_or_comes_first_is_flagged(decnef, decnef_model, tmp_path, region, share,
                                                     volumes):
    def damage(voxels):
        voxels[region][..., volumes] = share * voxels[region][..., volumes]
        return voxels

    rows = decode(decnef_model, save_like(decnef.bold[2], tmp_path / "damaged.nii", damage),
                  decnef.events[2])
    assert [k for k, row in enumerate(rows[5:], 5)
            if row["status"] != "ok" and (k > 6 or k in volumes)] == list(volumes)
    assert accuracy([row for row in rows if row["status"] == "ok"]) > 0.95


def test_when_only_the_head_follows_the_task(tmp_path):
    boldloop("simulate", "-o", tmp_path, "--runs", 7, "--size", "48x48x28", "--signal", 0,
             "--task-motion-mm", 1.5)
    bold, events = (sorted(tmp_path.glob(pattern)) for pattern in ("*.nii.gz", "*.tsv"))
    result = boldloop("train", "--bold", *bold[:6], "--events", *events[:6], "--json",
                      "-o", tmp_path / "model")
    report = json.loads(result.stdout)["decoders"][0]
    assert "head motion alone predicts" in result.stderr and "global" not in result.stderr
    assert report["motion_accuracy"] > 0.7 and report["accuracy"] < 0.4
    rows = decode(tmp_path / "model", bold[6], events[6])
    edges_s = [float(block["onset"]) + shift for block in read_tsv(events[6].read_text())
               for shift in (0, 24)]
    assert {rows[int(time_s / 2)]["status"] for time_s in edges_s} == {"artifact"}
    assert np.mean([row["status"] == "ok" for row in rows]) > 0.8


def test_training_warns_of_a_global_signal_that_follows_the_task(simulated, model, tmp_path):
    bold = []
    for source, events in zip(simulated.bold, simulated.events):
        gain = [1 + 0.01 * (row["label"] == "face") for row in decode(model, source, events)]
        bold.append(save_like(source, tmp_path / source.name, lambda v: v * np.float32(gain)))
    result = boldloop("train", "--bold", *bold, "--events", *simulated.events, "--classes",
                      "face,house", "-o", tmp_path / "model")
    assert "global signal alone predicts" in result.stderr
