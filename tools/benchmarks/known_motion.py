"""Runs with known head movements, made with SciPy, and the error of an estimate of them."""
from pathlib import Path

import nibabel as nib
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

Array = NDArray[np.float64]


def pose(motion: Array, affine: Array, shape: tuple[int, ...]) -> Array:
    """The world transform that a row of boldloop's motion table stands for."""
    centre = affine[:3, :3] @ ((np.array(shape[:3]) - 1) / 2) + affine[:3, 3]
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", motion[3:6]).as_matrix()
    matrix[:3, 3] = centre + motion[:3] - matrix[:3, :3] @ centre
    return matrix


def random_motions(count: int, jump_mm: float, jump_deg: float, seed: int) -> Array:
    """A still first volume, then jumps of up to these sizes on every axis at once."""
    limits = np.repeat([jump_mm, np.radians(jump_deg)], 3)
    rng = np.random.default_rng(seed)
    motions = np.zeros((count, 6))
    for i in range(1, count):
        motions[i] = np.clip(motions[i - 1] + rng.uniform(-limits, limits), -limits, limits)
    return motions


def bright(volume: Array) -> NDArray[np.bool_]:
    return np.asarray(volume > volume.mean())


def write_moved_run(path: Path, volume: Array, affine: Array, poses: list[Array],
                    slices: slice = slice(None), noise_share: float = 0.01) -> None:
    """Moves the volume by each pose, adds noise, and then keeps only some slices."""
    rng = np.random.default_rng(0)
    noise = noise_share * volume[bright(volume)].mean()
    frames = []
    for matrix in poses:
        source = np.linalg.inv(affine) @ np.linalg.inv(matrix) @ affine
        moved = ndimage.affine_transform(volume, source, order=5, mode="nearest")
        frames.append(moved + rng.normal(0, noise, volume.shape))
    image = nib.Nifti1Image(np.stack(frames, -1).astype(np.float32), affine).slicer[:, :, slices]
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = 2
    image.set_qform(image.affine, 1)
    image.set_sform(image.affine, 1)
    nib.save(image, path)


def misalignment_mm(path: Path, truth: list[Array], estimate: list[Array]) -> Array:
    """For each moved volume, how far the estimate misplaces the head's voxels on average."""
    image = nib.load(path)
    voxels = np.argwhere(bright(np.asarray(image.dataobj[..., 0])))[::7]
    points = image.affine @ np.c_[voxels, np.ones(len(voxels))].T
    return np.array([np.linalg.norm((a - b) @ points, axis=0).mean()
                     for a, b in zip(truth[1:], estimate[1:], strict=True)])


def read_motion(table: Path, run: Path) -> list[Array]:
    image = nib.load(run)
    rows = np.genfromtxt(table, skip_header=1, usecols=range(6))
    return [pose(row, image.affine, image.shape) for row in rows]
