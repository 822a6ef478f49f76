"""Atlas regions, on a real head and on scans whose true fit is known."""
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from nibabel.processing import resample_from_to, smooth_image
from scipy.spatial.transform import Rotation

from harness import boldloop, read_tsv, refusal

TEMPLATES = Path("/usr/share/mricron/templates")
SONG = "Fusiform,Temporal_Inf,Occipital_Inf,Occipital_Mid"


def movement(degrees, shift_mm, scales=(1, 1, 1)):
    return nib.affines.from_matvec(
        Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * scales, shift_mm)


def moved(image, transform):
    return nib.Nifti1Image(np.asarray(image.dataobj), transform @ image.affine)


def place(bold, output, regions, *options):
    table = boldloop("roi", "--bold", bold, "--regions", regions, "-o", output, *options).stdout
    return nib.load(output).get_fdata() > 0, {
        row["region"]: np.array([float(row[f"{axis}_mm"]) for axis in "xyz"])
        for row in read_tsv(table)}


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def test_the_papers_regions_lie_on_decnefs_visual_responses(decnef, decnef_model, tmp_path):
    mask, _ = place(decnef.bold[0], tmp_path / "roi.nii.gz", SONG)
    assert (tmp_path / "roi.png").read_bytes().startswith(b"\x89PNG")
    boldloop("inspect", decnef_model, "--save-maps", tmp_path)
    telling = nib.load(tmp_path / "rest_selected.nii.gz").get_fdata() > 0
    # They are a fourteenth of the brain.
    assert 2000 < mask.sum() < 3500 and mask[telling].mean() > 0.4

    assert "does not fit" in refusal("roi", "--bold", decnef.bold[0], "--regions", SONG, "--anat",
                                     TEMPLATES / "ch2.nii.gz", "-o", tmp_path / "other.nii")

    # The same head, lying otherwise in the scanner.
    first = nib.load(decnef.bold[0]).slicer[..., :1]
    nib.save(moved(first, movement((-15, 5, 8), (20, -30, 40))), tmp_path / "turned.nii")
    assert dice(mask, place(tmp_path / "turned.nii", tmp_path / "other.nii", SONG)[0]) > 0.93
    _, at = place(decnef.bold[0], tmp_path / "other.nii",
                  "fusiform_l,Fusiform_R,Temporal_Inf_R,Occipital_Mid_R")
    assert at["fusiform_l"][0] < -20 < 20 < at["Fusiform_R"][0] < at["Temporal_Inf_R"][0]
    assert at["Occipital_Mid_R"][2] > at["Fusiform_R"][2] + 15


@pytest.fixture(scope="module")
def slab(tmp_path_factory):
    """Four slices of inverted contrast, from a smaller head that has moved since its anatomy."""
    folder = tmp_path_factory.mktemp("slab")
    head, brain, labels = (nib.load(TEMPLATES / f"{name}.nii.gz")
                           for name in ("ch2", "ch2bet", "aal"))
    to_anat = movement((12, -4, 5), (5, 25, -15), (0.9, 0.94, 0.88))
    to_epi = movement((1.5, 0, -1), (1, -2, 2)) @ to_anat
    nib.save(moved(head, to_anat), folder / "anat.nii")
    t1 = brain.get_fdata(dtype=np.float32)
    t2 = smooth_image(nib.Nifti1Image(np.where(t1 > 0, 1600 - 8 * t1, 0), brain.affine), 2)
    grid = (96, 96, 4), nib.affines.from_matvec(np.diag([2, 2, 3.3]), (-90, -85, -28))
    epi = resample_from_to(moved(t2, to_epi), grid, order=1).get_fdata()
    noisy = abs(epi + np.random.default_rng(1).normal(0, 15, epi.shape)).astype(np.float32)
    nib.save(nib.Nifti1Image(noisy, grid[1]), folder / "slab.nii")
    truth = resample_from_to(moved(labels, to_epi), grid, order=0).get_fdata()
    return folder, np.isin(truth, (43, 44)) & (epi > 400)


def test_a_thin_slab_is_reached_through_the_anatomy(slab, tmp_path):
    folder, truth = slab
    mask, _ = place(folder / "slab.nii", tmp_path / "roi.nii", "Calcarine", "--anat",
                    folder / "anat.nii")
    assert truth.sum() > 500 and dice(mask, truth) > 0.9


def test_what_cannot_be_placed_is_refused(slab, tmp_path):
    folder, _ = slab

    def roi(*options):
        return refusal("roi", "--bold", folder / "slab.nii", "-o", tmp_path / "roi.nii", *options)
    assert "--anat" in roi("--regions", "Calcarine")
    assert "Calcarine_L" in roi("--regions", "Calcarin")
    nib.save(moved(nib.load(folder / "anat.nii"), movement((0, 0, 0), (0, 0, 400))),
             tmp_path / "elsewhere.nii")
    assert "does not fit" in roi("--regions", "Calcarine", "--anat", tmp_path / "elsewhere.nii")
    assert not (tmp_path / "roi.nii").exists()
