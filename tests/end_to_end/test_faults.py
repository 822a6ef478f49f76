"""What goes wrong in a scanner room. With --long, each seeded test takes twenty seeds."""
import errno
import os
import random
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import zmq

import wires
from harness import assert_same_results, boldloop, decode, read_tsv
from peers import free_url, schema, tcp, volume_messages
from sessions import Lab, essence, until, write_box


def as_nifti(voxels, affine, tr_s):
    image = nib.Nifti1Image(voxels[..., None], affine)
    image.header["pixdim"][4] = tr_s
    image.header.set_xyzt_units("mm", "sec")
    return image.to_bytes()


@pytest.fixture(params=["zmq", "murfi", "folder"])
def scanner(request, tmp_path):
    """A source's URL, and a function that sends it a volume of floats."""
    url, export = free_url(), tmp_path / "export"
    export.mkdir()
    context, sockets = zmq.Context(), []

    def send(index, voxels, affine, tr_s=2.0, reconnects=False):
        if request.param == "folder":
            (export / ".part").write_bytes(as_nifti(voxels, affine, tr_s))
            (export / ".part").rename(export / f"{index:04}.nii")
        elif request.param == "murfi":
            header = wires.murfi_header(voxels.shape, affine, index, 0, int(1000 * tr_s),
                                        b"float32_t")
            wires.send(int(url.split(":")[-1]), header + voxels.tobytes("F"))
        else:
            if reconnects or not sockets:
                sockets.append(context.socket(zmq.DEALER))
                sockets[-1].connect(tcp(url))
            grid = {"size": voxels.shape, "to_world_mm": affine[:3].ravel()}
            sockets[-1].send(schema("volume").ScannerMessage(run_id="run", volume={
                "index": index, "tr_s": tr_s, "grid": grid, "voxel_type": 16,
                "voxels": voxels.tobytes("F")}).SerializeToString())

    yield (f"folder:{export}" if request.param == "folder" else url.replace("zmq", request.param),
           send)
    context.destroy(linger=0)


@pytest.fixture
def faults(tmp_path, monkeypatch):
    """Sets the clock or the disk of the daemons that start from now on; see faults.c."""
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("faults.c"), "-o",
                    tmp_path / "faults.so"], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "faults.so"))
    monkeypatch.setenv("FAULTS", str(tmp_path))

    def set_fault(name, value):
        (tmp_path / "next").symlink_to(str(value))
        (tmp_path / "next").rename(tmp_path / name)
    return set_fault


# The statuses that each may get. All but the first three reach the decoder.
DAMAGE = {"lost": {"missing"}, "other grid": {"mismatch"}, "other TR": {"mismatch"},
          "NaN": {"bad_values"}, "infinite": {"bad_values"}, "blank": {"unaligned"},
          "saturated": {"unaligned"}, "clipped": {"unaligned", "artifact"}}


def damaged(voxels, kind):
    if kind in ("NaN", "infinite"):
        voxels = voxels.copy()
        voxels[24, 24, 14] = np.nan if kind == "NaN" else np.inf
    return {"blank": np.zeros_like(voxels), "saturated": np.full_like(voxels, 4095),
            "clipped": np.minimum(voxels, np.median(voxels[20:28, 20:28, 10:18]) * 0.8),
            "other grid": voxels[:40]}.get(kind, voxels)


def test_a_storm_of_faults_costs_only_the_volumes_that_it_hits(start, scanner, simulated, model,
                                                               tmp_path, fault_seed):
    chance, image, (url, send) = random.Random(fault_seed), nib.load(simulated.bold[4]), scanner
    run = np.asarray(image.dataobj, "f4")
    volumes = [run[..., min(k, 154 - k)] for k in range(150)]  # There and back, with no jump.
    hit = dict(zip(chance.sample(range(6, 146, 3), 2 * len(DAMAGE)), 2 * list(DAMAGE)))
    (tmp_path / "clean").mkdir()
    for k, voxels in enumerate(volumes):
        if hit.get(k) not in list(DAMAGE)[:3]:
            (tmp_path / "clean" / f"{k:04}.nii").write_bytes(
                as_nifti(damaged(voxels, hit.get(k)), image.affine, 2))
    order = [k for k in range(150) if hit.get(k) != "lost"]
    for at in chance.sample(range(3, 140), 15):
        order[at:at + 2] = order[at + 1], order[at]
    for at in chance.sample(range(3, 140), 15):
        order.insert(at + chance.randrange(6), order[at])

    lab = Lab(start, tmp_path, session_model=model, session_source=url, feedback_target="face",
              serve_gap_wait_tr=0.75).serve()
    burst, clients = chance.randrange(10, 40), []
    for turn, k in enumerate(order):
        if turn in (burst, burst + 100):  # A hundred pile up.
            lab.daemon.process.send_signal(signal.SIGSTOP if turn == burst else signal.SIGCONT)
        send(k, damaged(volumes[k], hit.get(k)), image.affine,
             1.5 if hit.get(k) == "other TR" else 2, turn % 40 == 39)
        if turn % 15 == 0:  # A client comes and never reads, and another may go.
            clients.append(wires.connect(int(lab.sink.split(":")[-1])))
            chance.choice(clients).close() if chance.random() < 0.5 else None
    lab.wait("prediction", volume=149)

    predictions = lab.messages("prediction")
    assert all(p["status"] in DAMAGE[hit[p["volume"]]] and "feedback" not in p
               for p in predictions if p["volume"] in hit)
    assert sum("feedback" in p or p["status"] == "stale" for p in predictions) > 120
    as_stored = {"mismatch": "missing", "stale": "ok"}
    assert_same_results([{**p, "status": as_stored.get(p["status"], p["status"])}
                         for p in predictions], decode(model, tmp_path / "clean"))
    assert all(predictions[k + 1]["predicted"] for k in hit)


