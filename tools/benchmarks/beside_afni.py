"""The live loop, preprocess and train beside 3dvolreg, on the same runs."""
import os
import shutil
import socket
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import zmq

import afni
import known_motion
from daemon import boldloop, print_ratio, seconds, serving, time_answers
from peers import free_url, tcp, volume_messages

CLEANING = ["preprocess.slice_timing=true", "nuisance.drift=true"]


def slope_ms(work: Callable[[Path], object], run: Path, discard: int, scratch: Path) -> float:
    """For a volume, between a short and a long uncompressed run, which leaves out start-up."""
    image = nib.load(run)
    counts = (10, min(int(image.shape[3]) - discard, 110))
    times_s = []
    for count in counts:
        nib.save(image.slicer[..., discard:discard + count], scratch / "timed.nii")
        times_s.append(seconds(partial(work, scratch / "timed.nii")))
    return 1000 * (times_s[1] - times_s[0]) / (counts[1] - counts[0])


def live_ms(model: Path, run: Path, events: Path, interval_s: float,
            *options: str) -> tuple[list[float], list[float]]:
    """Each volume's latency as the daemon reports it, and from this process's send to receive."""
    source = free_url()
    frames = [message.SerializeToString() for message in volume_messages(run, "bench")[:110]]
    with serving(model, events, source, *options) as (context, display, _):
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
    shape = nib.load(runs[2]).shape

    def train(count: int, *keys: str) -> Path:
        boldloop("train", "--bold", *runs[:count], "--events", *events[:count], "-o",
                 scratch / "model", *[f"--set={key}" for key in
                                      (f"run.discard_volumes={discard}", *keys)])
        return scratch / "model"
    print(f"\n== {folder.name}, {'x'.join(map(str, shape[:3]))}, beside 3dvolreg alone ==")
    peer_ms = slope_ms(afni.volreg, runs[2], discard, scratch)
    own, outside = live_ms(train(2), runs[2], events[2], interval_s)
    print_ratio("Arrival to publication, median", float(np.median(own)), peer_ms, "ms", 25)
    print_ratio("The same, p99", float(np.percentile(own, 99)), peer_ms, "ms", 12)
    print(f"Send to receive, timed from outside: median {np.median(outside):.2f} ms, "
          f"p99 {np.percentile(outside, 99):.2f}")
    times = f"run.slice_times_s={np.linspace(0, 1.9, shape[2]).round(3).tolist()}"
    own, _ = live_ms(train(2, *CLEANING, times), runs[2], events[2], interval_s)
    print(f"With every cleaning stage on: median {np.median(own):.2f} ms, "
          f"p99 {np.percentile(own, 99):.2f}")
    own, _ = live_ms(train(2, "svm.kernel=rbf", "select.count=20000", "features.pca_variance=0.95"),
                     runs[2], events[2], interval_s)
    print_ratio("RBF with PCA on 20,000 voxels, median", float(np.median(own)), peer_ms, "ms", 12)
    print_ratio("preprocess, for a volume", slope_ms(
        lambda run: boldloop("preprocess", "--bold", run, "-o", scratch / "out.nii"),
        runs[2], discard, scratch), peer_ms, "ms", 8)
    print_ratio("train from three gzipped runs, on all cores", seconds(partial(train, 3)),
                3 * (shape[3] - discard) * peer_ms / 1000, "s", 4)
    print_errors(runs[2], discard, scratch)


def compare_mosaics(folder: Path, interval_s: float, scratch: Path) -> None:
    model, export, events = scratch / "model", scratch / "watched", folder / "events.tsv"
    boldloop("train", "--bold", folder / "dicom", "--events", events, "--classes", "rest,regulate",
             "-o", model)
    boldloop("convert", folder / "dicom", "-o", scratch / "mosaics.nii")
    staged = shutil.copytree(folder / "dicom", scratch / "copied")
    export.mkdir()
    times_ms = []
    with socket.socket(type=socket.SOCK_DGRAM) as display:
        display.bind(("127.0.0.1", 0))
        display.settimeout(30)
        sink = f"udp://127.0.0.1:{display.getsockname()[1]}"
        with serving(model, events, f"folder:{export}", "--sink", sink):
            for path in sorted(staged.iterdir()):
                time.sleep(interval_s)
                start = time.perf_counter()
                os.rename(path, export / path.name)
                display.recv(1 << 16)
                times_ms.append(1000 * (time.perf_counter() - start))
    print(f"\n== {folder.name}, beside 3dvolreg alone ==")
    print_ratio("A mosaic appears, until its datagram is received", float(np.median(times_ms)),
                slope_ms(afni.volreg, scratch / "mosaics.nii", 0, scratch), "ms", 10)
