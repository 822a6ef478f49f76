import os
import random
import signal
import subprocess
import time

import nibabel as nib
import pydicom
import pytest

from dicoms import PATIENT, changed, slice_files, write_all
from harness import Room, assert_same_results, boldloop, decode, probabilities, settings
from peers import free_url


@pytest.fixture
def export(tmp_path):
    return write_all(tmp_path / "export", {})


@pytest.fixture
def watched(room, export):
    room.source = f"folder:{export}"
    return room


@pytest.fixture(scope="module")
def mosaic_model(data, tmp_path_factory):
    """Trained on dcm2niix's NIfTI file of the real mosaics."""
    folder, source = tmp_path_factory.mktemp("mosaic"), data / "mosaic-motion"
    subprocess.run(["dcm2niix", "-f", "bold", "-o", folder, source / "dicom"], check=True)
    boldloop("train", "--bold", folder / "bold.nii", "--events", source / "events.tsv",
             "--classes", "rest,regulate", "-o", folder / "model")
    return folder / "model"


@pytest.fixture
def siemens(start, data, mosaic_model, export):
    source = data / "mosaic-motion"
    room = Room(start, mosaic_model, source / "dicom", source / "events.tsv")
    room.source, room.files = f"folder:{export}", sorted(room.bold.iterdir())
    return room


def test_a_model_of_dcm2niixs_files_decodes_the_raw_ones(siemens):
    converted = decode(siemens.model, siemens.model.with_name("bold.nii"), siemens.events)
    assert abs(probabilities(siemens.offline()) - probabilities(converted)).max() < 1e-3


