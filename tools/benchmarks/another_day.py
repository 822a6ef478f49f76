"""A run as it would have been scanned in a later session."""
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

import known_motion


def write_run(path: Path, source: Path, seed: int, shape: tuple[int, int, int] = (70, 70, 40),
              voxel_mm: tuple[float, float, float] = (2.8, 2.8, 3.2)) -> None:
    """The head lies 15 mm and 10° away. The slices are placed anew by eye, so they follow it only
    to within 5 mm and 7°. The intensity has another scale, and the coil another profile."""
    image, rng = nib.load(source), np.random.default_rng(seed)

    def movement(mm: float, degrees: float) -> known_motion.Array:
        shift, axis = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
        angles = Rotation.from_rotvec(axis * np.radians(degrees)).as_euler("xyz")
        return known_motion.pose(np.r_[shift * mm, angles], image.affine, image.shape)

    head = movement(15, 10)
    resized = nib.affines.rescale_affine(image.affine, image.shape[:3], voxel_mm, shape)
    affine = head @ movement(5, 7) @ resized
    to_source = np.linalg.inv(head @ image.affine) @ affine
    gain = 3.7 * np.linspace(0.9, 1.1, shape[0])[:, None, None]
    voxels = np.asarray(image.dataobj, np.float32)
    frames = [gain * ndimage.affine_transform(voxels[..., k], to_source, output_shape=shape,
                                              mode="grid-constant") for k in range(image.shape[3])]
    later = nib.Nifti1Image(np.stack(frames, -1).astype(np.float32), affine)
    later.header.set_xyzt_units("mm", "sec")
    later.header["pixdim"][4] = image.header.get_zooms()[3]
    nib.save(later, path)
