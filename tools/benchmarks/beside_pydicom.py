"""The folder source on real mosaics, beside the time that pydicom takes to read one."""
import os
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pydicom

from daemon import boldloop, serving, time_answers


def pydicom_ms(files: list[Path], interval_s: float) -> list[float]:
    times = []
    for path in files:
        time.sleep(interval_s)
        start = time.perf_counter()
        pydicom.dcmread(path).pixel_array
        times.append(1000 * (time.perf_counter() - start))
    return times


def print_row(name: str, ms: list[float]) -> None:
    print(f"{name:<62}{np.median(ms):>8.2f}{np.percentile(ms, 99):>8.2f}")


def compare(folder: Path, interval_s: float, scratch: Path) -> None:
    files, events = sorted((folder / "dicom").iterdir()), folder / "events.tsv"
    model, export = scratch / "model", scratch / "export"
    boldloop("train", "--bold", folder / "dicom", "--events", events, "--classes", "rest,regulate",
             "-o", model)
    # With this loaded, the daemon gets no events, as on a network share.
    subprocess.run(["cc", "-shared", "-x", "c", "-o", scratch / "deaf.so", "-"], check=True,
                   input=b"int inotify_add_watch() { return 1; }")
    print(f"\n== {folder.name}, a file every {interval_s:g} s ==")
    print(f"{'ms for a file':<62}{'median':>8}{'p99':>8}")
    print_row("pydicom reads it", pydicom_ms(files, interval_s))
    for old_count in (0, 100_000):
        for preload in ("", str(scratch / "deaf.so")):
            staged = shutil.copytree(folder / "dicom", scratch / "staged", dirs_exist_ok=True)
            export.mkdir()
            for k in range(old_count):
                os.mknod(export / f"001_000003_{k:06}.dcm")
            with serving(model, events, f"folder:{export}", LD_PRELOAD=preload) as (_, display, _):
                timed = time_answers(display, interval_s, [
                    partial(os.rename, staged / path.name, export / path.name) for path in files])
            shutil.rmtree(export)
            if not old_count and not preload:
                print_row("boldloop reads and unpacks its tiles", [s["receive"] for s, _ in timed])
            print_row(f"file appears to answer received: {'polling' if preload else 'events'}, "
                      f"{old_count} old files", [outside for _, outside in timed])
