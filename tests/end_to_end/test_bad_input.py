import gzip
import json

import nibabel as nib
import numpy as np
import pytest

from harness import boldloop, decode, refusal, save_coarse, save_like, settings
from peers import free_url


@pytest.fixture
def readers(simulated, model, tmp_path):
    """Each command that reads a run, given one."""
    return lambda bold: [
        ["decode", "--model", model, "--bold", bold],
        ["train", "--bold", simulated.bold[0], bold, "--events", *simulated.events[:2],
         "-o", tmp_path / "out"],
        ["preprocess", "--bold", bold, "-o", tmp_path / "out.nii"],
        ["replay", "--bold", bold, "--to", free_url()]]


def with_tr(source, path, tr, unit):
    image = nib.load(source)
    image.header["pixdim"][4] = tr
    image.header.set_xyzt_units("mm", unit)
    nib.save(image, path)
    return path


@pytest.mark.parametrize("name, damage", [
    ("half.nii.gz", lambda data: data[:len(data) // 2]),
    ("no_checksum.nii.gz", lambda data: data[:-6]),
    ("flipped.nii.gz", lambda data: data[:9000] + bytes([data[9000] ^ 4]) + data[9001:]),
    ("short.nii", lambda data: gzip.decompress(data)[:-1]),
    ("header.nii", lambda data: gzip.decompress(data)[:300]),
    ("empty.nii", lambda data: b"")])
def test_a_damaged_image(simulated, readers, tmp_path, name, damage):
    bold = tmp_path / name
    bold.write_bytes(damage(simulated.bold[1].read_bytes()))
    for command in readers(bold):
        message = refusal(*command)
        assert name in message and ("truncated" in message or "damaged" in message)
    assert list(tmp_path.iterdir()) == [bold]


def test_gzip_in_several_members_is_not_damage(simulated, model, tmp_path):
    data = gzip.decompress(simulated.bold[1].read_bytes())
    members = [gzip.compress(part, 1) for part in (data[:70_000], data[70_000:])]
    (tmp_path / "a.nii.gz").write_bytes(b"".join(members))
    assert decode(model, tmp_path / "a.nii.gz") == decode(model, simulated.bold[1])


def test_a_mismatched_image(simulated, readers, tmp_path):
    source = simulated.bold[1]
    for bold, words in (
            (save_coarse(source, tmp_path / "coarse.nii"), "24×48×28"),
            (with_tr(source, tmp_path / "slow.nii", 3, "sec"), "TR is 3 s"),
            (save_like(source, tmp_path / "scrambled.nii", lambda v: v.reshape(v.shape[::-1]).T),
             "reference")):
        for command in readers(bold)[:2]:
            message = refusal(*command)
            assert bold.name in message and words in message


@pytest.mark.parametrize("tr, unit, words", [
    (0, "sec", "no TR"), (1, "unknown", "no TR"), (2000, "sec", "implausible"),
    (2, "msec", "implausible"), (-2, "sec", "implausible")])
def test_a_missing_or_implausible_tr(simulated, model, readers, tmp_path, tr, unit, words):
    bold = with_tr(simulated.bold[1], tmp_path / "run.nii", tr, unit)
    for command in readers(bold):
        message = refusal(*command)
        assert "run.nii" in message and words in message and "run.tr_s" in message
    expected = decode(model, simulated.bold[1])
    assert decode(model, bold, None, *settings("run.tr_s=2")) == expected
    (tmp_path / "run.json").write_text(json.dumps({"RepetitionTime": 2}))
    assert decode(model, bold) == expected


def test_a_sidecar_that_contradicts_the_header(simulated, model, tmp_path):
    bold = with_tr(simulated.bold[1], tmp_path / "run.nii", 2, "sec")
    (tmp_path / "run.json").write_text(json.dumps({"RepetitionTime": 2.5}))
    assert "2.5 s" in refusal("decode", "--model", model, "--bold", bold)


def test_a_damaged_model(simulated, model, tmp_path):
    data, damaged = model.read_bytes(), tmp_path / "damaged"
    for content, words in ((data[:-900], "truncated"),
                           (data[:999] + b"x" + data[1000:], "checksum"),
                           (b"", "not a boldloop model"), (data + b"\x10\x63", "Upgrade")):
        damaged.write_bytes(content)
        for command in (["inspect", damaged],
                        ["decode", "--model", damaged, "--bold", simulated.bold[0]],
                        ["serve", "--model", damaged, "--source", free_url(),
                         "--sink", free_url()]):
            message = refusal(*command)
            assert str(damaged) in message and words in message


def test_training_that_cannot_work_keeps_the_old_model(simulated, tmp_path):
    model = tmp_path / "model"
    model.write_text("precious")
    (tmp_path / "typo.toml").write_text("[preprocess]\nfwhm = 6\n")
    (tmp_path / "ms.tsv").write_text("onset,duration,trial_type\n12000,24000,a\n48000,24000,b")
    nib.save(nib.Nifti1Image(np.zeros((9, 9, 9), "u1"), nib.load(simulated.bold[0]).affine),
             tmp_path / "empty.nii")
    two, bold, events = simulated.inputs(slice(2)), simulated.bold, simulated.events
    for options, words in (
            ([*two, "--config", tmp_path / "typo.toml"], "typo.toml: line 2"),
            ([*two, *settings("svm.kernal=rbf")], "svm.kernel"),
            ([*two, "--classes", "face,hose"], '"hose" has no volumes'),
            ([*two, "--classes", "face"], "2 to 32 classes"),
            ([*two, "--mask", tmp_path / "empty.nii"], "empty.nii: selects no voxel"),
            ([*two, *settings("run.discard_volumes=78")], "leaves none"),
            (simulated.inputs(slice(1)), "two blocks"),
            (["--bold", *bold[:3], "--events", *events[:2]], "3 runs but 2 events"),
            (["--bold", bold[0], bold[0], "--events", events[0]], "same volumes"),
            (["--bold", *bold[:2], "--events", tmp_path / "ms.tsv"], "milliseconds"),
            (["--bold", tmp_path / "absent.nii", "--events", events[0]], "absent.nii")):
        assert words in refusal("train", *options, "-o", model)
    assert model.read_text() == "precious"


def test_no_input_is_overwritten(simulated):
    bold = simulated.bold[0]
    assert "overwrite" in refusal("preprocess", "--bold", bold, "-o", bold)
    assert "overwrite" in refusal("train", *simulated.inputs(slice(2)), "-o", bold)
    assert "is a scan" in refusal("train", *simulated.inputs(slice(1, 3)), "-o", bold)
    assert "exists" in refusal("simulate", "-o", bold.parent)


def test_no_config_key_or_journal_is_overwritten(simulated, model, tmp_path):
    (tmp_path / "study.toml").write_text("svm.c = 1")
    (tmp_path / "journal").write_text("boldloop journal 1\n")
    boldloop("keygen", "-o", tmp_path / "lab.key")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        for command in (["bench", "-o"], ["report", model, "-o"],
                        ["train", *simulated.inputs(slice(2)), "-o"],
                        ["decode", "--model", model, "--bold", simulated.bold[0], "--features"]):
            assert "overwrite" in refusal(*command, path, "--config", tmp_path / "study.toml")
        assert path.read_bytes() == before


@pytest.mark.parametrize("command", ["train", "decode", "serve", "replay", "listen", "ctl", "demo",
                                     "preprocess", "inspect", "config", "simulate", "bench",
                                     "convert", "check", "compare", "permute", "roi", "keygen"])
def test_every_command_has_help_and_checks_its_settings(command):
    text = boldloop(command, "--help").stdout
    assert f"Example:\n  boldloop {command} " in text and "--config" in text and "--set" in text
    assert "--help" in refusal(command, "--no-such-option")
