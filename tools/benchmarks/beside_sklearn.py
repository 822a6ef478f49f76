"""Grid searches and permutation tests beside scikit-learn's, on the same samples and one thread."""
import itertools
import json
from pathlib import Path

import nibabel as nib
import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, permutation_test_score
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from daemon import boldloop, print_ratio, read_tsv, seconds
from known_motion import Array

GRID = [2.0 ** power for power in range(-10, 11)]
PLAIN = [f"--set={key}" for key in (
    "preprocess.motion=false", "preprocess.fwhm_mm=0", "preprocess.despike=false", "labels.lag_s=0",
    "nuisance.global=false", "offline.whole_run=true", "glm.high_pass_s=0", "select.scheme=none",
    "features.whiten=false")]


def write_runs(folder: Path, sizes: list[int], class_count: int,
               shape: tuple[int, int, int]) -> list[str | Path]:
    """Each sample is one volume of noise, with a pattern that is hard but possible to decode."""
    random = np.random.default_rng(1)
    patterns = random.normal(0, 2.5 / np.prod(shape) ** 0.35, (class_count, *shape))
    nib.save(nib.Nifti1Image(np.ones(shape, np.uint8), np.eye(4)), folder / "mask.nii")
    anatomy = 1000 + 100 * random.random(shape)
    for run, size in enumerate(sizes):
        labels = random.permutation(size) % class_count
        volumes = anatomy + 5 * random.normal(size=(2 * size + 1, *shape))
        volumes[1::2] += 5 * patterns[labels]
        image = nib.Nifti1Image(np.moveaxis(volumes, 0, -1).astype(np.float32), np.eye(4))
        image.header.set_zooms((1, 1, 1, 10))
        nib.save(image, folder / f"{run}.nii")
        (folder / f"{run}.tsv").write_text("onset\tduration\ttrial_type\n" + "".join(
            f"{20 * k + 10}\t10\tc{label}\n" for k, label in enumerate(labels)))
    return ["--bold", *[folder / f"{run}.nii" for run in range(len(sizes))], "--events",
            *[folder / f"{run}.tsv" for run in range(len(sizes))], "--mask", folder / "mask.nii",
            *PLAIN]


def samples_of(inputs: list[str | Path], scratch: Path) -> tuple[Array, Array, Array]:
    rows = read_tsv(boldloop("samples", *inputs, "-o", scratch / "samples.nii"))
    features = nib.load(scratch / "samples.nii").get_fdata().reshape(-1, len(rows)).T
    return (np.ascontiguousarray((features - features.mean(0)) / features.std(0)),
            np.array([row["label"] for row in rows]), np.array([int(row["run"]) for row in rows]))


def compare_search(shape: tuple[int, int, int], target: float, scratch: Path) -> None:
    inputs = write_runs(scratch, [40, 40, 40, 36, 36, 40], 4, shape)
    study = json.loads(boldloop("compare", *inputs, "--sweep", "svm.kernel=rbf", "--json",
                                "--threads=1", f"--set=svm.c={GRID}", f"--set=svm.gamma={GRID}"))
    # The last fold searches the first five runs.
    outcome = study["participants"][0]["outcomes"][0]
    features, labels, runs = samples_of(inputs, scratch)
    features, labels, runs = features[runs < 6], labels[runs < 6], runs[runs < 6]

    def search(classifier: SVC, data: Array, grid: object) -> None:
        GridSearchCV(classifier, grid, cv=LeaveOneGroupOut(), refit=False).fit(data, labels,
                                                                               groups=runs)

    def search_kernels() -> None:
        distances = euclidean_distances(features, squared=True)
        for gamma in GRID:
            search(SVC(kernel="precomputed"), np.exp(-gamma * distances), {"C": GRID})
    some = [{"C": [c], "gamma": [gamma]} for c, gamma in itertools.product(GRID[2::8], repeat=2)]
    with threadpool_limits(1):
        whole_s = seconds(lambda: search(SVC(), features, some), 1) * len(GRID) ** 2 / len(some)
        precomputed_s = seconds(search_kernels, 1)
    name = f"{len(labels)}x{features.shape[1]}"
    for kind, folds in ("by vote", outcome["folds"]), ("with calibration", outcome["live_folds"]):
        ours_s = folds[-1]["train_s"]
        print_ratio(f"{name} {kind}: GridSearchCV, from 9 points", ours_s, whole_s, "s", target)
        print_ratio(f"{name} {kind}: on precomputed kernels", ours_s, precomputed_s, "s", 4)


def compare_searches(scratch: Path) -> None:
    print("\n== RBF, a 21x21 grid, 5 folds, beside scikit-learn ==")
    compare_search((10, 10, 10), 30, scratch)
    compare_search((40, 25, 20), 400, scratch)


def compare_permutations(scratch: Path) -> None:
    print("\n== 5,000 permutations, 8 folds, 64x1,000, beside scikit-learn ==")
    inputs = write_runs(scratch, [8] * 8, 2, (10, 10, 10))
    features, labels, runs = samples_of(inputs, scratch)
    with threadpool_limits(1):
        theirs_s = 25 * seconds(lambda: permutation_test_score(
            SVC(kernel="linear", C=1), features, labels, groups=runs, cv=LeaveOneGroupOut(),
            n_permutations=199), 1)
    ours_s = seconds(lambda: boldloop("permute", *inputs, "--set=svm.c=1", "--threads", "1"), 1)
    print_ratio("The whole process: permutation_test_score, from 200", ours_s, theirs_s, "s", 10)
