"""Slices into volumes and series, where one field of the header would mislead."""
import gzip
import re
import subprocess
import time

import nibabel as nib
import numpy as np
import pytest

from dicoms import enhanced_file, slice_files, small_run, write_all
from harness import boldloop, refusal, settings
from scans import assert_same_image, convert, files_in

SLICES, COUNT = 4, 6


@pytest.fixture
def run(tmp_path):
    return small_run(tmp_path / "run.nii", COUNT, SLICES)


@pytest.fixture
def assert_read(watch, tmp_path):
    """Stored, and live with a pause after the first volume's files."""
    def check(files, voxels, first_count=SLICES, tr_s=2):
        image, sidecar = convert(write_all(tmp_path / "in", files), tmp_path)
        assert np.allclose(image.get_fdata(), voxels, rtol=1e-5)
        assert sidecar["RepetitionTime"] == tr_s
        export = watch()
        export.write(list(files.items())[:first_count])
        time.sleep(0.3)
        export.write(list(files.items())[first_count:])
        export.assert_gives(voxels, tr_s)
    return check


def voxels_of(run):
    return nib.load(run).get_fdata()


SERIES = {
    "no count": ("ge", lambda t, z: {"ImagesInAcquisition": None}),
    "whole count": ("ge", lambda t, z: {"ImagesInAcquisition": SLICES * COUNT}),
    "planned count": ("ge", lambda t, z: {"ImagesInAcquisition": 400}),
    "whole count and phases": ("ge", lambda t, z: {"ImagesInAcquisition": SLICES * COUNT,
                                                   "TemporalPositionIdentifier": t + 1}),
    "constant index": ("instance", lambda t, z: {"TemporalPositionIndex": 1}),
    "Canon's constant index": ("instance", lambda t, z: {
        "Manufacturer": "CANON_MEC", "TemporalPositionIdentifier": 1,
        "NumberOfTemporalPositions": COUNT}),
    "echo times": ("philips", lambda t, z: {"EchoTime": ["30.0049", "30.0051"][(t + z) % 2]}),
    "positions": ("instance", lambda t, z: {
        "ImagePositionPatient": [0, 0, round(4 * z + 0.025 + 0.002 * (-1) ** t, 4)]}),
    "orientations": ("instance", lambda t, z: {
        "ImagePositionPatient": [-120, -120, 4 * z],
        "ImageOrientationPatient": [1, 0, t % 2 / 1000, 0, 1, t % 2 / 1000]}),
    "a new UID": ("philips", lambda t, z: {"SeriesInstanceUID": f"1.2.{t > 2:d}"}),
    "a UID for each file": ("ge", lambda t, z: {"SeriesInstanceUID": f"1.2.{t}.{z}"})}


@pytest.mark.parametrize("kind", SERIES)
def test_a_misleading_field(run, assert_read, kind):
    style, each = SERIES[kind]
    assert_read(slice_files(run, style, each=each), voxels_of(run))


def test_a_count_that_is_too_low(run, tmp_path):
    folder = write_all(tmp_path / "in", slice_files(run, "ge", ImagesInAcquisition=2))
    assert_same_image(convert(folder, tmp_path)[0], nib.load(run))


def test_a_slice_that_every_volume_lacks_is_no_smaller_run(run, tmp_path):
    files = [file for k, file in enumerate(slice_files(run, "ge").items()) if k % SLICES < 2]
    assert "every slice" in refusal("inspect", "--bold", write_all(tmp_path / "in", dict(files)))


@pytest.mark.parametrize("frames", [SLICES, SLICES * COUNT])
def test_canons_enhanced_files(run, assert_read, frames):
    slices = list(slice_files(run, "instance", Manufacturer="CANON_MEC", each=lambda t, z: {
        "TemporalPositionIndex": 1, "InstanceNumber": t + 1,
        "EffectiveEchoTime": 30 + z * 1e-5}).values())
    files = {f"{k:03}": enhanced_file(slices[k:k + frames]) for k in range(0, len(slices), frames)}
    assert_read(files, voxels_of(run), 1)


