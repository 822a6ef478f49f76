"""Input past each stated limit, under a cap on memory and processor time."""
import json
import resource
import select
import subprocess
import threading
from contextlib import ExitStack, suppress

import nibabel as nib
import numpy as np
import pytest
import zmq

import wires
from dicoms import slice_files
from endurance import memory_mb, processor_s
from harness import assert_same_results, unsanitized
from peers import BINARY, SANITIZER, schema, tcp, volume_messages
from sessions import Lab, until


def vast_nifti(shape):
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype("f8")
    header["pixdim"][4] = 2
    return header.binaryblock + bytes(1000)


def with_axis_count(count):
    header = nib.Nifti2Image(np.ones((2, 2, 2), "i2"), np.eye(4)).header
    header["dim"][0] = count
    return header.binaryblock + bytes(1000)


def brik_head(side):
    return wires.afni_head({"DATASET_DIMENSIONS": f"{side} {side} {side}", "DATASET_RANK": "3 1",
                            "BRICK_TYPES": "4", "IJK_TO_DICOM_REAL": "1 0 0 0 0 1 0 0 0 0 1 0"})


def par_text(side, row_count):
    return wires.par_text((side, side), [(k, 0, 0) for k in range(row_count)])


CONVERT = ["convert", "-o", "out.nii"]
EVENTS, CONFIG = ["inspect", "--events"], ["config", "--config"]
FILES = {
    "NIfTI past the limit": (CONVERT, lambda: {"a.nii": vast_nifti((30_000,) * 4)}, "limit"),
    "NIfTI": (CONVERT, lambda: {"a.nii": vast_nifti((400, 400, 400, 9))}, "truncated"),
    "NIfTI-2 of 2^40 axes": (CONVERT, lambda: {"a.nii": with_axis_count(1 << 40)}, "damaged"),
    "BRIK": (CONVERT, lambda: {"a.HEAD": brik_head(400), "a.BRIK": bytes(99)}, "truncated"),
    "PAR": (CONVERT, lambda: {"a.PAR": par_text(2048, 1), "a.REC": bytes(99)}, "truncated"),
    "PAR with one image many times": (
        CONVERT, lambda: {"a.PAR": par_text(1024, 2000), "a.REC": bytes(2 << 20)}, "truncated"),
    "long events": (EVENTS, lambda: {"a.tsv": b"1\t" * (9 << 20)}, "limit"),
    "wide events": (EVENTS, lambda: {"a.tsv": b"\t" * (15 << 20)}, "cells"),
    "deep events": (EVENTS, lambda: {"a.json": b'{"a":' * 1_000_000}, "JSON"),
    "long config": (CONFIG, lambda: {"a.toml": b"#" * 70_000}, "limit"),
    "deep lists": (CONFIG, lambda: {"a.toml": b"a=" + b"[" * 60_000}, "depth"),
    "deep keys": (CONFIG, lambda: {"a.toml": b"a." * 32_000 + b"a=1"}, "limit"),
}


