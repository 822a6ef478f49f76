"""AFNI's 3dvolreg, at the settings that real-time tools run it with."""
import os
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np

from known_motion import Array

REAL_TIME = "-heptic -maxite 9 -x_thresh 0.05 -rot_thresh 0.07 -zpad 0 -base 0".split()


def volreg(run: Path, *options: str) -> None:
    subprocess.run(["3dvolreg", *REAL_TIME, "-prefix", "NULL", *options, run.name],
                   cwd=run.parent, env={**os.environ, "OMP_NUM_THREADS": "1"},
                   check=True, capture_output=True)


def volreg_poses(run: Path) -> list[Array]:
    """Its estimates as world transforms. It works in LPS, on the nearest upright grid."""
    volreg(run, "-overwrite", "-1Dmatrix_save", "volreg.aff12.1D")
    image = nib.load(run)
    axes = image.affine[:3, :3]
    upright = image.affine.copy()
    upright[:3, :3] = np.sign(axes) * (abs(axes) == abs(axes).max(0)) * np.linalg.norm(axes, axis=0)
    to_afni = np.diag([-1, -1, 1, 1]) @ upright @ np.linalg.inv(image.affine)
    return [np.linalg.inv(to_afni) @ np.r_[row, 0, 0, 0, 1].reshape(4, 4) @ to_afni
            for row in np.loadtxt(run.parent / "volreg.aff12.1D")]
