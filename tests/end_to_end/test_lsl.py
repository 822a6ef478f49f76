"""The lsl:// sink, against liblsl with its default settings.

Those multicast, so each test that opens a stream runs in a network namespace with only loopback.
"""
import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from daemon import read_tsv
from harness import Process, Session, assert_same_results, decode, refusal
from peers import BINARY
from sessions import Lab, column, until
from skips import excused

BRIDGE = BINARY.with_name("boldloop-lsl")
DOUBLE, STRING, INTEGER = 2, 3, 4
STARTED = []


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def library():
    return re.search(r"liblsl\S* => (\S+)", output("ldd", BRIDGE))[1]


def isolated(test):
    def in_namespace(model, simulated, tmp_path):
        if not BRIDGE.exists():
            pytest.skip("boldloop was built without liblsl")
        if subprocess.run(["unshare", "-rn", "true"]).returncode != 0:
            pytest.skip(excused("this kernel lets no user make a network namespace"))
        # liblsl is loaded first, since it may need a newer libstdc++ than NumPy would load.
        script = (f"import ctypes; lsl = ctypes.CDLL({library()!r}); "
                  "import sys, test_lsl; test_lsl.run_inside(lsl, *sys.argv[1:])")
        subprocess.run(["unshare", "-rn", sys.executable, "-c", script, test.__name__, model,
                        simulated.bold[0].parent, tmp_path], check=True, cwd=tmp_path,
                       env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)})
    in_namespace.inside = test
    return in_namespace


def run_inside(lsl, name, model, runs, folder):
    def start(*arguments):
        STARTED.append(Process(*arguments))
        return STARTED[-1]

    output("ip", "link", "set", "lo", "up")
    try:
        lab = Lab(start, Path(folder), session_model=model, session_events="markers",
                  session_console="off")
        globals()[name].inside(Peer(lsl), lab, Session(Path(runs)))
    finally:
        for each in STARTED:
            each.process.kill()


class Peer:
    """What pylsl does, through the same C functions."""

    def __init__(self, lsl):
        self.lsl = lsl

    def call(self, name, *arguments, gives=ctypes.c_void_p):
        function = getattr(self.lsl, f"lsl_{name}")
        function.restype = gives
        result = function(*[ctypes.c_double(each) if isinstance(each, float) else each
                            for each in arguments])
        return ctypes.c_void_p(result) if gives is ctypes.c_void_p else result

    def outlet(self, source_id=b"", kind=STRING):
        info = self.call("create_streaminfo", b"My cues", b"Markers", 1, 0.0, kind, source_id)
        outlet = self.call("create_outlet", info, 0, 360)
        assert self.call("wait_for_consumers", outlet, 20.0, gives=ctypes.c_int)
        return outlet

    def push(self, outlet, text, stamp_s):
        self.call("push_sample_strt", outlet, (ctypes.c_char_p * 1)(text), float(stamp_s))

    def inlet(self, name):
        """It, and its channels' labels."""
        info = ctypes.c_void_p()
        assert self.call("resolve_byprop", ctypes.byref(info), 1, b"name", name, 1, 20.0,
                         gives=ctypes.c_int) == 1
        inlet = self.call("create_inlet", info, 360, 0, 1)
        self.call("open_stream", inlet, 20.0, None)
        xml = self.call("get_xml", self.call("get_fullinfo", inlet, 20.0, None),
                        gives=ctypes.c_char_p)
        return inlet, re.findall("<label>(.*?)<", xml.decode())

    def pull(self, inlet, count, kind):
        sample = ((ctypes.c_char_p if kind == STRING else ctypes.c_double) * count)()
        assert self.call("pull_sample_str" if kind == STRING else "pull_sample_d", inlet, sample,
                         count, 20.0, None, gives=ctypes.c_double)
        return list(sample)


def serve(lab, url):
    lab.configure(session_sinks=[lab.sink, url])
    return lab.serve()


def bridge_of(lab):
    pid = lab.daemon.process.pid
    return int(until(Path(f"/proc/{pid}/task/{pid}/children").read_text))


def wait_for_markers(peer, lab, outlet):
    peer.push(outlet, b'{"action": "stop"}', 1)
    lab.daemon.wait_for("neither marker nor shown")


def open_to_network():
    """The sockets that are bound to every interface."""
    return [line for line in output("ss", "-Hantu").splitlines()
            if not re.match(r"127\.0\.0\.1|.*%lo:", line.split()[4])]


