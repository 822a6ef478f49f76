"""MGH, gzipped DICOM, what a header says of its space, and formats that are not read."""
import gzip
import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import wires
from dicoms import slice_files, small_run, write_all
from harness import boldloop, refusal
from scans import assert_same_image, convert

OBLIQUE = nib.affines.from_matvec(
    Rotation.from_euler("xyz", (10, 20, 100), degrees=True).as_matrix() * (2, 3, 4), (5, -6, 7))
VOXELS = np.random.default_rng(0).integers(0, 200, (5, 6, 7, 3))


@pytest.mark.parametrize("name, kind", [("a.mgz", "u1"), ("a.mgh", "i2"), ("a.mgz", "i4"),
                                        ("a.mgz", "f4")])
def test_mgh_is_read_as_by_nibabel(tmp_path, name, kind):
    image = nib.MGHImage(VOXELS.astype(kind), OBLIQUE)
    image.header["tr"] = 725
    nib.save(image, path := tmp_path / name)
    converted, sidecar = convert(path, tmp_path)
    assert_same_image(converted, nib.load(path))
    assert sidecar["RepetitionTime"] == 0.725
    path.write_bytes(path.read_bytes()[:-200])
    assert "truncated" in refusal("convert", path, "-o", tmp_path / "out.nii")


def test_an_mgz_mask_selects_the_same_voxels(simulated, model, tmp_path):
    boldloop("inspect", model, "--save-mask", tmp_path / "mask.nii")
    mask = nib.load(tmp_path / "mask.nii")
    nib.save(nib.MGHImage(mask.get_fdata().astype("u1"), mask.affine), tmp_path / "mask.mgz")
    unplaced = bytearray(nib.MGHImage(mask.get_fdata().astype("u1"), OBLIQUE).to_bytes())
    unplaced[28:30] = bytes(2)  # The flag that says that it has a position.
    (tmp_path / "unplaced.mgh").write_bytes(unplaced)
    reports = [simulated.train(tmp_path / "model", "--mask", tmp_path / name, runs=slice(2))
               for name in ("mask.nii", "mask.mgz", "unplaced.mgh")]
    assert reports[0]["accuracy"] == reports[1]["accuracy"] == reports[2]["accuracy"]


def test_an_image_keeps_what_it_says_of_its_space(tmp_path):
    def code(path):
        return convert(path, tmp_path)[0].header["sform_code"]

    folder = write_all(tmp_path / "pair", {})
    nib.save(nib.AnalyzeImage(VOXELS[..., 0].astype("u1"), np.eye(4)), folder / "roi.hdr")
    assert code(folder / "roi.img") == code(folder / "roi.hdr") == code(folder) == 0
    for view, expected in (0, 1), (2, 4):
        write_all(tmp_path, {"a.BRIK": bytes(8), "a.HEAD": wires.afni_head({
            "DATASET_DIMENSIONS": "2 2 2", "DATASET_RANK": "3 1", "BRICK_TYPES": "0",
            "ORIENT_SPECIFIC": "0 3 4", "DELTA": "3 3 3", "ORIGIN": "0 0 0",
            "SCENE_DATA": f"{view} 11 1"})})
        assert code(tmp_path / "a.HEAD") == expected


def test_gzipped_dicom_stored_and_live(watch, tmp_path):
    run = small_run(tmp_path / "run.nii")
    files = {f"{name}.dcm.gz": gzip.compress(content)
             for name, content in slice_files(run, "ge").items()}
    assert_same_image(convert(write_all(tmp_path / "in", files), tmp_path)[0], nib.load(run))
    export = watch()
    export.write(files)
    export.assert_gives(nib.load(run).get_fdata(), 2)
    write_all(tmp_path, {"cut.dcm.gz": next(iter(files.values()))[:-6]})
    assert "truncated" in refusal("inspect", tmp_path / "cut.dcm.gz")


@pytest.mark.parametrize("name, words", [
    ("roi.mgz", ["MGH", "1 volumes of 8×8×8"]), ("slice.dcm.gz", ["DICOM", "32×32×1"]),
    ("events.xlsx", ["onset", "face", "house"]), ("conditions.mat", ["onset", "face", "house"])])
def test_inspect_takes_any_file(cases, name, words):
    text = boldloop("inspect", cases / "other-formats" / name).stdout
    assert all(word in text for word in words)


def test_inspect_takes_a_run_or_events_as_with_their_options(simulated):
    for option, path in ("--bold", simulated.bold[0]), ("--events", simulated.events[0]):
        assert boldloop("inspect", path).stdout == boldloop("inspect", option, path).stdout
        assert "model" in refusal("inspect", path, "--json")


@pytest.mark.parametrize("name, content, words", [
    ("a.mnc", b"\x89HDF\r\n\x1a\n", "MINC"), ("a", b"CDF\1", "MINC"), ("a", b"NRRD0004\n", "NRRD"),
    ("a.mif.gz", gzip.compress(b"mrtrix image\ndim: 1"), "mrconvert"),
    ("a.VMR", b"\4\0", "BrainVoyager"), ("a.vtc", b"\3\0", "BrainVoyager"),
    ("a.voi", b"\nFileVersion: 4", "BrainVoyager"), ("a.func.gii", b"<?xml", "GIFTI"),
    ("a", b"\x89PNG\r\n", "PNG"), ("zip", None, "zip archive"), ("gztar", None, "tar archive"),
    ("a.dscalar.nii", None, "CIFTI"), ("lh.mgh", None, "surface")])
def test_a_format_that_is_not_read_is_named(tmp_path, name, content, words):
    path = write_all(tmp_path / "in", {}) / name
    if content:
        path.write_bytes(content)
    elif words == "CIFTI":
        nib.save(nib.Cifti2Image(np.ones((1, 9), "f4"), (
            nib.cifti2.ScalarAxis(["a"]),
            nib.cifti2.BrainModelAxis.from_mask(np.ones(9), "cortex_left"))), path)
    elif words == "surface":
        nib.save(nib.MGHImage(np.ones((10_242, 1, 1), "f4"), np.eye(4)), path)
    else:
        path = shutil.make_archive(path, name, write_all(tmp_path / "packed", {"a": b"a"}))
    for command in ["inspect", path], ["inspect", "--bold", tmp_path / "in"]:
        message = refusal(*command)
        assert words in message and "does not read" in message and "damaged" not in message
