"""Single-volume accuracy on public runs, beside two usual pipelines in scikit-learn."""
import argparse
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from numpy.typing import NDArray
from scipy import signal
from sklearn.svm import SVC

import honesty
from daemon import boldloop, read_tsv

Array = NDArray[Any]
Row = dict[str, str]
Split = tuple[Sequence[int], Sequence[int]]

HALVES: list[Split] = [(range(6), range(6, 12)), (range(0, 12, 2), range(1, 12, 2))]
HAXBY_SPLITS = HALVES + [(test, train) for train, test in HALVES]


@dataclass
class Task:
    name: str
    folder: Path
    classes: str
    splits: list[Split]
    lag_s: float
    discard: int
    has_schedule: bool = True

    def files(self, kind: str, runs: Sequence[int]) -> list[Path]:
        found = sorted(self.folder.glob(f"run-*_{kind}"))
        return [found[run] for run in runs]

    def labels(self, run: int) -> Array:
        """For each kept volume, its class or ""."""
        image = nib.load(self.files("bold.nii.gz", [run])[0])
        time_s = np.arange(self.discard, image.shape[3]) * image.header.get_zooms()[3] - self.lag_s
        labels = np.full(len(time_s), "", object)
        for event in read_tsv(self.files("events.tsv", [run])[0].read_text()):
            since_s = time_s - float(event["onset"])
            if event["trial_type"] in self.classes.split(","):
                labels[(since_s >= 0) & (since_s < float(event["duration"]))] = event["trial_type"]
        return labels


def tasks(data: Path) -> list[Task]:
    haxby, four = data / "haxby2001", "face,house,cat,chair"
    others = "bottle,scissors,scrambledpix,shoe"
    leave_one_out: list[Split] = [([1, 2], [0]), ([0, 2], [1]), ([0, 1], [2])]
    three = "living,non_living,gaussian"
    return [Task("Haxby, four classes", haxby, four, HAXBY_SPLITS, 0, 0),
            Task("Haxby, eight classes", haxby, f"{four},{others}", HAXBY_SPLITS, 0, 0),
            Task("Haxby, four, no schedule", haxby, four, HAXBY_SPLITS, 0, 0, False),
            Task("decnef, leave one run out", data / "decnef", three, leave_one_out, 4, 5),
            Task("Haxby, the other four", haxby, others, HAXBY_SPLITS, 0, 0),
            Task("decnef, no schedule", data / "decnef", three, leave_one_out, 4, 5, False)]


def our_rows(task: Task, scratch: Path, options: Sequence[str] = ()) -> list[Row]:
    """What decode makes of each labelled volume of each split's test runs."""
    model, mask, rows = scratch / "model", task.folder / "mask.nii.gz", []
    for train, test in task.splits:
        boldloop("train", "--bold", *task.files("bold.nii.gz", train), "--events",
                 *task.files("events.tsv", train), "--classes", task.classes, "-o", model,
                 *(["--mask", str(mask)] if mask.exists() else []),
                 "--set", f"labels.lag_s={task.lag_s}",
                 "--set", f"run.discard_volumes={task.discard}", *options)
        for run in test:
            events = task.files("events.tsv", [run])[0]
            schedule = ["--events", str(events)] if task.has_schedule else []
            table = read_tsv(boldloop("decode", "--model", model, "--bold",
                                      *task.files("bold.nii.gz", [run]), *schedule))
            rows += [row | {"label": label}
                     for row, label in zip(table[task.discard:], task.labels(run)) if label]
    return rows


def accuracy(rows: list[Row]) -> float:
    return float(np.mean([row["predicted"] == row["label"] for row in rows]))


def calibration_error(rows: list[Row]) -> float:
    """Over ten bins of the highest probability: how far it is from the share that was right."""
    answered = [row for row in rows if row["predicted"] != "n/a"]
    confidence = np.array([float(row[f"p_{row['predicted']}"]) for row in answered])
    is_right = np.array([row["predicted"] == row["label"] for row in answered])
    excess = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - is_right)
    return float(abs(excess).sum() / len(answered))


def cumulative_z(values: Array) -> Array:
    counts = np.arange(1, len(values) + 1)[:, None]
    mean = values.cumsum(0) / counts
    variance = np.maximum((values ** 2).cumsum(0) / counts - mean ** 2, 1e-6)
    return np.asarray((values - mean) / np.sqrt(variance))


def whole_run_z(values: Array) -> Array:
    detrended = signal.detrend(values, axis=0)
    return np.asarray(detrended / np.maximum(detrended.std(0), 1e-6))


def their_accuracy(task: Task, normalise: Callable[[Array], Array], mask: Array) -> float:
    runs = []
    for run in range(1 + max(max(train) for train, _ in task.splits)):
        image, labels = nib.load(task.files("bold.nii.gz", [run])[0]), task.labels(run)
        values = normalise(image.get_fdata()[mask].T[task.discard:])
        runs.append((values[labels != ""], labels[labels != ""]))
    hits = []
    for split in task.splits:
        (x, y), (test_x, test_y) = ([np.concatenate([runs[run][i] for run in side]) for i in (0, 1)]
                                    for side in split)
        svm = SVC(kernel="precomputed", C=1).fit(x @ x.T, y)
        hits += list(svm.predict(test_x @ x.T) == test_y)
    return float(np.mean(hits))


def print_table(data: Path, scratch: Path, options: Sequence[str]) -> None:
    columns = ("real-time", "offline", "boldloop", "flagged", "calibration error")
    print(f"{'Single volumes of unseen runs':<30}", *(f"{name:>10}" for name in columns))
    for task in tasks(data):
        rows = our_rows(task, scratch, options)
        boldloop("inspect", scratch / "model", "--save-mask", scratch / "mask.nii")
        mask = nib.load(scratch / "mask.nii").get_fdata() > 0
        figures = (their_accuracy(task, cumulative_z, mask),
                   their_accuracy(task, whole_run_z, mask), accuracy(rows),
                   np.mean([row["status"] != "ok" for row in rows]), calibration_error(rows))
        print(f"{task.name:<30}", *(f"{figure:>10.3f}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", default=[], help="a setting for training")
    parser.add_argument("--sessions", type=int, default=20, help="simulated, for each row")
    arguments = parser.parse_args()
    options = [word for each in arguments.set for word in ("--set", each)]
    with tempfile.TemporaryDirectory() as scratch:
        if data := os.environ.get("BOLDLOOP_TEST_DATA"):
            print_table(Path(data), Path(scratch), options)
        else:
            print("BOLDLOOP_TEST_DATA is not set, so there are only simulated runs.")
        if arguments.sessions > 0:
            honesty.print_table(arguments.sessions, options)


if __name__ == "__main__":
    main()