@isolated
def test_markers_go_in_and_predictions_come_out(peer, lab, runs):
    serve(lab, "lsl://bold?markers=My cues")
    (numbers, labels), (chances, classes), (lines, _) = map(
        peer.inlet, [b"bold", b"bold-probabilities", b"bold-json"])
    assert labels == ["feedback", "reward", "signal", "run", "volume"]
    assert classes == ["car", "cat", "face", "house"]

    outlet = peer.outlet(b"first")
    peer.push(outlet, b"face", 499)
    lab.daemon.wait_for("before the run's first trigger")
    peer.push(outlet, b"trigger", 500)
    for text, stamp_s in [(b"", 501), (b"\xff\xfe", 501), (b"x" * 1_000_000, 501), (b"{", 501),
                          (b'{"name": "\xff"}', 501), (b"face", 1e300), (b"trigger", np.nan),
                          (b'{"action": "marker", "name": "a", "duration_s": -1}', 501)]:
        peer.push(outlet, text, stamp_s)
        lab.daemon.wait_for("a marker is ignored")
    # The run's clock outlasts its stream.
    peer.call("destroy_outlet", outlet)
    lab.daemon.wait_for("lost My cues")
    outlet = peer.outlet(b"second")
    first, *rows = read_tsv(runs.events[4].read_text())
    peer.push(outlet, json.dumps({"action": "marker", "name": first["trial_type"],
                                  "duration_s": 24}).encode(), 500 + float(first["onset"]))
    for row in rows:
        peer.push(outlet, row["trial_type"].encode(), 500 + float(row["onset"]))
        peer.push(outlet, b"rest", 524 + float(row["onset"]))
    wait_for_markers(peer, lab, outlet)

    predictions = lab.play(runs.bold[4])
    assert_same_results(predictions,
                        decode(lab.keys["session_model"], runs.bold[4], runs.events[4]))
    assert 0 < np.isnan(column(predictions, "feedback")).sum() < len(predictions)
    for each in predictions:
        np.testing.assert_equal(peer.pull(numbers, 5, DOUBLE),
                                [float(each.get(label, np.nan)) for label in labels])
        np.testing.assert_equal(peer.pull(chances, 4, DOUBLE),
                                [each["probabilities"].get(name, np.nan) for name in classes])
        assert json.loads(peer.pull(lines, 1, STRING)[0]) == each


@isolated
def test_a_gap_or_begin_run_starts_the_count_of_triggers_again(peer, lab, runs):
    serve(lab, "lsl://bold?trigger=5&markers=My cues")
    outlet = peer.outlet()
    for stamps_s, count in [([100, 102, 104, 120, 122], 2), ([None, 124, 126, 128], 3)]:
        for stamp_s in stamps_s:
            peer.push(outlet, b"5" if stamp_s else b"begin_run", stamp_s or 123)
        wait_for_markers(peer, lab, outlet)
        lab.play(runs.bold[4])
        assert lab.ctl("status")["run"]["triggers"] == count
    peer.call("destroy_outlet", outlet)
    outlet = peer.outlet(kind=INTEGER)
    for stamp_s in (300, 302, 304, 306):
        peer.push(outlet, b"5", stamp_s)
    peer.push(outlet, b"1", 1e300)
    lab.daemon.wait_for("out of range")
    lab.play(runs.bold[4])
    assert lab.ctl("status")["run"]["triggers"] == 4


@isolated
def test_only_scope_network_leaves_loopback(peer, lab, runs):
    groups = Path("/proc/net/igmp").read_text()
    Path("lsl_api.cfg").write_text("[multicast]\nResolveScope=global\nInterfaces={127.0.0.1}\n")
    serve(lab, "lsl://bold?markers=My cues")
    assert "%lo:16572" in output("ss", "-Hlnt") and open_to_network() == []
    assert Path("/proc/net/igmp").read_text() == groups
    lab.stop()
    assert ":1657" not in output("ss", "-Hlntu")
    serve(lab, "lsl://bold?scope=network")
    assert "0.0.0.0:16572" in "".join(open_to_network())
    assert Path("/proc/net/igmp").read_text() != groups
    lab.kill()
    until(lambda: ":1657" not in output("ss", "-Hlntu"))


@isolated
def test_the_daemon_outlasts_a_bridge_that_hangs_or_dies(peer, lab, runs):
    bridge = bridge_of(serve(lab, "lsl://bold"))
    os.kill(bridge, signal.SIGSTOP)
    try:
        for _ in range(4):
            assert len(lab.play(runs.bold[4])) == 78
        lab.daemon.wait_for("messages dropped")
    finally:
        os.kill(bridge, signal.SIGKILL)
    lab.daemon.wait_for("started again")
    lab.daemon.wait_for("the streams are open")
    inlet, _ = peer.inlet(b"bold")
    lab.play(runs.bold[4])
    assert peer.pull(inlet, 5, DOUBLE)[3:] == [5, 0]


@pytest.mark.parametrize("url", ["lsl://", "lsl://a?scope=site", "lsl://a?marker=b",
                                 "lsl://a?markers=b'c"])
def test_a_bad_url_is_refused(model, url):
    assert "Write lsl://NAME" in refusal("serve", "--model", model, "--source", "zmq://:0",
                                         "--sink", url)


def test_a_build_without_liblsl_gives_the_remedy(model, tmp_path):
    result = subprocess.run([shutil.copy(BINARY, tmp_path), "serve", "--model", model, "--source",
                             "zmq://:0", "--sink", "lsl://bold"], capture_output=True, text=True)
    assert result.returncode == 2 and "Build it with liblsl" in result.stderr
