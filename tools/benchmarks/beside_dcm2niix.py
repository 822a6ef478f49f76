"""convert beside dcm2niix, as whole processes, on each vendor's series."""
import subprocess
from functools import partial
from pathlib import Path

from daemon import boldloop, print_ratio, seconds

CASES = ["siemens_mosaic_multiband", "siemens_mosaic_jpeg2000", "siemens_xa61_enhanced_multiband",
         "ge_slices_multiband_descending", "philips_classic", "philips_enhanced", "philips_parrec"]


def compare(data: Path, scratch: Path) -> None:
    print("\n== convert, beside dcm2niix ==")
    short = [data / "formats" / case / "in" for case in CASES]
    for folder in data / "mosaic-motion" / "dicom", *short:
        for ending, zips in (".nii", "n"), (".nii.gz", "y"):
            ours_s = seconds(partial(boldloop, "convert", folder, "-o", scratch / f"a{ending}"), 7)
            theirs_s = seconds(partial(
                subprocess.run, ["dcm2niix", "-w", "1", "-z", zips, "-o", scratch, folder],
                check=True, capture_output=True), 7)
            print_ratio(folder.parent.name + ending, 1000 * ours_s, 1000 * theirs_s, "ms", 1)