def test_what_came_while_the_daemon_was_frozen_is_stale(start, scanner, simulated, tmp_path):
    tr_s, image, (url, send) = 0.4, nib.load(simulated.bold[0]), scanner
    run = np.asarray(image.dataobj, "f4")
    box = write_box(tmp_path / "box.nii", simulated.bold[0], np.s_[14:20, 10:15, 9:13])
    lab = Lab(start, tmp_path, session_source=url, feedback_kind="region",
              feedback_regions=box).serve()
    began = time.monotonic()
    for k in range(14):
        time.sleep(max(0, began + k * tr_s - time.monotonic()))
        if k in (4, 10):
            lab.daemon.process.send_signal(signal.SIGSTOP if k == 4 else signal.SIGCONT)
        send(k, run[..., k], image.affine, tr_s)
    lab.wait("prediction", volume=13)
    predictions = lab.messages("prediction")
    assert [(p["status"], "feedback" in p) for p in predictions[4:9]] == [("stale", False)] * 5
    assert predictions[4]["latency_ms"]["total"] > 2000 and "feedback" in predictions[-1]
    assert not lab.messages("notice")


@pytest.mark.parametrize("jump_s", [3600, -3600])
def test_a_jump_of_the_wall_clock_changes_nothing(start, connect, faults, simulated, model,
                                                  tmp_path, jump_s):
    lab = Lab(start, tmp_path, session_model=model, session_events="markers").serve()
    lab.client.trigger(0)
    for block in read_tsv(simulated.events[4].read_text()):
        lab.client.marker(block["trial_type"], 24, float(block["onset"]))
    lab.sync()
    # Before the first volume, in mid-run, and before a crash that renames the run.
    for part, name in enumerate(["run", "run", "renamed"]):
        faults("clock", (part + 1) * jump_s)
        if name == "renamed":
            lab.ctl("target")  # Its answer comes once the jump is on disk.
            lab.kill()
            lab.serve()
        scanner = connect(lab.source)
        for message in volume_messages(simulated.bold[4], name)[26 * part:26 * part + 26]:
            scanner.send(message.SerializeToString())
            scanner.recv()
    lab.wait("prediction", run=1, volume=77)
    assert_same_results([{**p, "status": p["status"].replace("stale", "ok")}
                         for p in lab.messages("prediction")],
                        decode(model, simulated.bold[4], simulated.events[4]))


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_is_full_or_read_only(start, faults, simulated, model, tmp_path, error):
    lab = Lab(start, tmp_path, session_model=model)
    lab.folder.mkdir(0o755)
    faults("disk", error)
    assert f"{lab.folder}/journal: cannot be written ({os.strerror(error)})" in lab.refusal()
    faults("disk", 0)
    lab.serve()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (lab.folder, lab.folder / "journal")] == [
        0o700, 0o600]
    faults("disk", error)
    runs = [lab.play(bold) for bold in simulated.bold[:4]]
    assert os.strerror(error) in lab.wait("notice", status="disk_full")["detail"]
    assert_same_results(runs[3], decode(model, simulated.bold[3]))
    assert essence(lab.ctl("result", 9, "--run", 1)) == essence(runs[0][9])
    faults("disk", 0)
    lab.wait("notice", status="recording")
    lab.kill()
    assert "All 312 volumes" in boldloop("verify", lab.folder).stdout


@pytest.mark.parametrize("is_freed, status", [(True, 0), (False, 1)])
def test_one_signal_never_gives_up_what_the_disk_lacks(start, faults, simulated, model, tmp_path,
                                                       is_freed, status):
    lab = Lab(start, tmp_path, session_model=model).serve()
    faults("disk", errno.ENOSPC)
    lab.play(simulated.bold[0])
    lab.daemon.process.terminate()
    lab.daemon.wait_for("not stopping")
    if is_freed:
        faults("disk", 0)
        lab.wait("notice", status="recording")
    lab.daemon.process.terminate()
    assert lab.daemon.status() == status
    assert not is_freed or "All 78 volumes" in boldloop("verify", lab.folder).stdout


def test_a_sender_that_stalls_in_mid_volume_holds_up_no_other(room):
    port = room.use("murfi")
    room.serve()
    with wires.connect(port) as stalled:
        stalled.sendall(wires.murfi_header((48, 48, 28), np.eye(4), 0) + bytes(999))
        assert room.replay().status() == 0
        assert_same_results(room.listener.run()[0], room.offline())
        stalled.shutdown(socket.SHUT_RDWR)
    assert until(lambda: room.listener.notice("mid-message"))
