"""The Python package, as pip installs it, against the commands."""
import importlib
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
import time
import tracemalloc

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from harness import boldloop, decode, probabilities, read_tsv, refusal
from peers import ROOT
from sessions import Lab, column, planned, write_box

BOX = np.s_[14:20, 10:15, 9:13]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(wheel, python, folder):
    run(python, "-m", "pip", "install", "--no-index", "--no-deps", "--target", folder, wheel)
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-index", "--no-deps", "-w", folder, ROOT,
        env={**os.environ, "BOLDLOOP_BUILD": str(ROOT / "build")})
    return next(folder.glob("boldloop-*.whl"))


@pytest.fixture(scope="module")
def package(wheel):
    sys.path.insert(0, str(install(wheel, sys.executable, wheel.parent / "site")))
    return importlib.import_module("boldloop")


@pytest.fixture(scope="module")
def loaded(package, model):
    return package.load(model)


def frames(session):
    return [pd.read_csv(path, sep="\t") for path in session.events]


def in_memory(path):
    image = nib.load(path)
    return nib.Nifti1Image(np.asarray(image.dataobj), image.affine, image.header)


def table_probabilities(table):
    return table.filter(like="p_").dropna().to_numpy()


@pytest.mark.parametrize("python", [sys.executable, ROOT / "build" / "nilearn" / "bin" / "python"],
                         ids=["debian", "conda"])
def test_the_example_runs_outside_the_checkout(wheel, simulated, model, tmp_path, python):
    if not os.path.exists(python):
        pytest.skip("there is no conda Python; run tools/run nilearn")
    (tmp_path / "study").symlink_to(simulated.bold[0].parent)
    shutil.copy(ROOT / "examples" / "own_model.py", tmp_path)
    printed = run(python, "-W", "error::FutureWarning", "own_model.py", cwd=tmp_path,
                  env={"PYTHONPATH": install(wheel, python, tmp_path / "site")})
    figures = [float(line.split()[-1]) for line in printed.splitlines() if ": " in line]
    assert len(figures) == 3 and min(figures) > 0.7
    assert decode(tmp_path / "notebook.model", simulated.bold[4]) == decode(model,
                                                                            simulated.bold[4])


@pytest.mark.parametrize("form", ["paths", "images", "arrays"])
def test_training_gives_the_commands_model(package, simulated, model, form):
    images = [in_memory(path) for path in simulated.bold[:4]]
    arguments = {
        "paths": {"bold": simulated.bold[:4], "events": simulated.events[:4]},
        "images": {"bold": images, "events": frames(simulated)[:4]},
        "arrays": {"bold": [np.ascontiguousarray(each.get_fdata()) for each in images],
                   "events": frames(simulated)[:4], "affine": images[0].affine,
                   "settings": {"run": {"tr_s": 2}}}}[form]
    trained = package.train(**arguments)
    expected = json.loads(boldloop("inspect", model, "--json").stdout)
    assert (trained.classes, trained.accuracy) == (expected["classes"], expected["accuracy"])
    assert np.allclose(table_probabilities(trained.decode(simulated.bold[4], simulated.events[4])),
                       probabilities(decode(model, simulated.bold[4], simulated.events[4])),
                       atol=1e-6)


@pytest.mark.parametrize("form", ["view", "copy", "flipped image"])
def test_pushing_gives_decodes_probabilities(package, decnef, decnef_model, form):
    image, rows = nib.load(decnef.bold[2]), decode(decnef_model, decnef.bold[2], decnef.events[2])
    image = nib.Nifti1Image(np.asarray(image.dataobj), image.affine)
    volume_at = {"view": lambda k: image.dataobj[..., k],
                 "copy": lambda k: np.array(image.dataobj[..., k], float, order="C"),
                 "flipped image": lambda k: image.slicer[::-1, ..., k]}[form]
    live = package.load(decnef_model).start(frames(decnef)[2])
    results = [live.push(volume_at(k)) for k in range(len(rows))]
    assert [(each.status, each.predicted or "n/a", each.label or "n/a") for each in results] == [
        (row["status"], row["predicted"], row["label"]) for row in rows]
    ours = [list(each.probabilities.values()) for each in results if each.predicted]
    assert np.allclose(ours, probabilities(rows), rtol=0, atol=1e-3 if "image" in form else 1e-8)


