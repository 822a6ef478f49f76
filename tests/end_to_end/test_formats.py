import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest

from dicoms import PATIENT, changed, slice_files, write_all
from harness import boldloop, decode, refusal, settings
from peers import BINARY
from scans import assert_same_image, convert

CASES = sorted(Path(os.environ.get("BOLDLOOP_TEST_DATA", "none"), "formats").glob("*/in"))
NOMINAL_AFFINES = {"analyze_pairs", "philips_parrec_realtime_export"}


@pytest.mark.parametrize("case", [path.parent for path in CASES], ids=lambda case: case.name)
def test_each_scanner_format_gives_the_independent_image(case, tmp_path):
    image, sidecar = convert(case / "in", tmp_path)
    expected = nib.load(case / "expected.nii.gz")
    facts = json.loads((case / "expected.json").read_text())
    if case.name in NOMINAL_AFFINES:
        assert np.allclose(image.get_fdata(), expected.get_fdata(), rtol=1e-5)
        assert np.allclose(image.header.get_zooms()[:3], facts["voxel_mm"], atol=0.01)
    else:
        slice_direction = assert_same_image(image, expected)[2, 1]
    tr_s = facts["tr_s"] if (facts["tr_s"] or 0) < 30 else None
    assert sidecar.get("RepetitionTime") == pytest.approx(tr_s, abs=1e-4)
    if times := facts.get("slice_timing_s"):
        assert np.allclose(sidecar["SliceTiming"][::int(slice_direction)], times, atol=0.003)


def test_real_mosaics_match_dcm2niix(data, tmp_path):
    folder = data / "mosaic-motion" / "dicom"
    subprocess.run(["dcm2niix", "-f", "theirs", "-o", tmp_path, folder], check=True)
    assert_same_image(convert(folder, tmp_path)[0], nib.load(tmp_path / "theirs.nii"))


@pytest.mark.parametrize("command", [
    "dcmconv +ti", "dcmconv +tb", "dcmconv +td", "dcmconv -F +ti", "dcmcrle", "dcmcjpls",
    "dcmcjpeg +e1", "gdcmconv --j2k"])
