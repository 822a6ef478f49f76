"""The build backend for pip. It needs nothing from the network, since scanner rooms have none.

BOLDLOOP_BUILD may name the folder of a build to go on with.
"""
import base64
import hashlib
import os
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BINARIES = "libboldloop.so", "boldloop-dicom", "boldloop-import"


def build_binaries(folder: Path) -> dict[str, bytes]:
    if not (folder / "CMakeCache.txt").exists():
        subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja"], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "boldloop_python", "--parallel",
                    str(len(os.sched_getaffinity(0)))], check=True)
    return {f"boldloop/{name}": (folder / name).read_bytes() for name in BINARIES}


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: Any = None,
                metadata_directory: Any = None) -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    # The library is plain C, so the wheel serves every Python.
    tag = "py3-none-" + sysconfig.get_platform().replace("-", "_")
    stem = f"{project['name']}-{project['version']}"
    with tempfile.TemporaryDirectory() as scratch:
        binaries = build_binaries(Path(os.environ.get("BOLDLOOP_BUILD", scratch)))
    files = {f"boldloop/{path.name}": path.read_bytes()
             for path in sorted((ROOT / "python" / "boldloop").iterdir()) if path.is_file()}
    info = f"{stem}.dist-info"
    files |= binaries | {f"{info}/LICENSE": (ROOT / "LICENSE").read_bytes()}
    files[f"{info}/METADATA"] = "".join([
        f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n",
        f"Summary: {project['description']}\nLicense: {project['license']['text']}\n",
        f"Requires-Python: {project['requires-python']}\n",
        *(f"Requires-Dist: {name}\n" for name in project["dependencies"])]).encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{info}/RECORD"] = "".join([*(record_line(*each) for each in files.items()),
                                       f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(Path(wheel_directory) / f"{stem}-{tag}.whl", "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in binaries else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"{stem}-{tag}.whl"


if __name__ == "__main__":
    print(Path(sys.argv[1]) / build_wheel(sys.argv[1]))
