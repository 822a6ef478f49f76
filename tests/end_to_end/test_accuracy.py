"""The default settings on real runs, and whether train's figures can be believed."""
import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import accuracy as benchmark
import another_day
import honesty
from harness import (Room, Session, accuracy, assert_same_results, boldloop, decode, read_tsv,
                     refusal, settings)


@pytest.mark.parametrize("row, target", enumerate([0.80, 0.62, 0.72, 0.94]))
def test_the_defaults_reach_their_targets(data, tmp_path, row, target):
    rows = benchmark.our_rows(benchmark.tasks(data)[row], tmp_path)
    assert benchmark.accuracy(rows) >= target and benchmark.calibration_error(rows) < 0.06


def test_the_printed_accuracy_is_that_of_fresh_runs():
    printed, fresh = honesty.figures(5, "--signal 0.6").mean(0)[:2]
    assert 0.4 < fresh < 0.9 and printed == pytest.approx(fresh, abs=0.07)


def test_a_model_works_on_another_day(decnef, decnef_model, tmp_path, start):
    another_day.write_run(tmp_path / "later.nii", decnef.bold[2], seed=1)
    room = Room(start, decnef_model, tmp_path / "later.nii", decnef.events[2])
    room.serve()
    room.replay(speed=200)
    predictions = room.listener.run()[0]
    assert_same_results(predictions, room.offline())
    assert accuracy(predictions) >= accuracy(
        decode(decnef_model, decnef.bold[2], decnef.events[2])) - 0.02
    assert {prediction["baseline"] for prediction in predictions} == {"rest"}


def test_what_a_model_cannot_place_is_refused(data, decnef, decnef_model, simulated, tmp_path):
    def cause(bold, model=decnef_model):
        return refusal("decode", "--model", model, "--bold", bold, *settings("run.tr_s=2"))

    assert "unaligned" in cause(data / "mosaic-motion" / "dicom")  # Another person.
    nib.save(nib.load(decnef.bold[2]).slicer[:, :, 20:, :20], tmp_path / "high.nii")
    assert "Place the slices" in cause(tmp_path / "high.nii")
    nib.save(nib.load(decnef.bold[2]).slicer[::2, ::2, :, :20], tmp_path / "coarse.nii")
    assert "6×6×3.5 mm" in cause(tmp_path / "coarse.nii")

    simulated.train(tmp_path / "still", *settings("preprocess.motion=false"))
    image = nib.load(simulated.bold[-1]).slicer[..., :9]
    moved = nib.Nifti1Image(np.roll(image.dataobj, 5, axis=1), image.affine, image.header)
    nib.save(moved, tmp_path / "moved.nii")
    assert "unaligned" in cause(tmp_path / "moved.nii", tmp_path / "still")


@pytest.mark.parametrize("classes", ["car,cat,face,house", "face,house,rest"])
@pytest.mark.parametrize("early_s", [-4, 0, 4])
def test_the_lag_is_estimated(simulated, tmp_path, early_s, classes):
    events = [tmp_path / source.name for source in simulated.events]
    for source, path in zip(simulated.events, events):
        path.write_text("onset\tduration\ttrial_type\n" + "".join(
            f"{float(row['onset']) - early_s}\t24\t{row['trial_type']}\n"
            for row in read_tsv(source.read_text())))
    auto = settings("labels.lag_s=auto")
    report = boldloop("train", "--bold", *simulated.bold[:3], "--events", *events[:3], "--classes",
                      classes, "-o", tmp_path / "model", *auto).stdout
    lag_s = float(report.split("Labels lag by ")[1].split()[0])
    assert lag_s == pytest.approx(5 + early_s, abs=1)  # The response is half up after 5 s.
    assert decode(tmp_path / "model", simulated.bold[3], events[3], *auto) == decode(
        tmp_path / "model", simulated.bold[3], events[3], *settings(f"labels.lag_s={lag_s}"))


