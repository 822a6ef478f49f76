"""One run's GLM and contrasts beside nilearn's, with the same model, brain and one thread."""
import json
import os
import statistics
import subprocess
from pathlib import Path

from daemon import boldloop, print_ratio
from peers import ROOT

# For nilearn's own Python. Its image is in memory, as ours is.
NILEARN = """
import sys, timeit
import nibabel as nib, pandas as pd
from nilearn.glm.first_level import FirstLevelModel
run, mask, events, noise = sys.argv[1:]
image, events = nib.load(run), pd.read_csv(events, sep="\\t")
image = nib.Nifti1Image(image.get_fdata(dtype="f"), image.affine)
names = sorted(set(events.trial_type))
def fit():
    model = FirstLevelModel(t_r=2, hrf_model="spm", high_pass=1 / 128, noise_model=noise,
                            mask_img=mask, reports=False).fit(image, events)
    for name in names:
        others = " + ".join(set(names) - {name})
        for contrast in name, f"{name} - ({others}) / {len(names) - 1}":
            model.compute_contrast(contrast, output_type="stat")
print(sorted(timeit.repeat(fit, number=1, repeat=3))[1])
"""


def compare(folder: Path, scratch: Path) -> None:
    runs, events = sorted(folder.glob("*_bold.nii.gz"))[:2], sorted(folder.glob("*_events.tsv"))[:2]
    inputs: list[str | Path] = ["--bold", *runs, "--events", *events]
    boldloop("train", *inputs, "-o", scratch / "model")
    boldloop("inspect", scratch / "model", "--save-mask", scratch / "mask.nii")
    print(f"\n== The GLM and six contrasts of one {folder.name} run, beside nilearn ==")
    for noise in "ar1", "ols":
        ours_s = statistics.median(json.loads(boldloop(
            "compare", *inputs, "--sweep", "select.scheme=wn", "--json", "--threads", "1",
            *[f"--set={key}" for key in (
                f"glm.noise={noise}", "compare.split=halves", "preprocess.despike=false",
                "nuisance.motion=false", "nuisance.global=false", "features.whiten=false")]
        ))["participants"][0]["outcomes"][0]["folds"][0]["glm_s"] for _ in range(3))
        theirs = subprocess.run(
            [ROOT / "build" / "nilearn" / "bin" / "python", "-c", NILEARN, runs[0],
             scratch / "mask.nii", events[0], noise], check=True, capture_output=True,
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
        print_ratio(noise, ours_s, float(theirs.stdout), "s", 10)
