"""boldloop's latency and registration error beside 3dvolreg's, on the same runs."""
import argparse
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import zmq

import afni
import beside_pydicom
import known_motion
from daemon import boldloop, serving, time_answers
from peers import free_url, tcp, volume_messages


def volreg_ms(run: Path, discard: int, scratch: Path) -> float:
    """The slope between a short and a long uncompressed run, which leaves out start-up."""
    image = nib.load(run)
    counts = (10, min(int(image.shape[3]) - discard, 110))
    seconds = []
    for count in counts:
        nib.save(image.slicer[..., discard:discard + count], scratch / "timed.nii")
        repeats = []
        for _ in range(3):
            start = time.perf_counter()
            afni.volreg(scratch / "timed.nii")
            repeats.append(time.perf_counter() - start)
        seconds.append(statistics.median(repeats))
    return 1000 * (seconds[1] - seconds[0]) / (counts[1] - counts[0])


def live_ms(model: Path, run: Path, events: Path,
            interval_s: float) -> tuple[list[float], list[float]]:
    """Each volume's latency as the daemon reports it, and from this process's send to receive."""
    source = free_url()
    frames = [message.SerializeToString() for message in volume_messages(run, "bench")]
    with serving(model, events, source) as (context, display):
        scanner = context.socket(zmq.DEALER)
        scanner.connect(tcp(source))
        timed = time_answers(display, interval_s,
                             [partial(scanner.send, frame, copy=False) for frame in frames])
    return [stages["total"] for stages, _ in timed], [outside for _, outside in timed]


def print_errors(run: Path, discard: int, scratch: Path) -> None:
    image = nib.load(run)
    volume = np.asarray(image.dataobj[..., discard], float)
    middle = image.shape[2] // 2
    truth = [known_motion.pose(motion, image.affine, volume.shape)
             for motion in known_motion.random_motions(31, 3, 3, seed=1)]
    moved, table = scratch / "moved.nii", scratch / "motion.tsv"
    print("\nMisalignment after jumps of up to 3 mm and 3 degrees, with 1% noise")
    print(f"{'mm':<14}{'boldloop mean':>15}{'worst':>8}{'3dvolreg mean':>15}{'worst':>8}")
    for name, slices in (("whole volume", slice(None)),
                         ("four slices", slice(middle - 2, middle + 2))):
        known_motion.write_moved_run(moved, volume, image.affine, truth, slices)
        boldloop("preprocess", "--bold", moved, "-o", scratch / "out.nii", "--motion", table)
        estimates = (known_motion.read_motion(table, moved), afni.volreg_poses(moved))
        errors = [known_motion.misalignment_mm(moved, truth, poses) for poses in estimates]
        print(f"{name:<14}" + "".join(f"{e.mean():>15.3f}{e.max():>8.3f}" for e in errors))


def compare(folder: Path, discard: int, interval_s: float, scratch: Path) -> None:
    runs = [folder / f"run-{k}_bold.nii.gz" for k in (1, 2, 3)]
    events = [folder / f"run-{k}_events.tsv" for k in (1, 2, 3)]
    model = scratch / "model"
    boldloop("train", "--bold", *runs[:2], "--events", *events[:2],
             "--set", f"run.discard_volumes={discard}", "-o", model)
    peer_ms = volreg_ms(runs[2], discard, scratch)
    size = "x".join(map(str, nib.load(runs[2]).shape[:3]))
    print(f"\n== {folder.name}, {size}, a volume every {interval_s:g} s ==")
    print(f"{'ms for a volume':<36}{'median':>8}{'p99':>8}{'3dvolreg / median':>19}")
    print(f"{'3dvolreg, motion correction alone':<36}{peer_ms:>8.2f}")
    names = ("boldloop, arrival to publication", "boldloop, send to receive, outside")
    for name, ms in zip(names, live_ms(model, runs[2], events[2], interval_s)):
        median, p99 = np.percentile(ms, [50, 99])
        print(f"{name:<36}{median:>8.2f}{p99:>8.2f}{peer_ms / median:>19.1f}")
    print_errors(runs[2], discard, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interval-s", type=float, default=0.25, help="idle time between volumes")
    interval_s = parser.parse_args().interval_s
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if data := os.environ.get("BOLDLOOP_TEST_DATA"):
            compare(Path(data) / "decnef", 5, interval_s, scratch)
            beside_pydicom.compare(Path(data) / "mosaic-motion", interval_s, scratch)
        else:
            print("BOLDLOOP_TEST_DATA is not set, so only simulated runs are timed.")
        for size in ("64x64x34", "104x104x72"):
            folder = scratch / size / "simulated"
            boldloop("simulate", "--runs", "3", "--size", size, "-o", folder)
            compare(folder, 0, interval_s, scratch)


if __name__ == "__main__":
    main()