def test_lost_skipped_and_wrong_volumes(package, loaded, simulated):
    voxels, live = np.asarray(nib.load(simulated.bold[4]).dataobj), loaded.start()
    assert live.push(None).status == "missing"
    assert live.push(voxels[..., 3], volume=3).volume == 3
    for wrong, words in ((voxels, "one at a time"), (voxels[1:, ..., 0], "the volume"),
                         ("gone.nii", "gone.nii"), ([["text"]], "real numbers")):
        with pytest.raises(package.InputError, match=words):
            live.push(wrong)
    with pytest.raises(package.InputError, match="in order"):
        live.push(voxels[..., 2], volume=2)
    assert live.push(voxels[..., 4]).volume == 4
    assert live.push(np.full(loaded.shape, np.nan)).probabilities == {}


def test_errors_carry_the_commands_messages(package, loaded, simulated, model, tmp_path):
    bold, events, text = simulated.bold[0], simulated.events[0], tmp_path / "notes.txt"
    text.write_text("my own notes, which are long enough")
    for call, arguments in (
            (lambda: package.load(text), ["decode", "--model", text, "--bold", bold]),
            (lambda: loaded.decode(bold, text),
             ["decode", "--model", model, "--bold", bold, "--events", text]),
            (lambda: package.train(bold, events, classes=["face", "hose"]),
             ["train", "--bold", bold, "--events", events, "--classes", "face,hose", "-o",
              tmp_path / "model"])):
        with pytest.raises(package.InputError) as caught:
            call()
        assert str(caught.value) in refusal(*arguments)
    with pytest.raises(ValueError, match="svm.kernel"):
        package.train(bold, events, settings={"svm.kernal": "rbf"})
    with pytest.raises(package.InputError, match="affine"):
        package.train(nib.load(bold).get_fdata(), events)
    copy = shutil.copy(bold, tmp_path)
    with pytest.raises(package.InputError):
        loaded.save(copy)
    assert nib.load(copy).ndim == 4


def test_warnings_go_to_the_logger(loaded, simulated, caplog):
    with caplog.at_level(logging.WARNING, "boldloop"):
        loaded.decode(simulated.bold[4], settings={"run.discard_volumes": 2})
        table = frames(simulated)[4]
        loaded.decode(simulated.bold[4], table.assign(trial_type=table.trial_type.shift()))
    assert "run.discard_volumes" in caplog.text and "has no name" in caplog.text


def test_the_cleaned_voxels_are_those_of_preprocess(package, simulated, tmp_path):
    bold, events = simulated.bold[4], simulated.events[4]
    box = write_box(tmp_path / "box.nii", bold, BOX)
    cleaned = package.reference(bold, regions=box).clean(bold, events)
    boldloop("preprocess", "--bold", bold, "--events", events, "--clean", "-o", tmp_path / "a.nii")
    expected = nib.load(tmp_path / "a.nii").get_fdata()[tuple(cleaned.coordinates.T)]
    assert np.array_equal(cleaned.coordinates, np.argwhere(nib.load(box).get_fdata()))
    assert cleaned.voxels.shape == (len(cleaned.volumes), 120) and len(cleaned.volumes) > 68
    assert np.allclose(cleaned.voxels, expected[:, cleaned.volumes].T, atol=0.02)
    assert set(cleaned.events) - {""} == {"rest", *frames(simulated)[4].trial_type}


