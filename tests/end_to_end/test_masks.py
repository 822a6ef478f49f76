"""A mask is held against the run's space, field of view and brain."""
import nibabel as nib
import numpy as np
import pytest
from nibabel.processing import conform, resample_from_to, resample_to_output
from scipy.ndimage import gaussian_filter

from harness import boldloop, refusal, save_like, settings
from sessions import Lab, write_box

BOX = np.s_[14:20, 10:15, 9:13]


@pytest.fixture(scope="module")
def head(decnef, tmp_path_factory):
    """Arguments that train on the start of a real run."""
    folder = tmp_path_factory.mktemp("head")
    nib.save(nib.load(decnef.bold[0]).slicer[..., :110], folder / "bold.nii")
    return ["train", "--bold", folder / "bold.nii", "--events", decnef.events[0], "--classes",
            "living,non_living", *settings("select.count=20"), "-o", folder / "model"]


def placed(training, mask):
    boldloop(*training, "--mask", mask)
    used = training[-1].with_name("used.nii")
    boldloop("inspect", training[-1], "--save-mask", used)
    return nib.load(used).get_fdata() > 0


def save(path, voxels, affine):
    nib.save(nib.Nifti1Image(voxels.astype("f4"), affine), path)
    return path


def test_the_cases(head, cases):
    assert "template's space" in refusal(*head, "--mask",
                                         cases / "template-mask" / "amygdala_mni.nii.gz")
    assert "288 of its 2880" in refusal(*head, "--mask", cases / "mostly-unscanned" / "roi.nii.gz")
    right = nib.load(cases / "mask-without-position" / "right.nii.gz").get_fdata() > 0
    for name in ("roi.img", "roi_codes0.nii.gz"):
        assert np.array_equal(placed(head, cases / "mask-without-position" / name), right)
    assert right.sum() == 1920


def test_a_templates_mask_is_known_whatever_its_header_says(head, cases, data, tmp_path):
    amygdala = nib.load(cases / "template-mask" / "amygdala_mni.nii.gz")
    pines = nib.load(data / "templates" / "pines_weights.nii.gz")
    grey = nib.load(data / "templates" / "mni152_2009a_gm.nii.gz")
    images = {"as is": amygdala, "FSL's": resample_from_to(amygdala, pines, order=0),
              "coarse": amygdala.slicer[::3, ::3, ::3],
              "cut": amygdala.slicer[50:85, 110:135, 35:70],
              "conformed": conform(amygdala, order=0),
              "fsaverage's": resample_from_to(amygdala, ((256,) * 3, nib.affines.from_matvec(
                  np.eye(3), [-128] * 3)), order=0),
              "grey": nib.Nifti1Image((grey.get_fdata() > 0.5).astype("u1"), grey.affine)}
    for name, image in images.items():
        mask = save(tmp_path / "mask.nii", image.get_fdata(), image.affine)
        assert "template's space" in refusal(*head, "--mask", mask), name
    # On a grid that gives nothing away, it still does not lie on this brain.
    turned = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.01)) @ grey.affine
    assert "outside the brain" in refusal(*head, "--mask", save(
        tmp_path / "mask.nii", images["grey"].get_fdata(), turned))


@pytest.mark.parametrize("voxel_mm, corner_mm", [
    ([3, 3, 3.5], [-96.5, -132.5, -78.5]), ([2.4] * 3, [-96.5, -132.5, -78.5]),
    ([3.125, 3.125, 4], [-96, -132, -78]), ([-0.7, 0.7, 0.7], [90, -126, -72]),
    ([-2.2, 2.2, 2.2], [89.1, -125.8, -71.1])])
