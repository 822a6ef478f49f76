"""What train prints for simulated sessions, beside what its model does with fresh runs."""
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from daemon import boldloop, read_tsv

FIGURES = ("printed", "fresh runs", "flagged", "says chance", "says motion")
TRAINING_RUNS, FRESH_RUNS = 8, 4


def session_figures(seed: int, simulation: Sequence[str], options: Sequence[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), TRAINING_RUNS + FRESH_RUNS
        boldloop("simulate", "-o", folder, "--runs", str(count), "--seed", str(seed),
                 "--size", "32x32x20", *simulation)
        bold, events = ([folder / f"run-{k + 1}_{kind}" for k in range(count)]
                        for kind in ("bold.nii.gz", "events.tsv"))
        report = json.loads(boldloop(
            "train", "--bold", *bold[:TRAINING_RUNS], "--events", *events[:TRAINING_RUNS],
            "-o", folder / "model", "--json", *options))["decoders"][0]
        rows = [row for k in range(TRAINING_RUNS, count) for row in read_tsv(boldloop(
            "decode", "--model", folder / "model", "--bold", bold[k], "--events", events[k]))]
    fresh = np.mean([row["predicted"] == row["label"] for row in rows if row["label"] != "n/a"])
    warnings = " ".join(report["warnings"])
    return [report["accuracy"], float(fresh), report["flagged_share"], "chance" in warnings,
            "head motion" in warnings]


def figures(count: int, simulation: str, options: Sequence[str] = ()) -> NDArray[np.float64]:
    """A row of FIGURES for each session."""
    return np.array([session_figures(seed, simulation.split(), options)
                     for seed in range(1, count + 1)])


def print_table(count: int, options: Sequence[str]) -> None:
    print(f"\n{f'{count} simulated sessions, chance 0.25':<38}",
          *(f"{name:>12}" for name in [*FIGURES, "error of gap"]))
    moving = "--signal 0 --task-motion-mm 1.5"
    for name, simulation, more in (
            ("A weak response", "--signal 0.6", ""), ("Pure noise", "--signal 0", ""),
            ("Only the head follows the task", moving, ""),
            ("The same, without motion regression", moving, "--set nuisance.motion=false")):
        table = figures(count, simulation, [*options, *more.split()])
        error = np.std(table[:, 0] - table[:, 1]) / np.sqrt(count)
        cells = [f"{x:>12.3f}" for x in np.append(table.mean(0), error)]
        print(f"{name:<38}", *cells, flush=True)
