"""boldloop-dicom, the program that parses DICOM for boldloop."""
import os
import shutil
import signal
import subprocess
from pathlib import Path

import nibabel as nib
import pytest

from dicoms import slice_files, small_run, write_all
from peers import BINARY, free_url
from sessions import until


def children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def test_it_is_up_before_the_first_file_and_its_death_costs_none(watch, tmp_path):
    run, export = small_run(tmp_path / "run.nii"), watch()
    child, = children(export.process.process.pid)
    assert Path(f"/proc/{child}/comm").read_text() == "boldloop-dicom\n"
    os.kill(child, signal.SIGKILL)
    until(lambda: has_ended(child))
    export.write(slice_files(run, "ge"))
    export.assert_gives(nib.load(run).get_fdata(), 2)


def test_it_ends_with_its_parent(watch):
    parent = watch().process.process
    child, = children(parent.pid)
    parent.kill()
    until(lambda: has_ended(child))


@pytest.mark.parametrize("mode, words", [(None, "is missing"), (0o644, "cannot be run"),
                                         (0o755, "did not start")])
def test_a_broken_installation_is_named_and_no_file_is_blamed(tmp_path, mode, words):
    alone, helper = shutil.copy(BINARY, tmp_path), tmp_path / "boldloop-dicom"
    if mode:
        helper.write_text("#!/bin/sh\nexit 127\n")
        helper.chmod(mode)
    folder = write_all(tmp_path / "in", slice_files(small_run(tmp_path / "run.nii"), "ge"))
    for command in (["convert", folder, "-o", tmp_path / "out.nii"],
                    ["replay", "--from", f"folder:{folder}", "--to", free_url()],
                    ["replay", "--from", free_url().replace("zmq", "dicom"), "--to", free_url()]):
        result = subprocess.run([alone, *command], capture_output=True, text=True, timeout=20)
        assert result.returncode == 2 and f"{helper}, which {words}" in result.stderr
        assert "nstall boldloop again" in result.stderr and "damaged" not in result.stderr