def test_clean_push_and_a_script_get_the_same_voxels(loaded, start, simulated, model, tmp_path):
    bold, events = simulated.bold[4], simulated.events[4]
    box = write_box(tmp_path / "box.nii", bold, BOX)
    (tmp_path / "lab.py").write_text(
        "import numpy\ndef score(frame): return 1\n"
        "def end_run(run): numpy.savez('run', run.voxels, run.events, run.volumes)")
    lab = Lab(start, tmp_path, session_model=model, session_events=events, feedback_regions=box,
              feedback_python="lab.py:score", feedback_interpreter=sys.executable)
    lab.serve().play(bold)
    lab.wait_for_script()
    cleaned = loaded.clean(bold, events, regions=nib.load(box).get_fdata() > 0)
    for theirs, ours in zip(np.load(tmp_path / "run.npz").values(),
                            (cleaned.voxels, cleaned.events, cleaned.volumes), strict=True):
        assert np.array_equal(theirs, ours)
    live = loaded.start(events, voxels=True, regions=box)
    results = [live.push(each) for each in nib.four_to_three(in_memory(bold))]
    assert np.array_equal([each.voxels for each in results if each.status == "ok"], cleaned.voxels)


def test_the_maps_are_those_of_inspect(loaded, model, tmp_path):
    boldloop("inspect", model, "--save-maps", tmp_path)
    maps, files = loaded.maps(), {path.name.split(".")[0]: nib.load(path)
                                  for path in tmp_path.iterdir()}
    assert set(maps) == {"mask", *files}
    for name, image in files.items():
        assert np.array_equal(maps[name].get_fdata(), image.get_fdata())
        assert np.allclose(maps[name].affine, image.affine, atol=1e-4)


def test_scanner_files_are_read_as_convert_reads_them(package, data, tmp_path):
    folder = data / "mosaic-motion" / "dicom"
    boldloop("convert", folder, "-o", tmp_path / "run.nii")
    ours, theirs = package.read(folder), nib.load(tmp_path / "run.nii")
    assert np.array_equal(ours.dataobj, theirs.dataobj)
    assert np.allclose(ours.affine, theirs.affine, atol=1e-4)
    assert ours.header.get_zooms() == pytest.approx(theirs.header.get_zooms())
    assert ours.extra["slice_times_s"] == pytest.approx(
        json.loads((tmp_path / "run.json").read_text())["SliceTiming"])


def test_a_session_is_data_frames_that_keep_the_blind(package, start, simulated, model, tmp_path):
    boldloop("allocate", "--participants", "p01,p02", "--arms", "real,control", "-o",
             tmp_path / "seal")
    lab = Lab(start, tmp_path, session_model=model, session_runs=planned(simulated, "xf"),
              session_participant="p01", trial_allocation="seal", feedback_target="face",
              trial_control_target="car").serve()
    transfer, feedback = (lab.play(bold) for bold in simulated.bold[:2])
    lab.stop()
    session = package.read_session(lab.folder)
    assert (session.participant, session.day, session.arm) == ("p01", 1, "blinded")
    assert list(session.runs.outcome) == ["complete"] * 2
    assert len(session.events) == len(read_tsv(simulated.events[0].read_text())) * 2
    first, second = (session.volumes[session.volumes.run == number] for number in (1, 2))
    assert np.allclose(first.signal, column(transfer, "signal"), equal_nan=True, atol=1e-5)
    assert second[["signal", "feedback", "p_face", "predicted"]].isna().all(axis=None)
    boldloop("unblind", lab.folder)
    assert np.allclose(package.read_session(lab.folder).volumes.feedback[len(transfer):],
                       column(feedback, "feedback"), equal_nan=True, atol=1e-5)


def test_python_goes_on_meanwhile_and_copies_no_run(package, simulated):
    images = [in_memory(path) for path in simulated.bold[:2]]
    training = threading.Thread(target=package.train, args=(images, simulated.events[:2]))
    tracemalloc.start()
    training.start()
    turn_count = 0
    while training.is_alive():
        turn_count += 1
        time.sleep(0.001)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert turn_count > 10 and peak_bytes < images[0].dataobj.nbytes / 10