def test_real_mosaics_with_every_fault_decode_as_the_clean_files(siemens, export):
    for k in range(100_000):
        os.mknod(export / f"001_000003_{k:06}.dcm")
    write_all(export, {"old.dcm": changed(siemens.files[0], SeriesInstanceUID="1.2.9")})
    daemon = siemens.serve()
    folder = export / "20270102.Quillfeather.QF-770123" / "new"
    write_all(folder, {"junk.bin": os.urandom(5000), "empty.dcm": b"",
                       "never_finished.dcm": changed(siemens.files[9], **PATIENT)[:200_000],
                       "cut_early.dcm": siemens.files[9].read_bytes()[:300]})
    for number, attributes in enumerate([{"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
                                         {"SeriesDescription": "Zelda_SBRef"}], 1):
        write_all(folder, {f"{number}.dcm": changed(siemens.files[0], SeriesNumber=number,
                                                    **attributes)})
    order = list(range(60))
    for k in range(0, 60, 7):
        order[k], order[k + 2] = order[k + 2], order[k]
    for k in order:
        source, path = siemens.files[k], folder / siemens.files[k].name
        content = changed(source, **PATIENT)
        write_all(folder, {
            f"moco{k}": changed(siemens.files[-1 - k], SeriesNumber=8, SeriesInstanceUID="1.2.8",
                                InstanceNumber=k + 1, AcquisitionNumber=k + 1,
                                SeriesDescription="MoCoSeries"),
            f"phase{k}": changed(source, SeriesNumber=9, ImageType=["ORIGINAL", "PRIMARY", "P"])})
        if k % 4 == 0:
            for part in (content[:300], content[300:200_000], content[200_000:]):
                with path.open("ab") as file:
                    file.write(part)
                time.sleep(0.01)
        elif k % 4 == 1:
            path.with_suffix(".tmp").write_bytes(content)
            path.with_suffix(".tmp").rename(path)
        elif k % 4 == 2:
            with path.open("wb", buffering=0) as file:  # As Windows copies: the size comes first.
                file.truncate(len(content))
                file.write(content[:250_000])
                time.sleep(0.03)
                file.write(content[250_000:])
        else:
            write_all(folder, {path.name: content, f"again{k}": content})

    predictions, notices, summary = siemens.listener.run()
    assert_same_results(predictions, siemens.offline())
    reasons = " ".join(notice["detail"] for notice in notices)
    for words in ("junk.bin", "never_finished.dcm", "cut_early.dcm", "localiser", "single-band",
                  "MoCo", "phase"):
        assert words in reasons
    daemon.process.send_signal(signal.SIGTERM)
    assert daemon.status() == 0
    said = f"{predictions} {notices} {summary} {list(daemon.lines.queue)}".lower()
    assert not any(word in said for word in ("quillfeather", "zelda", "770123"))


def test_a_daemon_started_in_mid_run_catches_up(siemens, export):
    write_all(export, {path.name: path.read_bytes() for path in siemens.files[:20]})
    for path in export.iterdir():
        os.utime(path, (time.time() - 60,) * 2)
    siemens.serve()
    write_all(export, {path.name: path.read_bytes() for path in siemens.files[20:]})
    predictions = siemens.listener.predictions(60)[0]
    assert {p["status"] for p in predictions[1:20]} == {"stale"}
    assert_same_results(predictions[20:], siemens.offline()[20:])


def test_a_corrected_series_with_no_twin_is_taken(siemens, export):
    siemens.serve()
    write_all(export, {path.name: changed(path, SeriesDescription="MoCoSeries")
                       for path in siemens.files[:9]})
    assert_same_results(siemens.listener.predictions(9)[0], siemens.offline()[:9])


def test_an_earlier_series_sent_again_does_not_end_the_run(siemens, export):
    siemens.serve()
    for k, path in enumerate(siemens.files[:9]):
        write_all(export, {path.name: path.read_bytes()})
        if k >= 4:
            write_all(export, {f"old{k}": changed(siemens.files[k - 4], SeriesNumber=3)})
        time.sleep(0.1)
    predictions, notices = siemens.listener.predictions(9)
    assert_same_results(predictions, siemens.offline()[:9])
    assert "series 3" in notices[-1]["detail"] and notices[-1]["status"] == "ignored"


def test_damaged_files_never_stop_the_daemon(siemens, export):
    siemens.serve()
    rng, content = random.Random(1), changed(siemens.files[0], SeriesDescription="a_SBRef")
    pixels_at = len(content) - len(pydicom.dcmread(siemens.files[0]).PixelData)
    for k in range(150):
        damaged = bytearray(content[:rng.randrange(132, pixels_at + 9000)])
        for _ in range(k % 20):
            damaged[rng.randrange(132, min(len(damaged), 4000))] = rng.randrange(256)
        write_all(export, {f"bad{k}": damaged})
    siemens.listener.notice("bad")  # Any one: so many notices are thinned out.
    write_all(export, {path.name: path.read_bytes() for path in siemens.files[:9]})
    assert_same_results(siemens.listener.predictions(9)[0], siemens.offline()[:9])


@pytest.mark.parametrize("old_files", [0, 20_000])
def test_a_share_that_raises_no_events(watched, export, tmp_path, monkeypatch, old_files):
    (tmp_path / "deaf.c").write_text("int inotify_add_watch() { return 1; }")
    subprocess.run(["cc", "-shared", "-o", "deaf.so", "deaf.c"], cwd=tmp_path, check=True)
    for k in range(old_files):
        os.mknod(export / f"old{k}")
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "deaf.so"))
    watched.serve()
    assert watched.replay("--faults", "all", speed=200).status() == 0
    assert_same_results(watched.listener.predictions(78)[0], watched.offline())
    write_all(export, slice_files(watched.bold, "ge", 3))
    assert_same_results(watched.listener.predictions(3)[0], watched.offline()[:3], 1e-3)


def test_each_series_is_a_run_and_replay_can_misbehave(watched):
    watched.serve()
    for run in (1, 2):
        assert watched.replay("--faults", "all").status() == 0
        predictions = watched.listener.predictions(78)[0]
        assert_same_results(predictions, watched.offline())
        assert {p["run"] for p in predictions} == {run}