def test_auto_takes_the_kernel_that_the_data_need(simulated, model, tmp_path):
    def chosen(session):
        decoder = session.train(tmp_path / "model", "--classes", "face,house", "--mask",
                                tmp_path / "box.nii", *settings(
                                    "svm.kernel=auto", "select.few_count=20", "select.count=200",
                                    "preprocess.fwhm_mm=0"), runs=slice(5))["decoders"][0]
        return decoder["kernel"], decoder["voxels"]

    affine, box = nib.load(simulated.bold[0]).affine, np.zeros((48, 48, 28), np.uint8)
    box[12:20, 8:16, 8:14] = 1
    nib.save(nib.Nifti1Image(box, affine), tmp_path / "box.nii")
    assert chosen(simulated) == ("linear", 200)
    # A face now raises or lowers a patch at random, which no plane can separate.
    boldloop("simulate", "-o", tmp_path / "odd", "--runs", 5, "--size", "48x48x28", "--signal", 0)
    odd, rng = Session(tmp_path / "odd"), np.random.default_rng(1)
    for bold, events in zip(odd.bold, odd.events):
        is_face = np.array([row["label"] == "face" for row in decode(model, bold, events)])
        image = nib.load(bold)
        voxels = image.get_fdata(dtype=np.float32)
        voxels[box > 0] *= 1 + 0.03 * is_face * rng.choice([-1, 1], 78)
        nib.save(nib.Nifti1Image(voxels, affine, image.header, dtype="f4"), bold)
    assert chosen(odd) == ("rbf", 20)


def test_the_scores_at_rest_are_those_of_held_out_runs(simulated, tmp_path):
    report, rest = simulated.train(tmp_path / "all", runs=slice(3))["decoders"][0], []
    for run, others in enumerate((slice(1, 3), slice(0, 3, 2), slice(0, 2))):
        simulated.train(tmp_path / "fold", runs=others)
        rows = decode(tmp_path / "fold", simulated.bold[run], simulated.events[run])
        rest += [row for row in rows[8:] if (row["label"], row["status"]) == ("n/a", "ok")]
    assert len(report["rest_probabilities"]) == 4
    for name, probability in report["rest_probabilities"].items():
        # The first fold has another reference volume.
        expected = np.mean([float(row[f"p_{name}"]) for row in rest])
        assert probability == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_maps_show_where_a_class_differs(simulated, model, tmp_path, kernel):
    patch = np.zeros((48, 48, 28), bool)
    patch[14:18, 28:32, 16:20] = True
    for source, events in zip(simulated.bold[:3], simulated.events):
        is_face = np.array([row["label"] == "face" for row in decode(model, source, events)])
        image = nib.load(source)
        voxels = image.get_fdata(dtype=np.float32)
        voxels[patch] *= 1 + 0.03 * is_face
        nib.save(nib.Nifti1Image(voxels, image.affine, image.header, dtype="f4"),
                 tmp_path / source.name)
        (tmp_path / events.name).write_text(events.read_text().replace("face", "../f ace"))
    Session(tmp_path).train(tmp_path / "model", "--classes", "../f ace,house", "--save-maps",
                            tmp_path / "maps", *settings(f"svm.kernel={kernel}"), runs=slice(3))
    maps = {path.name.removesuffix(".nii.gz"): nib.load(path)
            for path in (tmp_path / "maps").iterdir()}
    assert len(maps) == 11 and all(np.allclose(m.affine, image.affine) for m in maps.values())
    selected = maps["rest_selected"].get_fdata() > 0
    assert selected.sum() == 1000 and selected[patch].all()
    for kind in ("weight", "pattern"):
        face, house = (maps[f"rest_{kind}_{name}"].get_fdata()
                       for name in ("1----f-ace", "2-house"))
        assert patch[ndimage.maximum_position(face)] and np.allclose(face, -house, atol=1e-6)
    assert face[15:17, 29:31, 17:19].mean() == pytest.approx(1.5, abs=0.4)  # Half the 3% step.