@pytest.mark.parametrize("style", ["philips", "instance"])
def test_a_repeat_is_dropped_only_if_its_pixels_are_the_same(run, tmp_path, style):
    files = slice_files(run, style, SeriesInstanceUID="1.2.3.4")
    again = {f"{name}.gz": gzip.compress(content) for name, content in files.items()}
    folder = write_all(tmp_path / "in", {**files, **again})
    assert_same_image(convert(folder, tmp_path)[0], nib.load(run))
    other = list(slice_files(run, style, scale=2, SeriesInstanceUID="1.2.3.4").values())
    write_all(folder, {"other": other[3 * SLICES + 1]})
    assert "different images for a slice of volume 3" in refusal("inspect", "--bold", folder)
    write_all(folder, slice_files(run, style, SeriesNumber=6))
    assert "series 5 (unreadable), series 6" in refusal("inspect", "--bold", folder)


def test_live_a_stray_image_costs_its_volume_and_a_second_the_series(run, watch):
    files, other = (list(slice_files(run, "philips", scale=scale, SeriesInstanceUID="1.2").items())
                    for scale in (1, 2))
    export = watch()
    export.write(files[:SLICES])
    export.volumes(1)
    for part in files[4:5], other[4:5], files[5:13], other[12:13], files[13:]:
        export.write(part)
        time.sleep(0.3)
    assert [volume.index for volume in export.volumes(1)] == [2] and export.is_quiet()
    export.process.wait_for("different images for a slice of volume 1")


@pytest.mark.parametrize("slices_first", [True, False])
def test_ges_research_echoes_have_one_number_and_time(run, assert_read, tmp_path, slices_first):
    echoes = [slice_files(run, "ge", scale=scale, SeriesInstanceUID="1.2", EchoNumbers=1,
                          ImagesInAcquisition=3 * SLICES, each=lambda t, z: {
                              0x001910a9: ("DS", "3"), 0x001910a2: (
                                  "SL", 512 + (SLICES * k + z if slices_first else 3 * z + k))})
              for k, scale in enumerate([6, 2, 1])]
    files = dict(file for three in zip(*(echo.items() for echo in echoes)) for file in three)
    assert_read(files, 3 * voxels_of(run), 3 * SLICES)
    second = convert(tmp_path / "in", tmp_path, *settings("scanner.echo=2"))[0]
    assert np.array_equal(second.get_fdata(), 2 * voxels_of(run))


@pytest.mark.parametrize("mode", range(4))
def test_ges_reversed_phase_encoding_is_read_as_by_dcm2niix(run, assert_read, tmp_path, mode):
    files = slice_files(run, "ge", SliceThickness=4, each=lambda t, z: {
        "TemporalPositionIdentifier": t + 1, 0x0019109c: ("LO", "research/ABCD/epi_pepolar"),
        0x001910b3: ("DS", str(mode))})
    voxels = voxels_of(run)
    expected = [voxels, voxels[:, ::-1], voxels[..., 1::2], voxels[..., ::2]][mode]
    assert_read(files, expected, tr_s=2 if mode < 2 else 4)
    subprocess.run(["dcm2niix", "-f", "%s", "-o", tmp_path, tmp_path / "in"], check=True)
    for number in [5, 1005][:1 + (mode > 1)]:
        assert_same_image(convert(f"{tmp_path}/in#{number}", tmp_path)[0],
                          nib.load(tmp_path / f"{number}.nii"))


@pytest.mark.parametrize("style, more", [
    ("siemens", {}), ("ge", {"ImagesInAcquisition": 5}), ("enhanced", {}),
    ("siemens", {"ImageType": ["DERIVED", "PRIMARY", "M", "UNI"]})])
def test_an_anatomical_series_is_converted_but_is_no_run(run, watch, tmp_path, style, more):
    anat = small_run(tmp_path / "anat.nii", 1, 10, seed=1)
    files = slice_files(anat, style.replace("enhanced", "siemens"), ScanningSequence="GR",
                        MRAcquisitionType="3D", SeriesNumber=2, **more)
    files = {"a": enhanced_file(files.values())} if style == "enhanced" else files
    image, sidecar = convert(folder := write_all(tmp_path / "in", files), tmp_path)
    assert_same_image(image, nib.load(anat).slicer[..., 0])
    assert "RepetitionTime" not in sidecar
    assert "anatomical" in refusal("inspect", "--bold", folder)
    export = watch()
    export.write(files)
    export.process.wait_for("anatomical")
    assert export.is_quiet()
    write_all(folder, slice_files(run, "ge"))
    assert convert(folder, tmp_path)[0].shape[3] == COUNT
    assert convert(f"{folder}#2", tmp_path)[0].shape == (8, 6, 10)