@pytest.mark.parametrize("style", ["ge", "xa", "xa-small-numbers", "temporal", "instance"])
def test_slice_files_live(watched, export, style):
    files = list(slice_files(watched.bold, style, 5).items())
    watched.serve()
    for first in range(0, len(files), 28):
        write_all(export / "p1" / "e1" / "s1", dict(sorted(files[first:first + 28])))
    assert_same_results(watched.listener.predictions(5)[0], watched.offline()[:5], 1e-3)


def test_echoes_live(watched, export):
    echoes = [list(slice_files(watched.bold, "ge", 4, SeriesInstanceUID="1.2.3.4", EchoNumbers=k,
                               EchoTime=15 * k).items()) for k in (1, 2)]
    watched.serve()
    write_all(export, dict(file for pair in zip(*echoes) for file in pair))
    assert_same_results(watched.listener.predictions(4)[0], watched.offline()[:4], 1e-3)


def test_pairs_of_files_under_names_that_the_next_run_uses_again(watched, export, simulated):
    watched.serve(*settings("run.tr_s=2"))
    for bold in (simulated.bold[0], watched.bold):
        image = nib.load(bold)
        for k in range(6):
            pair = nib.Nifti1Pair(image.dataobj[..., k], image.affine)
            (export / f"f{k + 1}.hdr").write_bytes(pair.header.binaryblock)
            time.sleep(0.02)  # The last run's voxels lie beside the new header meanwhile.
            (export / f"f{k + 1}.img").write_bytes(pair.dataobj.tobytes("F"))
        assert_same_results(watched.listener.predictions(6)[0],
                            decode(watched.model, bold, watched.events)[:6])


def test_a_folder_that_disappears_and_comes_back(watched, export):
    watched.serve()
    export.rmdir()
    assert watched.listener.notice("disappeared")["status"] == "stalled"
    assert watched.replay().status() == 0
    assert_same_results(watched.listener.predictions(78)[0], watched.offline())


def test_renaming_a_folder_makes_no_old_file_new(watched, export):
    write_all(export / "old" / "series", slice_files(watched.bold, "ge", 3))
    watched.serve()
    (export / "old").rename(export / "done")
    time.sleep(0.5)
    assert watched.status()["runs"] == []
    write_all(export / "done" / "series", slice_files(watched.bold, "ge", 5, SeriesNumber=6))
    assert_same_results(watched.listener.predictions(5)[0], watched.offline()[:5], 1e-3)


def test_a_folder_is_forwarded_to_a_daemon_that_starts_late(siemens, start, export):
    siemens.source = free_url()
    start("replay", "--from", f"folder:{export}", "--to", siemens.source).wait_for("ready")
    files = siemens.files[1::-1] + siemens.files[2:]
    write_all(export, {path.name: path.read_bytes() for path in files})
    siemens.serve()
    assert_same_results(siemens.listener.predictions(60)[0], siemens.offline())


def test_check_rehearses_the_source_model_mask_and_ports(siemens, start, data, export, model):
    def findings(name, *options):
        check = start("check", "--source", siemens.source, "--control", free_url(), *options)
        check.wait_for("waiting")
        write_all(export / name, {path.name: path.read_bytes() for path in siemens.files[:3]})
        return check.status(), "".join(iter(check.line, ""))

    status, text = findings("a", "--model", siemens.model, "--sink", siemens.sink,
                            "--mask", data / "mosaic-motion" / "roi_left.nii.gz")
    assert status == 0 and "PROBLEM" not in text
    assert "Siemens mosaic" in text and "74×74×36" in text and "1.97 s" in text
    status, text = findings("b", "--model", model)
    assert status == 2 and "PROBLEM  model" in text and "48×48×28" in text
    text = boldloop("check", "--source", siemens.source, "--sink", siemens.sink, siemens.sink,
                    "--control", free_url(), "--timeout", 0.2, status=2).stdout
    assert "PROBLEM  sink" in text and "PROBLEM  volumes" in text