@pytest.mark.parametrize("name", ["siemens_mosaic_reversed", "siemens_xa60_enhanced"])
def test_every_transfer_syntax_reads_whole_and_is_refused_cut(data, tmp_path, name, command):
    case, folder = data / "formats" / name, write_all(tmp_path / "in", {})
    for source in (case / "in").iterdir():
        subprocess.run([*command.split(), source, folder / source.name], check=True)
    assert_same_image(convert(folder, tmp_path)[0], nib.load(case / "expected.nii.gz"))
    content = (folder / source.name).read_bytes()
    for size in (300, len(content) // 2, len(content) - 9, len(content) - 8, len(content) - 2):
        (tmp_path / "cut").write_bytes(content[:size])
        assert "truncated" in refusal("convert", tmp_path / "cut", "-o", tmp_path / "cut.nii"), size


@pytest.mark.parametrize("case", [path.parent for path in CASES], ids=lambda case: case.name)
def test_no_cut_file_is_converted_and_no_damage_crashes(case, tmp_path):
    rng = random.Random(case.name)
    folder = shutil.copytree(case / "in", tmp_path / "in", copy_function=shutil.copyfile)
    for victim in rng.choices(sorted(folder.iterdir()), k=4):
        content = victim.read_bytes()
        victim.write_bytes(content[:rng.randrange(150, len(content) - 150)])
        if victim.suffix != ".HEAD":  # Its last attributes are optional.
            refusal("convert", folder, "-o", tmp_path / "out.nii")
        damaged = bytearray(content)
        for _ in range(30):
            damaged[rng.randrange(min(len(content), 9000))] = rng.randrange(256)
        victim.write_bytes(damaged)
        assert subprocess.run([BINARY, "convert", folder, "-o", tmp_path / "out.nii"],
                              capture_output=True, timeout=30).returncode in (0, 2)
        victim.write_bytes(content)


@pytest.mark.parametrize("style", ["ge", "xa", "xa-small-numbers", "siemens", "temporal",
                                   "acquisition", "instance", "time-first"])
def test_slice_files_of_any_vendor(simulated, tmp_path, style):
    run = simulated.bold[0]
    image, sidecar = convert(write_all(tmp_path / "in", slice_files(run, style, 4)), tmp_path)
    assert_same_image(image, nib.load(run).slicer[..., :4])
    assert sidecar["RepetitionTime"] == 2


@pytest.mark.parametrize("stored, is_signed, value", [(0x0ffb, 1, -5), (0xf005, 0, 5)])
def test_bits_above_the_stored_ones_are_ignored(simulated, tmp_path, stored, is_signed, value):
    files = slice_files(simulated.bold[0], "ge", 2, BitsStored=12, HighBit=11,
                        PixelRepresentation=is_signed,
                        PixelData=np.full(48 * 48, stored, "<u2").tobytes())
    assert np.all(convert(write_all(tmp_path / "in", files), tmp_path)[0].get_fdata() == value)


def test_images_compressed_with_loss_are_no_run(simulated, tmp_path):
    files = slice_files(simulated.bold[0], "ge", 2, LossyImageCompression="01")
    assert "with loss" in refusal("inspect", "--bold", write_all(tmp_path / "in", files))


def test_a_lost_slice_is_a_missing_volume_and_shifts_nothing(simulated, model, tmp_path):
    files = slice_files(simulated.bold[-1], "instance", 12)
    del files[list(files)[28 * 5 + 3]]
    folder = write_all(tmp_path / "in", files)
    assert "volume 5" in refusal("convert", folder, "-o", tmp_path / "out.nii")
    rows = decode(model, folder, simulated.events[-1])
    expected = decode(model, simulated.bold[-1], simulated.events[-1])[:12]
    assert [row["volume"] for row in rows if row["status"] == "missing"] == ["5"]
    assert [row["label"] for row in rows] == [row["label"] for row in expected]


@pytest.mark.parametrize("tag", [0x00291010, 0x00180088, 0x00080008])
@pytest.mark.parametrize("name", ["sagittal", "coronal", "reversed", "axial_descending"])
def test_a_mosaic_that_has_lost_a_tag(data, tmp_path, name, tag):
    case, folder = data / "formats" / f"siemens_mosaic_{name}", write_all(tmp_path / "in", {})
    for source in (case / "in").iterdir():
        dataset = pydicom.dcmread(source)
        del dataset[tag]
        dataset.save_as(folder / source.name)
    assert_same_image(convert(folder, tmp_path)[0], nib.load(case / "expected.nii.gz"))


@pytest.mark.parametrize("first, damage", [(0, "cut"), (1, "cut"), (1, "lost")])
def test_a_bad_first_file_shifts_no_number(simulated, model, tmp_path, first, damage):
    image, folder = nib.load(simulated.bold[-1]), write_all(tmp_path / "in", {})
    for k in range(damage == "lost", 5):
        nib.save(image.slicer[..., k:k + 1], folder / f"vol_{first + k:04}.nii")
    if damage == "cut":
        os.truncate(folder / f"vol_{first:04}.nii", 5000)
    assert [row["status"] for row in decode(model, folder)] == ["missing", "warmup", *["ok"] * 3]


def test_echoes_are_chosen_or_combined(simulated, tmp_path):
    run, folder = simulated.bold[0], tmp_path / "in"
    for number, (time_ms, scale) in enumerate([(10, 4), (30, 2), (60, 1)], 1):
        write_all(folder, slice_files(run, "siemens", 3, scale, SeriesInstanceUID="1.2.3.4",
                                      EchoTime=time_ms, EchoNumbers=number))
    plain = nib.load(run).get_fdata()[..., :3]
    assert np.allclose(convert(folder, tmp_path)[0].get_fdata(), 1.6 * plain, rtol=1e-5)
    second = convert(folder, tmp_path, *settings("scanner.echo=2"))[0]
    assert np.array_equal(second.get_fdata(), 2 * plain)
    assert "3 echoes" in refusal("convert", folder, "-o", tmp_path / "x.nii",
                                 *settings("scanner.echo=4"))


def test_the_run_is_picked_out_of_a_sessions_folder(simulated, tmp_path):
    run, folder = simulated.bold[0], write_all(tmp_path / "in", {"notes.txt": b"hello"})
    for number, attributes in enumerate([
            {"SeriesDescription": "localizer", "ScanningSequence": "GR"},
            {"SeriesDescription": "task_SBRef"},
            {"SeriesDescription": "face_localizer"},
            {"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOCO"]},
            {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}], 1):
        write_all(folder, slice_files(run, "siemens", 2, number, SeriesNumber=number, **attributes))
    plain = nib.load(run).get_fdata()[..., :2]
    result = boldloop("convert", folder, "-o", tmp_path / "out.nii")
    for words in ("localiser", "single-band", "MoCo", "phase", "notes.txt"):
        assert words in result.stderr
    assert np.array_equal(nib.load(tmp_path / "out.nii").get_fdata(), 3 * plain)
    corrected = convert(folder, tmp_path, *settings("scanner.moco=corrected"))[0]
    assert np.array_equal(corrected.get_fdata(), 4 * plain)

    write_all(folder, slice_files(run, "siemens", 2, 6, SeriesNumber=6))
    assert "series 3 (2 volumes), series 6" in refusal("convert", folder, "-o", tmp_path / "x.nii")
    assert np.array_equal(convert(f"{folder}#6", tmp_path)[0].get_fdata(), 6 * plain)


def test_settings_replace_dummies(data, tmp_path):
    times = [k / 10 for k in range(9)]
    image, sidecar = convert(data / "formats" / "analyze_pairs" / "in", tmp_path, *settings(
        "run.tr_s=1.5", "run.voxel_mm=[2, 3, 4]", "run.axes=RPI", f"run.slice_times_s={times}"))
    assert image.header.get_zooms() == (2, 3, 4, 1.5)
    assert nib.aff2axcodes(image.affine) == ("R", "P", "I") and sidecar["SliceTiming"] == times


def test_no_patient_detail_reaches_a_converted_run(data, tmp_path):
    sources = sorted((data / "mosaic-motion" / "dicom").iterdir())[:3]
    files = {f"QUILLFEATHER.MR.HEAD.{k}.IMA": changed(path, **PATIENT, SeriesDescription="Zelda")
             for k, path in enumerate(sources)}
    folder = write_all(tmp_path / "in", files)
    said = boldloop("convert", folder, "-o", tmp_path / "out.nii").stderr
    said += boldloop("inspect", "--bold", folder).stdout
    write_all(folder, {"QUILLFEATHER.MR.HEAD.9.IMA": next(iter(files.values()))[:200_000]})
    said += refusal("convert", folder, "-o", tmp_path / "out.nii")
    written = said.encode() + b"".join(path.read_bytes() for path in tmp_path.glob("out.*"))
    assert not any(word in written.lower() for word in (b"quillfeather", b"zelda", b"770123"))
