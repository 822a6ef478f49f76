"""OpenNFT's and AFNI's receivers, which number a run's volumes by counting them."""
import socket
import struct
import threading
import time

import numpy as np
import pytest

from harness import boldloop
from peers import free_url, schema, volume_messages
from sessions import Lab, column, planned, until, write_box


class Receiver:
    """Each run is a list with an entry for each volume. `ended` counts the closing marks."""

    def __init__(self, scheme):
        self.url = free_url().replace("zmq", scheme)
        self.place = ("127.0.0.1", int(self.url.split(":")[-1]))
        self.runs, self.ended = [], 0
        self.link = self.bind()
        threading.Thread(target=self.listen, daemon=True).start()


class Opennft(Receiver):
    """Any mark opens it, and the next closes it, socket and all."""

    def bind(self):
        link = socket.socket(type=socket.SOCK_DGRAM)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)  # In case the tests lag.
        link.bind(self.place)
        return link

    def listen(self):
        while True:
            while self.link.recv(64)[:1] != b"#":
                pass
            self.runs.append([])
            while (stamp := self.link.recv(64))[:1] != b"#":
                time_s, value = struct.unpack("<2f", stamp + self.link.recv(64))
                self.runs[-1].append(value if abs(time_s - time.time()) < 300 else np.nan)
            self.link.close()
            self.link = self.bind()
            self.ended += 1


class Afni(Receiver):
    """A connection is a run."""

    def bind(self):
        return socket.create_server(self.place)

    def listen(self):
        while True:
            with self.link.accept()[0] as link, link.makefile("rb") as stream:
                has_regions = [b"\xab\xcd\xef\xab", b"\xab\xcd\xef\xac"].index(stream.read(4))
                count = 6 + (struct.unpack("i", stream.read(4))[0] if has_regions else 0)
                self.runs.append([])
                while (first := stream.read(4)) not in (b"", b"\xde\xad\xde\xad"):
                    self.runs[-1].append(np.frombuffer(first + stream.read(4 * count - 4), "f4"))
                self.ended += bool(first)


class Study(Lab):
    def __init__(self, start, folder, connect, bold, **keys):
        super().__init__(start, folder, **keys)
        self.opennft, self.afni = Opennft("opennft"), Afni("afni")
        self.configure(session_sinks=[self.sink, self.opennft.url, self.afni.url])
        self.connect, self.bold = connect, bold

    def scan(self, volumes, run=1):
        scanner, messages = self.connect(self.source), volume_messages(self.bold, f"run{run}")
        for volume in volumes:
            scanner.send(messages[volume].SerializeToString())
            scanner.recv()
        self.wait("prediction", run=run, volume=volumes[-1])
        return scanner

    def end(self, scanner, run=1, volume_count=0):
        message = schema("volume").ScannerMessage(run_id=f"run{run}",
                                                  end={"volume_count": volume_count})
        scanner.send(message.SerializeToString())

    def feedback(self, run=1):
        return np.nan_to_num(column(self.messages("prediction", run=run), "feedback"))

    def await_ends(self, count):
        until(lambda: self.opennft.ended == self.afni.ended == count, 20)

    def counts(self):
        return [[len(run) for run in each.runs] for each in (self.opennft, self.afni)]


@pytest.fixture
def study(start, tmp_path, connect, simulated, model):
    return Study(start, tmp_path, connect, simulated.bold[4], session_model=model,
                 session_runs=[{"type": "feedback", "events": simulated.events[4], "volumes": 78}])


@pytest.fixture
def endless(start, tmp_path, connect, simulated):
    """Its runs have no known length, and so short a TR that a long silence is five seconds."""
    box = write_box(tmp_path / "box.nii", simulated.bold[4], np.s_[14:20, 10:15, 9:13])
    return Study(start, tmp_path, connect, simulated.bold[4], feedback_kind="region",
                 feedback_regions=box, run_tr_s=0.05, serve_check_pace=False)


