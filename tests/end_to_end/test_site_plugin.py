import json
import subprocess

import nibabel as nib
import numpy as np
import pytest

from harness import assert_same_results, decode, probabilities, refusal, save_like, settings
from peers import ROOT


@pytest.fixture
def config(tmp_path):
    """Names the example, built against the installed header alone."""
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", tmp_path], check=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-I", "include",
                    ROOT / "examples" / "site_plugin.c", "-o", "site.so"], cwd=tmp_path, check=True)
    (tmp_path / "site.toml").write_text('[plugins]\nlibraries = ["site.so"]\n')
    return ["--config", tmp_path / "site.toml"]


def test_a_sites_source_and_sink(room, config, tmp_path):
    image = nib.load(room.bold)
    line = " ".join(map(str, [2, *image.shape[:3], *image.affine[:3].ravel()])) + "\n"
    (tmp_path / "raw").write_bytes(line.encode() + image.get_fdata(dtype="f4").tobytes("F"))
    room.source = f"raw:{tmp_path}/raw"
    daemon = room.serve(*config, "--sink", f"log:{tmp_path}/log")
    predictions = room.listener.run()[0]
    assert_same_results(predictions, room.offline())
    daemon.process.terminate()
    assert daemon.status() == 0
    logged = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert logged[:-1] == predictions


def test_a_sites_stage_is_part_of_the_model(simulated, config, tmp_path):
    def saturate(voxels):
        voxels[..., 30] = 4000
        return voxels

    model, bold = tmp_path / "model", simulated.bold[-1]
    simulated.train(model, *config, *settings("preprocess.site_stages=clip:1150"))
    clipped = save_like(bold, tmp_path / "clipped.nii", lambda voxels: voxels.clip(max=1150))
    assert np.array_equal(*(probabilities(decode(model, run, None, *config))
                            for run in (bold, clipped)))
    saturated = save_like(bold, tmp_path / "saturated.nii", saturate)
    assert decode(model, saturated, None, *config)[30]["status"] == "rejected"
    assert "plugins.libraries" in refusal("decode", "--model", model, "--bold", bold)
    assert "not a boldloop plugin" in refusal("config", *settings(f"plugins.libraries={model}"))
