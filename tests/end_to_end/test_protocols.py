"""Each network source, against bytes laid out here from the protocol's own description."""
import signal
import socket
import struct
import subprocess
import time

import nibabel as nib
import numpy as np
import pytest
import zmq

from dicoms import slice_files, write_all
from harness import assert_same_results, boldloop, decode, save_like, settings
from peers import free_url, tcp
from sessions import Lab
from wires import (connect, fieldtrip_data, fieldtrip_header, fieldtrip_request, murfi_header,
                   pyneal_header, send)

COUNT = 12


@pytest.fixture
def scan(room):
    image = nib.load(room.bold)
    return np.asarray(image.dataobj)[..., :COUNT], image.affine


def assert_decoded(room, tolerance=1e-8):
    assert_same_results(room.listener.predictions(COUNT)[0], room.offline()[:COUNT], tolerance)


@pytest.mark.parametrize("scheme", ["afni", "fieldtrip", "murfi", "pyneal", "dicom"])
def test_replay_speaks_it_even_to_a_daemon_that_starts_last(room, scheme):
    port = room.use(scheme)
    replay = room.replay()
    daemon = room.serve()
    for run in (1, 2):
        assert replay.status() == 0
        predictions = room.listener.predictions(78)[0]
        assert_same_results(predictions, room.offline(), 1e-4)
        assert {p["run"] for p in predictions} == {run}
        send(port, b"GET / HTTP/1.1\r\n\r\n\0" * 40)
        time.sleep(0.1)  # A PAIR socket takes one peer at a time.
        replay = room.replay() if run == 1 else None
    daemon.process.terminate()
    assert daemon.status() == 0


@pytest.mark.parametrize("kind", ["3D+t", "2D+zt", "oblique, two channels", "gap", "old matrix"])
def test_afni(room, scan, kind):
    voxels, affine = scan
    port, data_port = room.use("afni"), int(free_url().split(":")[-1])
    room.serve()
    x, y, z = -affine[:3, 3]
    commands = ["TR 2", "XYMATRIX 48 48", "ZNUM 28", "XYFOV 200 0", f"ZDELTA {affine[2, 2]}",
                "XYZAXES L-R P-A I-S", f"XYZFIRST {x}L {-y}A {z}", "DATUM short",
                "DRIVE_AFNI QUIT", "PREFIX ../x"]
    images = [voxels[..., t].tobytes("F") for t in range(COUNT)]
    if kind == "2D+zt":
        commands.append("BYTEORDER MSB_FIRST")
        images = [voxels[:, :, k, t].astype(">i2").tobytes("F") for t in range(COUNT)
                  for k in [*range(0, 28, 2), *range(1, 28, 2)]]
    else:
        commands.append("ACQUISITION_TYPE 3D+t")
    if kind == "gap":  # It counts only beside a field of view.
        commands += [f"XYFOV 200 200 {28 * (affine[2, 2] - 1)}", "ZDELTA 9", "ZGAP 1"]
    if kind == "old matrix":
        commands.append("OBLIQUE_XFORM 1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1")
    if "oblique" in kind:
        lps = " ".join(map(str, (np.diag([-1, -1, 1, 1]) @ affine).ravel()))
        commands += ["XYZFIRST 0 0 0", f"OBLIQUE_XFORM {lps}", "NUM_CHAN 2", "ECHO_TIMES 10 30"]
        images = [image for image in images for _ in range(2)]
    marker = b"Et Earello Endorenna utulien!!".ljust(len(images[0]))
    run = "\n".join(commands).encode() + b"\0" + b"".join(images)
    send(port, f"tcp:localhost:{data_port}\0".encode())
    send(data_port, run + marker + run)
    for number in (1, 2):
        predictions, _, summary = room.listener.run()
        assert_same_results(predictions, room.offline()[:COUNT], 1e-4)
        assert summary["run"] == number


def test_dimon_resets_its_control_connection_at_once(room):
    port = room.use("afni")
    daemon = room.serve().process
    daemon.send_signal(signal.SIGSTOP)
    with connect(port) as control:
        control.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        control.sendall(f"tcp:localhost:{port - 1}\0".encode())
    daemon.send_signal(signal.SIGCONT)
    send(port - 1, b"TR 2\0")
    assert room.listener.notice("XYMATRIX")


def test_afni_never_runs_what_the_stream_names(room, tmp_path):
    port = room.use("afni")
    room.serve()
    send(port, f"tcp:localhost:{port + 1}\ntouch {tmp_path}/ran\0".encode())
    assert room.listener.notice("names a program")["status"] == "bad_message"
    send(port, b"shm:name:1M\0")
    assert room.listener.notice("TCP") and not (tmp_path / "ran").exists()