def test_a_resampled_template_is_known_when_cropped(head, tmp_path, voxel_mm, corner_mm):
    whole = nib.affines.from_matvec(np.diag(voxel_mm), corner_mm)
    first = np.round((np.array([-20, -40, 10]) - corner_mm) / voxel_mm)
    cropped = whole @ nib.affines.from_matvec(np.eye(3), first)
    box = np.pad(np.ones(np.abs(25 // np.array(voxel_mm)).astype(int)), 1)
    assert "template's space" in refusal(*head, "--mask", save(tmp_path / "mask.nii", box, cropped))
    # A scanner's grid of such voxels lies anywhere.
    cropped[:3, 3] += [0.37, -0.11, 0.23]
    assert placed(head, save(tmp_path / "mask.nii", box, cropped)).any()


def test_a_small_map_of_probabilities_is_no_mask(head, cases, tmp_path):
    right = nib.load(cases / "mask-without-position" / "right.nii.gz")
    inside = right.get_fdata() > 0
    blurred = gaussian_filter(inside.astype("f4"), 1.2, truncate=3)
    for voxels in blurred, np.round(100 * blurred), blurred * (blurred > 0.02):
        assert "as of probabilities" in refusal(*head, "--mask", save(
            tmp_path / "mask.nii", voxels, right.affine))
    # Thresholded maps, and a few labels, mean all their voxels.
    for voxels in blurred * inside, 12 * blurred * inside, inside * np.where(blurred > 0.9, 53, 2):
        assert np.array_equal(placed(head, save(tmp_path / "mask.nii", voxels, right.affine)),
                              inside)


def test_the_participants_own_masks_are_taken_on_any_grid(head, cases, tmp_path):
    right = nib.load(cases / "mask-without-position" / "right.nii.gz")
    inside = right.get_fdata() > 0
    mislabelled = nib.Nifti1Image(inside.astype("u1"), right.affine)
    mislabelled.set_sform(right.affine, "mni")
    whole_mm = nib.affines.from_matvec(np.eye(3), [-110, -110, -70])
    for image in (mislabelled, conform(right, order=0), resample_to_output(right, 1, order=0),
                  resample_from_to(right, ((220, 220, 150), whole_mm), order=0)):
        nib.save(image, tmp_path / "mask.nii")
        assert (placed(head, tmp_path / "mask.nii") != inside).sum() < 20


def test_a_mask_with_no_position_needs_the_runs_matrix(head, cases, tmp_path):
    lost = nib.load(cases / "mask-without-position" / "roi.img")
    inside = lost.get_fdata() > 0
    assert np.array_equal(placed(head, save(tmp_path / "unit.nii", inside, np.eye(4))), inside)
    assert "made up" in refusal(*head, "--mask", save(tmp_path / "made.nii", inside, lost.affine))
    nib.save(nib.AnalyzeImage(np.ones((64, 64, 30), "u1"), None), tmp_path / "roi.img")
    assert "has no position" in refusal(*head, "--mask", tmp_path / "roi.img")


def test_normalised_runs_take_a_templates_masks(simulated, tmp_path):
    affine = nib.affines.from_matvec(np.diag([4, 4.5, 5.5]), [-94, -124, -60])
    runs = [tmp_path / f"{k}.nii" for k in range(2)]
    for source, path in zip(simulated.bold, runs):
        image = nib.load(source)
        nib.save(nib.Nifti1Image(np.asarray(image.dataobj), affine, image.header), path)
    ball = np.linalg.norm(np.indices((91, 109, 91)).T - [45, 40, 45], axis=-1).T < 9
    mask = save(tmp_path / "ball.nii", ball, nib.affines.from_matvec(np.diag([-2, 2, 2]),
                                                                     [90, -126, -72]))
    training = ["train", "--bold", *runs, "--events", *simulated.events[:2], "-o", tmp_path / "m"]
    assert placed(training, mask).sum() * 4 * 4.5 * 5.5 == pytest.approx(ball.sum() * 8, rel=0.1)


def test_a_slab_takes_a_mask_of_the_whole_brain(simulated, model, tmp_path):
    boldloop("inspect", model, "--save-mask", tmp_path / "brain.nii")
    nib.save(nib.load(simulated.bold[0]).slicer[:, :, 9:15], tmp_path / "0.nii")
    nib.save(nib.load(simulated.bold[1]).slicer[:, :, 9:15], tmp_path / "1.nii")
    used = placed(["train", "--bold", tmp_path / "0.nii", tmp_path / "1.nii", "--events",
                   *simulated.events[:2], "-o", tmp_path / "m"], tmp_path / "brain.nii")
    assert np.array_equal(used, nib.load(tmp_path / "brain.nii").get_fdata()[:, :, 9:15] > 0)


def test_what_is_no_region_is_refused_before_the_scan(start, simulated, tmp_path):
    box = write_box(tmp_path / "box.nii", simulated.bold[0], BOX)
    lab = Lab(start, tmp_path, feedback_kind="region")
    random = np.random.default_rng(0)
    template = nib.affines.from_matvec(np.diag([-2, 2, 2]), [90, -126, -72])
    for regions, words in [
            ([box, box], "uses 1 of the 2 masks"),
            (save_like(box, tmp_path / "t.nii", lambda v: v * random.normal(size=v.shape)),
             "signed map"),
            (save_like(box, tmp_path / "atlas.nii", lambda v: v.cumsum(0, "i2") * v), "an atlas"),
            (save_like(box, tmp_path / "blur.nii", lambda v: gaussian_filter(v.astype("f4"), 1)),
             "faint in many places"),
            (save_like(box, tmp_path / "empty.nii", lambda v: 0 * v), "is empty"),
            (save(tmp_path / "mni.nii", np.ones((91, 109, 91)), template), "template's space")]:
        lab.configure(feedback_regions=regions)
        assert words in lab.refusal()
    lab.configure(feedback_kind="difference", feedback_regions=[box, box])
    assert "one mask twice" in lab.refusal()


def test_a_region_that_misses_the_head_gives_no_feedback(start, simulated, tmp_path):
    image = nib.load(simulated.bold[0])
    column = np.zeros((48, 48, 90))
    column[20:28, 20:28, 18:] = 1
    lab = Lab(start, tmp_path, feedback_kind="region",
              feedback_regions=save(tmp_path / "column.nii", column, image.affine)).serve()
    predictions = lab.play(simulated.bold[0])
    assert {each["status"] for each in predictions} == {"no_model"}
    assert "640 of its 4608 voxels were scanned" in predictions[-1]["detail"]
    assert len(lab.messages("notice", status="no_model")) == 1
