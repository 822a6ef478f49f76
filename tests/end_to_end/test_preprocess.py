import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import afni
import known_motion
from harness import boldloop, read_tsv, settings


@pytest.fixture(params=["simulated", "decnef"])
def head(request):
    image = nib.load(request.getfixturevalue(request.param).bold[0])
    return np.asarray(image.dataobj[..., 5], float), image.affine


def preprocess(bold, folder, *options):
    boldloop("preprocess", "--bold", bold, "-o", folder / "out.nii.gz", *options)
    return nib.load(folder / "out.nii.gz")


def errors_mm(head, folder, slices=slice(None)):
    volume, affine = head
    truth = [known_motion.pose(motion, affine, volume.shape)
             for motion in known_motion.random_motions(13, 3, 3, seed=7)]
    run, table = folder / "moved.nii", folder / "motion.tsv"
    known_motion.write_moved_run(run, volume, affine, truth, slices)
    preprocess(run, folder, "--motion", table, *settings("preprocess.fwhm_mm=0"))
    return known_motion.misalignment_mm(run, truth, known_motion.read_motion(table, run)), truth


def test_known_jumps_are_undone(head, tmp_path):
    assert errors_mm(head, tmp_path)[0].mean() < 0.03
    moved, result = (nib.load(tmp_path / name) for name in ("moved.nii", "out.nii.gz"))
    poses = known_motion.read_motion(tmp_path / "motion.tsv", tmp_path / "moved.nii")
    expected = ndimage.affine_transform(moved.get_fdata()[..., -1], mode="reflect", order=3,
                                        matrix=np.linalg.inv(head[1]) @ poses[-1] @ head[1])
    inner = np.s_[4:-4, 4:-4, 4:-4]  # What no movement took out of view.
    assert abs(result.get_fdata()[..., -1] - expected)[inner].max() < 0.2  # Of about 1,000.


@pytest.mark.skipif(not shutil.which("3dvolreg"), reason="AFNI is not installed: tools/run afni")
def test_no_worse_than_3dvolreg(head, tmp_path):
    ours, truth = errors_mm(head, tmp_path)
    run = tmp_path / "moved.nii"
    theirs = known_motion.misalignment_mm(run, truth, afni.volreg_poses(run))
    assert ours.mean() <= theirs.mean() < 0.2


def test_a_slab_of_four_slices_is_stable(head, tmp_path):
    assert errors_mm(head, tmp_path, slice(13, 17))[0].max() < 0.2


def test_the_motion_table_has_fmripreps_columns(simulated, tmp_path):
    image = preprocess(simulated.bold[0], tmp_path, "--motion", tmp_path / "m.tsv",
                       *settings("run.discard_volumes=3"))
    rows = read_tsv((tmp_path / "m.tsv").read_text())
    assert list(rows[0]) == ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z",
                             "framewise_displacement"]
    assert len(rows) == image.shape[3] == 75 and rows[0]["framewise_displacement"] == "n/a"
    table = np.genfromtxt(tmp_path / "m.tsv", skip_header=1)
    assert np.allclose(table[0, :6], 0)
    assert np.allclose(table[1:, 6], abs(np.diff(table[:, :6], axis=0)) @ [1, 1, 1, 50, 50, 50],
                       atol=1e-5)


@pytest.mark.parametrize("fwhm_mm", [0, 3, 8])
def test_smoothing_matches_scipy(simulated, tmp_path, fwhm_mm):
    source = nib.load(simulated.bold[0])
    image = preprocess(simulated.bold[0], tmp_path,
                       *settings("preprocess.motion=false", f"preprocess.fwhm_mm={fwhm_mm}"))
    sigma = fwhm_mm / np.sqrt(8 * np.log(2)) / np.array(source.header.get_zooms()[:3])
    expected = ndimage.gaussian_filter(source.get_fdata(), [*sigma, 0])
    assert abs(image.get_fdata() - expected).max() <= (0.05 if fwhm_mm else 0)  # Of about 1,000.
    assert np.allclose(image.affine, source.affine, atol=1e-4)
    assert np.allclose(image.get_qform(), source.affine, atol=1e-4)
    assert image.header.get_zooms()[3] == 2


@pytest.mark.parametrize("kind, order, dtype", [
    (nib.Nifti1Image, ">", "i2"), (nib.Nifti2Image, "<", "f8"), (nib.Nifti2Image, ">", "f4"),
    (nib.Nifti1Image, "<", "u1"), (nib.Nifti1Image, "<", "u2"), (nib.Nifti1Image, ">", "i4")])
def test_every_kind_of_nifti_reads_as_in_nibabel(simulated, tmp_path, kind, order, dtype):
    source = nib.load(simulated.bold[0]).slicer[..., :3]
    image = kind(source.get_fdata() + 0.25, source.affine, kind.header_class(endianness=order),
                 dtype=dtype)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 1500
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"x" * 100))
    nib.save(image, tmp_path / "in.nii")
    result = preprocess(tmp_path / "in.nii", tmp_path,
                        *settings("preprocess.motion=false", "preprocess.fwhm_mm=0"))
    assert np.allclose(result.get_fdata(), nib.load(tmp_path / "in.nii").get_fdata(), atol=1e-3)
    assert result.header.get_zooms()[3] == 1.5
