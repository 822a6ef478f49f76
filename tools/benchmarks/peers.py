"""The scanner's end of the ZeroMQ source, written from the .proto files alone."""
import importlib
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SANITIZER = os.environ.get("BOLDLOOP_SANITIZER", "")
BINARY = ROOT / "build" / SANITIZER / "boldloop"
# Below those that the system gives to outgoing connections, which could take one meanwhile.
PORTS = iter(range(20_001 + 2 * (os.getpid() % 3000), 32_000, 2))


@cache
def schema(name: str) -> Any:
    """The Python module for one of the .proto files."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", "-I", ROOT / "proto", f"--python_out={folder}",
                        *(ROOT / "proto").glob("*.proto")], check=True)
        sys.path.insert(0, folder)
        return importlib.import_module(f"{name}_pb2")


def free_url() -> str:
    """The port below it is free too, for AFNI's data channel."""
    for port in PORTS:
        with socket.socket() as probe, socket.socket() as below, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            below.bind(("127.0.0.1", port - 1))
            return f"zmq://127.0.0.1:{port}"
    raise OSError("no port is free")


def tcp(url: str) -> str:
    return url.replace("zmq", "tcp", 1)


def volume_messages(run: Path, run_id: str) -> list[Any]:
    image = nib.load(run)
    voxels = np.asarray(image.dataobj)
    code = nib.nifti1.data_type_codes.code[voxels.dtype]
    grid = {"size": image.shape[:3], "to_world_mm": image.affine[:3].ravel()}
    return [schema("volume").ScannerMessage(run_id=run_id, volume={
        "index": k, "tr_s": image.header.get_zooms()[3], "grid": grid, "voxel_type": code,
        "voxels": voxels[..., k].tobytes(order="F")}) for k in range(image.shape[3])]
