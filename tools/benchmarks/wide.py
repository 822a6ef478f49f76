"""Every command, transport and kind of feedback, on inputs of other sizes than the usual."""
import json
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np

from daemon import boldloop
from peers import BINARY, free_url


def cost(*arguments: str | Path) -> str:
    result = subprocess.run(["/usr/bin/time", "-f", "%e %M", BINARY, *arguments], check=True,
                            capture_output=True, text=True)
    elapsed_s, memory_kb = result.stderr.split()[-2:]
    return f"{arguments[0]} {elapsed_s} s, {int(memory_kb) >> 10} MB"


def latency(*arguments: str | Path) -> str:
    report = json.loads(boldloop("bench", "--interval-ms", "50", "--json", *arguments))
    total, outside = (report["latency_ms"][clock] for clock in ("total", "outside"))
    return (f"median {total['median']:.2f} ms, p99 {total['p99']:.2f}; from outside "
            f"{outside['median']:.2f}; holds a TR of {report['shortest_tr_ms']:.0f} ms")


def simulate(folder: Path, size: str, count: int) -> tuple[list[Path], list[Path]]:
    boldloop("simulate", "--runs", str(count), "--size", size, "-o", folder)
    return sorted(folder.glob("*_bold.nii.gz")), sorted(folder.glob("*_events.tsv"))


def as_slab(run: Path) -> None:
    """Four slices through the response, at eight times the pace."""
    image = nib.load(run).slicer[:, :, 13:17]
    image.header.set_zooms((*image.header.get_zooms()[:3], 0.25))
    nib.save(nib.Nifti1Image(np.repeat(np.asarray(image.dataobj), 8, 3) + np.random.default_rng(1)
                             .integers(0, 10, (*image.shape[:3], 8 * image.shape[3]), np.int16),
                             image.affine, image.header), run)


def time_grids(scratch: Path) -> None:
    for size in "96x96x40", "160x160x96":
        runs, events = simulate(scratch / size, size, 2)
        if size == "96x96x40":
            for run in runs:
                as_slab(run)
        print(f"\n== {'x'.join(map(str, nib.load(runs[0]).shape))}, two runs ==")
        inputs: list[str | Path] = ["--bold", *runs, "--events", *events]
        model, out = scratch / "model", scratch / "out.nii"
        commands: list[list[str | Path]] = [
            ["train", *inputs, "-o", model], ["decode", "--model", model, "--bold", runs[0]],
            ["preprocess", "--bold", runs[0], "-o", out], ["convert", runs[0], "-o", out],
            ["report", model, "-o", scratch / "model.html"], ["permute", *inputs, "--count", "10"],
            ["compare", *inputs, "--sweep", "select.scheme=top,wf"]]
        for command in commands:
            print(cost(*command), flush=True)
        print("Live:", latency("--model", model, "--bold", runs[0], "--events", events[0]))


def time_transports(scratch: Path) -> None:
    runs, events = simulate(scratch, "64x64x34", 2)
    boldloop("train", "--bold", *runs, "--events", *events, "-o", scratch / "model")
    inputs: list[str | Path] = ["--model", scratch / "model", "--bold", runs[0],
                                "--events", events[0]]
    print("\n== Each source and sink at 64x64x34, a volume every 50 ms ==")
    (scratch / "export").mkdir()
    for scheme in "zmq", "afni", "fieldtrip", "murfi", "pyneal", "dicom", "folder":
        url = f"folder:{scratch / 'export'}" if scheme == "folder" else free_url()
        url = url.replace("zmq:", f"{scheme}:")
        print(f"In by {scheme:<10}", latency(*inputs, "--source", url))
    for scheme in "zmq+json", "tcp", "udp":
        print(f"Out by {scheme:<9}", latency(*inputs, "--sink", free_url().replace("zmq", scheme)))
    image = nib.load(runs[0])
    for k in 0, 1:
        box = np.zeros(image.shape[:3], np.uint8)
        box[18 + 20 * k:26 + 20 * k, 12:20, 10:16] = 1
        nib.save(nib.Nifti1Image(box, image.affine), scratch / f"{k}.nii")
    for kind in "evidence", "distance", "region", "difference", "correlation":
        print(f"{kind:<16}", latency(*inputs, f"--set=feedback.kind={kind}", "--set",
                                     f'feedback.regions=["{scratch}/0.nii", "{scratch}/1.nii"]'))


def time_training(scratch: Path) -> None:
    runs, events = simulate(scratch, "64x64x34", 42)
    print("\n== Training at 64x64x34 ==")
    for count in 4, 42:
        print(f"{48 * count} labelled volumes:", cost(
            "train", "--bold", *runs[:count], "--events", *events[:count], "-o", scratch / "model"))
    for k, table in enumerate(events[:8]):
        header, *rows = table.read_text().splitlines()
        table.write_text("\n".join([header, *[row + "ab"[k % 2] for row in rows]]))
    print("Eight classes in 384:", cost("train", "--bold", *runs[:8], "--events", *events[:8], "-o",
                                        scratch / "model"))
