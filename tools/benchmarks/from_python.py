"""The Python package beside 3dvolreg, and what a lab's script adds to the live loop."""
import importlib
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

import afni
from beside_afni import live_ms, slope_ms
from daemon import print_ratio, seconds
from peers import ROOT


def installed_package(scratch: Path) -> Any:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps",
                    "--target", scratch / "site", ROOT], check=True, capture_output=True,
                   env={**os.environ, "BOLDLOOP_BUILD": str(ROOT / "build")})
    sys.path.insert(0, str(scratch / "site"))
    return importlib.import_module("boldloop")


def push_ms(run: Any, voxels: Any, interval_s: float) -> float:
    times_ms = []
    for index in range(min(voxels.shape[3], 110)):
        if interval_s:
            time.sleep(interval_s)
        start = time.perf_counter()
        if run.push(voxels[..., index]).status == "ok":
            times_ms.append(1000 * (time.perf_counter() - start))
    return float(np.median(times_ms))


def write_region(mask: Any, voxel_count: int, path: Path) -> None:
    """The mask's voxels that are nearest its centre."""
    inside = np.argwhere(mask.get_fdata())
    nearest = inside[np.argsort(np.linalg.norm(inside - inside.mean(0), axis=1))[:voxel_count]]
    region = np.zeros(mask.shape, np.uint8)
    region[tuple(nearest.T)] = 1
    nib.save(nib.Nifti1Image(region, mask.affine), path)


def measure(folder: Path, discard: int, interval_s: float, scratch: Path) -> None:
    runs = [folder / f"run-{k}_bold.nii.gz" for k in (1, 2, 3)]
    events = [folder / f"run-{k}_events.tsv" for k in (1, 2, 3)]
    model = installed_package(scratch).train(runs[:2], events[:2],
                                             settings={"run.discard_volumes": discard})
    voxels = np.asarray(nib.load(runs[2]).dataobj)
    print(f"\n== Python, on {folder.name}, {'x'.join(map(str, model.shape))}, beside 3dvolreg ==")
    peer_ms = slope_ms(afni.volreg, runs[2], discard, scratch)
    for name, pause_s, run_count in (("one after another", 0, 20), ("with pauses", interval_s, 1)):
        own_ms = [push_ms(model.start(events[2]), voxels, pause_s) for _ in range(run_count)]
        print_ratio(f"push, {name}, median", float(np.median(own_ms)), peer_ms, "ms", 25)
    for call in model.decode, model.clean:
        print_ratio(f"{call.__name__} of an array, for a volume",
                    1000 * seconds(lambda: call(voxels, events[2])) / voxels.shape[3], peer_ms,
                    "ms", 10)

    model.save(scratch / "model")
    write_region(model.maps()["mask"], 5000, scratch / "region.nii")
    (scratch / "lab.py").write_text("def score(frame): return frame.voxels.mean()")
    region_ms, script_ms = (np.median(live_ms(
        scratch / "model", runs[2], events[2], interval_s,
        f"--set=feedback.regions={scratch}/region.nii", *(f"--set={key}" for key in keys))[0])
        for keys in (["feedback.kind=region"], [f"feedback.python={scratch}/lab.py:score",
                                                f"feedback.interpreter={sys.executable}"]))
    print(f"Live on 5,000 voxels, median: {region_ms:.2f} ms for the kind region, and "
          f"{script_ms - region_ms:.2f} ms more for a script; target 0.5")
