"""boldloop's speed beside its peers, in one run. Real scans come from BOLDLOOP_TEST_DATA."""
import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import beside_afni
import beside_dcm2niix
import beside_nilearn
import beside_pydicom
import beside_sklearn
import endurance
import from_python
import wide
from daemon import boldloop


def simulate(size: str, scratch: Path) -> Path:
    boldloop("simulate", "--runs", "3", "--size", size, "-o", scratch / "simulated")
    return scratch / "simulated"


def simulated(size: str, interval_s: float, scratch: Path) -> None:
    beside_afni.compare(simulate(size, scratch), 0, interval_s, scratch)


def parts(data: Path, interval_s: float) -> dict[str, Callable[[Path], None]]:
    """Each takes a scratch folder. Those that begin with "real" need the data."""
    mosaics = data / "mosaic-motion"
    return {
        "real-live": lambda scratch: beside_afni.compare(data / "decnef", 5, interval_s, scratch),
        "small": lambda scratch: simulated("64x64x34", interval_s, scratch),
        "large": lambda scratch: simulated("104x104x72", interval_s, scratch),
        "real-mosaic": lambda scratch: beside_afni.compare_mosaics(mosaics, interval_s, scratch),
        "real-folder": lambda scratch: beside_pydicom.compare(mosaics, interval_s, scratch),
        "real-python": lambda scratch: from_python.measure(data / "decnef", 5, interval_s, scratch),
        "python": lambda scratch: from_python.measure(simulate("104x104x72", scratch), 0,
                                                      interval_s, scratch),
        "search": beside_sklearn.compare_searches,
        "permute": beside_sklearn.compare_permutations,
        "real-glm": lambda scratch: beside_nilearn.compare(data / "decnef", scratch),
        "real-convert": lambda scratch: beside_dcm2niix.compare(data, scratch),
        "endurance": endurance.measure_long_run,
        "console": lambda scratch: endurance.measure_company(interval_s, scratch),
        "grids": wide.time_grids,
        "transports": wide.time_transports,
        "training": wide.time_training}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(parts(Path(), 0))}")
    parser.add_argument("--interval-s", type=float, default=0.25, help="idle time between volumes")
    arguments = parser.parse_args()
    data = os.environ.get("BOLDLOOP_TEST_DATA", "")
    known = parts(Path(data), arguments.interval_s)
    if unknown := set(arguments.parts) - set(known):
        parser.error(f"there is no part {unknown.pop()}")
    for name in arguments.parts or known:
        if name.startswith("real") and not data:
            print(f"{name} is left out, since BOLDLOOP_TEST_DATA is not set.")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            known[name](Path(scratch))


if __name__ == "__main__":
    main()