def test_a_stalled_run_is_one_run_with_a_value_for_each_kept_volume(study):
    study.configure(run_discard_volumes=3)
    study.serve().scan([0, *range(2, 30)])  # A lost volume among the discarded has no value either.
    study.wait("summary")
    study.scan([*range(30, 50), *range(51, 78)])
    study.await_ends(1)
    assert study.counts() == [[75], [78]]
    assert study.messages("prediction", volume=50, status="missing")
    assert np.allclose(study.opennft.runs[0], study.feedback()[3:]) and study.feedback().any()


@pytest.mark.parametrize("how", ["stop", "kill", "kill, with the journal behind"])
def test_a_restart_shifts_no_count(study, how):
    study.serve().scan(range(28))
    journal = study.folder / "journal"
    size = journal.stat().st_size
    study.scan(range(28, 30))
    study.stop() if how == "stop" else study.kill()
    expected = study.feedback()
    if "behind" in how:
        journal.write_bytes(journal.read_bytes()[:size])
    study.serve().scan(range(28, 78))
    study.await_ends(1)
    assert study.counts() == [[78], [30, 78]]  # AFNI's connection ends with the daemon.
    assert np.allclose(study.opennft.runs[0], [*expected, *study.feedback()[-48:]])
    assert np.array_equal(study.afni.runs[1][:30], study.afni.runs[0])


def test_a_restart_repeats_nothing_that_blinding_conceals(endless, simulated, tmp_path):
    boldloop("allocate", "--participants", "a,b", "--arms", "real,control", "-o", tmp_path / "seal")
    endless.configure(session_participant="a", trial_allocation=tmp_path / "seal",
                      trial_control_regions=write_box(tmp_path / "other.nii", simulated.bold[4],
                                                      np.s_[24:30, 20:25, 9:13]))
    endless.serve().scan(range(5))
    endless.kill()
    endless.end(endless.serve().scan(range(5, 8)))
    endless.await_ends(1)
    assert np.shape(endless.afni.runs[-1]) == (8, 6)


def test_a_stopped_run_ends_at_once_and_stays_ended(study):
    study.serve().scan(range(10))
    study.ctl("stop")
    study.await_ends(1)
    study.scan(range(10, 15))
    study.kill()
    study.serve().scan(range(15, 20))
    study.end(study.scan(range(4), run=2), run=2)
    study.await_ends(2)
    assert study.counts() == [[10, 4], [10, 4]]


def test_a_run_of_unknown_length_ends_with_the_next_or_with_the_daemon(endless):
    endless.serve().scan(range(10))
    endless.scan(range(6), run=2)
    endless.wait("summary", run=2)
    assert endless.opennft.ended == endless.afni.ended == 1
    endless.stop()
    endless.await_ends(2)
    assert endless.counts() == [[10, 6], [10, 6]]


def test_a_long_silence_ends_a_run_and_its_tail_is_no_new_one(endless):
    endless.serve().scan(range(10))
    endless.await_ends(1)
    endless.scan(range(10, 13))
    endless.daemon.wait_for("gets nothing from volume 10 on")
    endless.kill()
    endless.serve().scan(range(13, 16))
    endless.end(endless.scan(range(4), run=2), run=2)
    until(lambda: endless.opennft.ended == 2 and endless.afni.ended == 3)
    assert endless.counts() == [[10, 4], [10, 16, 4]]


def test_a_long_gap_does_not_flood_opennfts_socket(endless):
    scanner = endless.serve().scan(range(3))
    began_s = time.monotonic()
    endless.end(scanner, volume_count=240)
    endless.await_ends(1)
    assert endless.counts() == [[240], [240]] and time.monotonic() - began_s > 0.3


def test_redo_ends_a_stalled_run(endless):
    endless.configure(run_tr_s=0.5)
    endless.serve().scan(range(5))
    endless.wait("summary")
    assert endless.opennft.ended == endless.afni.ended == 0
    endless.ctl("redo")
    endless.await_ends(1)


def test_opennft_counts_a_transfer_run_but_no_training(study, simulated):
    study.configure(session_runs=planned(simulated, "xt"))
    study.serve().end(study.scan(range(78)))
    study.end(study.scan(range(5), run=2), run=2)
    until(lambda: study.afni.ended == 2)
    assert study.opennft.runs == [[0] * 78] and study.opennft.ended == 1