def ask_fieldtrip(port, request, order="<"):
    with connect(port) as connection:
        connection.sendall(request)
        reply = connection.makefile("rb")
        version, answer, size = struct.unpack(order + "HHI", reply.read(8))
        assert version == 1
        return answer, reply.read(size)


@pytest.mark.parametrize("order", "<>")
def test_fieldtrip(room, scan, order):
    voxels, affine = scan
    port = room.use("fieldtrip")
    room.serve()

    def ask(request):
        return ask_fieldtrip(port, request, order)

    def put_data(block):
        return ask(fieldtrip_data(block, order))[0]

    channels = voxels[..., 0].size
    assert put_data(voxels[..., :1]) == 0x105
    # ft_realtime_fmriproxy gives its NIfTI chunk no voxel type.
    assert ask(fieldtrip_header(voxels.shape[:3], affine, order, order == "<"))[0] == 0x104
    assert put_data(voxels[..., :1]) == put_data(voxels[..., 1:]) == 0x104
    answer, header = ask(fieldtrip_request(0x201, order=order))
    assert answer == 0x204
    assert struct.unpack(order + "3If2I", header) == (channels, COUNT, 0, 0.5, 6, 0)
    assert_decoded(room)


def test_fieldtrips_flushes(room, scan):
    voxels, affine = scan
    port = room.use("fieldtrip")
    room.serve()
    header, data, events = (fieldtrip_request(command) for command in (0x301, 0x302, 0x303))

    def answers(*requests):
        return [ask_fieldtrip(port, request)[0] for request in requests]

    def sample_count():
        return struct.unpack_from("<2I", ask_fieldtrip(port, fieldtrip_request(0x201))[1])[1]

    assert answers(header, data, events) == [0x305] * 3
    answers(fieldtrip_header(voxels.shape[:3], affine), fieldtrip_data(voxels[..., :5]))
    assert answers(events) == [0x304] and sample_count() == 5
    assert answers(data) == [0x304] and sample_count() == 0
    assert len(room.listener.run()[0]) == 5
    assert answers(fieldtrip_data(voxels), header, fieldtrip_data(voxels)) == [0x104, 0x304, 0x105]
    predictions, _, summary = room.listener.run()
    assert_same_results(predictions, room.offline()[:COUNT])
    assert summary["run"] == 2


@pytest.mark.parametrize("is_mosaic", [False, True])
def test_murfi_with_doubled_volumes(room, scan, is_mosaic):
    voxels, affine = scan
    port = room.use("murfi")
    room.serve()
    for t, is_moco in np.ndindex(COUNT, 2):
        volume = voxels[..., -1 if is_moco else t]
        if is_mosaic:
            tiles = np.pad(volume, [(0, 0), (0, 0), (0, 8)]).reshape(48, 48, 6, 6, order="F")
            volume = tiles.transpose(0, 2, 1, 3)
        header = murfi_header((48, 48, 28), affine, t, COUNT, is_mosaic=is_mosaic, is_moco=is_moco)
        sizes = struct.pack("ii", len(header), volume.nbytes) if is_mosaic else b""
        send(port, sizes + header + volume.tobytes("F"))
    predictions, notices, _ = room.listener.run()
    assert_same_results(predictions, room.offline()[:COUNT])
    # The run may be over before its twin is given up on, but it ends with no stall.
    assert [notice["status"] for notice in notices or [room.listener.message()]] == ["ignored"]


@pytest.mark.parametrize("tr", ["2.0", "2000.0"])
def test_pyneal(room, scan, tr):
    voxels, affine = scan
    port = room.use("pyneal")
    room.serve()
    with zmq.Context() as context, context.socket(zmq.PAIR) as sender:
        sender.linger, sender.rcvtimeo = 0, 30_000
        sender.connect(f"tcp://127.0.0.1:{port}")
        sender.send_string("hello from pyneal_scanner ")
        assert sender.recv_string() == "hello from pyneal_scanner "
        for depth in 0, 40, 5000:
            sender.send_multipart([b'{"shape": %b1%b}' % (b"[" * depth, b"]" * depth), b"x"])
            assert sender.recv_string().endswith(("Check the sender.", "Correct it."))
        for t in range(COUNT):
            sender.send(pyneal_header(voxels.shape[:3], affine, t, "float64", tr), zmq.SNDMORE)
            sender.send(np.ascontiguousarray(voxels[..., t], "f8"))
            assert sender.recv_string() == f"received volIdx {t}"
    assert_decoded(room, 1e-4)