def capped_refusal(folder, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
    result = subprocess.run([BINARY, *arguments], preexec_fn=cap, cwd=folder, capture_output=True,
                            text=True, timeout=60)
    assert result.returncode == 2, result.stderr
    return result.stderr


@unsanitized
@pytest.mark.parametrize("case", FILES)
def test_a_file(tmp_path, case):
    command, make, words = FILES[case]
    for name, content in (files := make()).items():
        (tmp_path / name).write_bytes(content)
    message = capped_refusal(tmp_path, *command, first := next(iter(files)))
    assert first in message and words in message


@unsanitized
@pytest.mark.parametrize("side, words", [(60_000, "limit"), (20_000, "truncated")])
def test_a_dicom_file(simulated, tmp_path, side, words):
    files = slice_files(simulated.bold[0], "ge", 1, Rows=side, Columns=side)
    (tmp_path / "a.dcm").write_bytes(files.popitem()[1])
    assert words in capped_refusal(tmp_path, *CONVERT, "a.dcm")


def afni_commands(side):
    return (f"ACQUISITION_TYPE 3D+t\nXYMATRIX {side} {side} {side}\nXYFOV 400 400 400\n"
            "XYZAXES L-R P-A I-S\0").encode()


@unsanitized
@pytest.mark.parametrize("scheme", ["afni", "fieldtrip", "murfi", "pyneal", "zmq"])
def test_a_message_that_claims_a_vast_image(room, scheme):
    port = room.use(scheme)
    daemon = room.serve().process.pid
    before_mb = memory_mb(daemon, "VmHWM")
    for side in 30_000, 400:
        shape, affine = [side] * 3, np.eye(4)
        if scheme == "afni":
            wires.send(port, f"tcp:localhost:{port - 1}\0".encode())
            wires.send(port - 1, afni_commands(side) + bytes(99))
        elif scheme == "fieldtrip":
            wires.send(port, wires.fieldtrip_header(shape, affine)
                       + wires.fieldtrip_data(np.zeros((1, 1, 1, 1))) * (side == 400))
        elif scheme == "murfi":
            wires.send(port, wires.murfi_header(shape, affine, 0) + bytes(99))
        else:
            message = schema("volume").ScannerMessage(run_id="a", volume={
                "grid": {"size": shape, "to_world_mm": affine[:3].ravel()}, "voxel_type": 4})
            with zmq.Context() as context, context.socket(
                    zmq.DEALER if scheme == "zmq" else zmq.PAIR) as sender:
                sender.connect(f"tcp://127.0.0.1:{port}")
                sender.send_multipart([message.SerializeToString()] if scheme == "zmq" else
                                      [wires.pyneal_header(shape, affine, 0, "int16"), b"x"])
                assert sender.poll(30_000)
        notice = room.listener.message()
        assert notice["status"] == "bad_message" and ("limit" in notice["detail"] or side == 400)
        room.status()  # A PAIR socket needs a moment between peers.
    assert memory_mb(daemon, "VmHWM") < before_mb + 5


@pytest.mark.parametrize("scheme", ["murfi", "zmq"])
def test_a_message_that_is_too_long(room, scheme):
    port = room.use(scheme)
    room.serve()
    if scheme == "murfi":
        with suppress(ConnectionError):
            wires.send(port, wires.murfi_header([400] * 3, np.eye(4), 0) + bytes(70 << 20))
        assert room.listener.notice("limit of 64 MiB")
    else:
        with zmq.Context() as context, context.socket(zmq.DEALER) as sender:
            sender.linger = 0
            with sender.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
                sender.connect(tcp(room.source))
                sender.send(bytes(65 << 20))
                assert monitor.poll(30_000)
                sender.disable_monitor()
    assert room.replay().status() == 0
    assert_same_results(room.listener.run()[0], room.offline())


def is_closed(connection):
    while select.select([connection], [], [], 0)[0]:
        if not connection.recv(999):
            return True
    return False


@pytest.mark.parametrize("scheme, limit", [("murfi", 16), ("zmq", 64)])
def test_idle_connections_never_displace_the_scanner(room, connect, scheme, limit):
    port = room.use(scheme)
    room.serve()
    image = nib.load(room.bold)
    with ExitStack() as held:
        if scheme == "zmq":
            send = connect(room.source).send
            volumes = [each.SerializeToString() for each in volume_messages(room.bold, "a")]
        else:
            send = held.enter_context(wires.connect(port)).sendall
            volumes = [wires.murfi_header(image.shape[:3], image.affine, k)
                       + np.asarray(image.dataobj[..., k]).tobytes("F") for k in range(2)]
        send(volumes[0])
        room.listener.predictions(1)
        idle = [held.enter_context(wires.connect(port)) for _ in range(limit + 20)]
        until(lambda: sum(map(is_closed, idle)) == 21)
        send(volumes[1])
        assert room.listener.predictions(1)[0][0]["status"] == "ok"


def test_a_flood_of_bad_messages_is_counted_and_not_passed_on(room, connect):
    room.serve()
    scanner = connect(room.source)
    for _ in range(3000):
        scanner.send(b"junk")
        scanner.recv()
    assert room.replay().status() == 0
    predictions, notices, _ = room.listener.run()
    assert_same_results(predictions, room.offline())
    assert 100 <= len(notices) < 500 and room.status()["notices"] == 3000


def test_a_flood_of_markers_is_quick_and_then_refused(start, connect, simulated, model, tmp_path):
    lab = Lab(start, tmp_path, session_model=model, session_events="markers").serve()
    connect(lab.source).send(volume_messages(simulated.bold[4], "a")[0].SerializeToString())
    lab.wait("prediction")
    before_s = processor_s(lab.daemon.process.pid)
    requests = [{"action": "marker", "name": "face", "time_s": k} for k in range(10_001)]
    requests += [{"action": "trigger", "volume": k} for k in range(1, 30_000)]
    with wires.connect(int(lab.sink.split(":")[-1])) as client:
        lines = "".join(json.dumps(each) + "\n" for each in [*requests, {"action": "status"}])
        threading.Thread(target=client.sendall, args=[lines.encode()]).start()
        errors = []
        for reply in map(json.loads, client.makefile()):
            if reply["type"] == "reply" and "status" in reply:
                break
            errors += [reply["error"]] if "error" in reply else []
    assert "limit of 10000 markers" in errors[0] and "limit of 200 a second" in errors[-1]
    assert processor_s(lab.daemon.process.pid) - before_s < 30 or SANITIZER