@pytest.mark.parametrize("kept, more, words", [
    (range(1, 8), {"ImagesInAcquisition": 10}, "has 7 slices, but its header counts 10"),
    (range(1, 6), {"ImagesInAcquisition": 10}, "has 5 slices, but its header counts 10"),
    (range(6, 11), {}, "numbered from 6 to 10")])
def test_a_half_copied_anatomical_series_is_refused(tmp_path, kept, more, words):
    files = slice_files(small_run(tmp_path / "anat.nii", 1, 10), "siemens", ScanningSequence="GR",
                        MRAcquisitionType="3D", **more)
    folder = write_all(tmp_path / "in", dict(list(files.items())[kept.start - 1:kept.stop - 1]))
    assert words in refusal("convert", folder, "-o", tmp_path / "out.nii")


def test_other_images_of_an_anatomical_series_may_fill_its_count(tmp_path):
    anat = small_run(tmp_path / "anat.nii", 2, 10)
    files = slice_files(anat, "siemens", ScanningSequence="GR", MRAcquisitionType="3D",
                        ImagesInAcquisition=20,
                        each=lambda t, z: {"ImageType": ["ORIGINAL", "PRIMARY", "PM"[t]]})
    assert convert(write_all(tmp_path / "in", files), tmp_path)[0].shape == (8, 6, 10)


def test_half_a_head_is_refused_though_no_header_shows_it(tmp_path):
    head = nib.load("/usr/share/mricron/templates/ch2.nii.gz").slicer[::3, ::3, ::3]
    sagittal = head.as_reoriented([[2, 1], [0, 1], [1, 1]])
    nib.save(nib.Nifti1Image(sagittal.get_fdata().astype("i2")[..., None], sagittal.affine),
             tmp_path / "head.nii")
    files = list(slice_files(tmp_path / "head.nii", "siemens", ScanningSequence="GR",
                             MRAcquisitionType="3D").items())
    assert convert(write_all(tmp_path / "whole", dict(files)), tmp_path)[0].shape[2] == 61
    half = write_all(tmp_path / "half", dict(files[:30]))
    for command in ["convert", half], ["roi", "--bold", tmp_path / "head.nii", "--regions",
                                       "Fusiform", "--anat", half]:
        assert "end inside it" in refusal(*command, "-o", tmp_path / "out.nii")


def test_a_sessions_folder_serves_as_the_anatomy(tmp_path):
    head = nib.load("/usr/share/mricron/templates/ch2.nii.gz").slicer[::3, ::3, ::3]
    nib.save(nib.Nifti1Image(head.get_fdata().astype("i2")[..., None], head.affine),
             tmp_path / "head.nii")
    folder = write_all(tmp_path / "in", {
        **slice_files(tmp_path / "head.nii", "siemens", ScanningSequence="GR",
                      MRAcquisitionType="3D", SeriesNumber=2),
        **slice_files(small_run(tmp_path / "run.nii"), "ge")})
    tables = [boldloop("roi", "--bold", tmp_path / "head.nii", "--regions", "Fusiform", "--anat",
                       anat, "-o", tmp_path / "roi.nii").stdout
              for anat in (folder, tmp_path / "head.nii")]
    sizes = [int(table.splitlines()[1].split()[1]) for table in tables]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.02)


def choices(folder):
    return re.findall(r"series (\S+) \(", refusal("inspect", "--bold", folder))


def test_two_runs_under_one_number_stay_two(run, watch, tmp_path):
    runs = [slice_files(run, "philips", count, scale) for count, scale in ((3, 1), (COUNT, 2))]
    folder = write_all(tmp_path / "in", {**runs[0], **runs[1]})
    assert choices(folder) == choices(f"{folder}#5") == ["5.1", "5.2"]
    assert {convert(f"{folder}#{n}", tmp_path)[0].shape[3] for n in choices(folder)} == {3, COUNT}
    export = watch()
    for files, voxels in zip(runs, (voxels_of(run)[..., :3], 2 * voxels_of(run))):
        export.write(files)
        export.assert_gives(voxels, 2)


def test_series_with_no_number_are_chosen_as_the_message_says(cases, tmp_path):
    folder = cases / "series-choice" / "spm"
    assert f"{folder}#1" in refusal("inspect", "--bold", folder)
    assert choices(folder) == choices(f"{folder}#7") == ["1", "2"]
    for number, start in ("1", "f"), ("2", "rf"):
        names = [name for name in files_in(folder) if name.startswith(start)]
        assert_same_image(convert(f"{folder}#{number}", tmp_path)[0],
                          nib.concat_images([str(folder / name) for name in names]))