def send_as_pyneal(lab, image):
    """Returns the last reply."""
    turned = nib.as_closest_canonical(image)
    voxels = np.asarray(turned.dataobj)
    with zmq.Context() as context, context.socket(zmq.PAIR) as sender:
        sender.linger, sender.rcvtimeo = 0, 30_000
        sender.connect(tcp(lab.source))
        for t in range(voxels.shape[3]):
            sender.send(pyneal_header(voxels.shape[:3], turned.affine, t, voxels.dtype.name),
                        zmq.SNDMORE)
            sender.send(np.ascontiguousarray(voxels[..., t]))
            reply = sender.recv_string()
    return reply


@pytest.fixture
def pyneal_lab(start, tmp_path):
    lab = Lab(start, tmp_path)
    lab.configure(session_source=lab.source.replace("zmq", "pyneal"),
                  session_runs=[{"type": "training", "events": "markers", "volumes": 2}])
    return lab


@pytest.mark.parametrize("axes, shape, voxel_mm, dtype, has_times", [
    ("LAS", (20, 20, 9), (3, 3, 4), "f8", True),
    ("PSR", (20, 16, 9), (3, 3, 4), "u2", False),  # Only the spacing tells.
    ("LSA", (20, 20, 9), (3, 3, 3), "f4", False),  # Only the matrix does.
    ("PSR", (20, 16, 9), (3, 3, 3), "u1", True),  # Only the number of times does.
    ("LPS", (20, 16, 16), (3, 3, 3), "i2", False),  # Nothing does.
])
def test_pyneals_slices_return_to_the_third_axis(pyneal_lab, tmp_path, axes, shape, voxel_mm, dtype,
                                                 has_times):
    lab, affine = pyneal_lab, np.eye(4)
    affine[:3, :3] = 0
    for axis, (world, sign) in enumerate(nib.orientations.axcodes2ornt(axes)):
        affine[int(world), axis] = sign * voxel_mm[axis]
    voxels = np.random.default_rng(0).integers(100, 200, (*shape, 2)).astype(dtype)
    image = nib.Nifti1Image(voxels, affine)
    lab.configure(run_slice_times_s=[k / 10 for k in range(shape[2] * has_times)])
    assert send_as_pyneal(lab.serve(), image) == "received volIdx 1"
    lab.ctl("include")
    lab.stop()
    boldloop("export", lab.folder, "-o", tmp_path / "bids")
    exported = nib.load(next((tmp_path / "bids").glob("sub-*/**/*_bold.nii.gz")))
    assert nib.aff2axcodes(exported.affine)[2] == axes[2]
    ours, theirs = map(nib.as_closest_canonical, (exported, image))
    assert np.allclose(ours.affine, theirs.affine) and np.array_equal(ours.dataobj, theirs.dataobj)


def test_pyneals_cube_is_refused_where_its_slices_matter(pyneal_lab):
    pyneal_lab.configure(run_slice_times_s=[k / 10 for k in range(12)])
    cube = nib.Nifti1Image(np.ones((12, 12, 12, 1)), np.diag([3, 3, 3, 1]))
    assert "along which axis" in send_as_pyneal(pyneal_lab.serve(), cube)


def test_slice_timing_and_a_dark_slice_through_pyneal(start, simulated, tmp_path):
    times_s = [k / 14 for k in [*range(0, 28, 2), *range(1, 28, 2)]]
    given = settings(f"run.slice_times_s={times_s}")
    simulated.train(tmp_path / "model", *given, *settings("preprocess.slice_timing=true"),
                    runs=slice(2))

    def darken(voxels):
        voxels[:, :, 14, 15] //= 2
        return voxels[..., :20]

    bold = save_like(simulated.bold[4], tmp_path / "bold.nii", darken)
    lab = Lab(start, tmp_path, session_model=tmp_path / "model", run_slice_times_s=times_s,
              session_events=simulated.events[4])
    lab.configure(session_source=lab.source.replace("zmq", "pyneal"))
    send_as_pyneal(lab.serve(), nib.load(bold))
    lab.wait("prediction", volume=19)
    rows = decode(tmp_path / "model", simulated.bold[4], simulated.events[4], *given)
    assert_same_results(lab.messages("prediction")[:15], rows[:15], 1e-4)
    assert lab.messages("prediction", volume=15, status="artifact")


@pytest.mark.parametrize("options", [[], ["--propose-implicit"], ["--propose-lossless"]])
def test_dcmtks_storescu(room, tmp_path, options):
    port = str(room.use("dicom"))
    daemon = room.serve()
    files = slice_files(room.bold, "ge", COUNT)
    folder = write_all(tmp_path / "in", files)
    subprocess.run(["echoscu", "127.0.0.1", port], check=True)
    subprocess.run(["storescu", *options, "127.0.0.1", port, *files], cwd=folder, check=True)
    assert_decoded(room, 1e-3)
    with connect(int(port)):  # A peer that says nothing must not hold up the stop.
        daemon.process.terminate()
        assert daemon.status() == 0
    assert "Quillfeather" not in "".join(daemon.lines.queue)
