import json
import re
import signal

import pytest
import zmq

from harness import (Room, accuracy, assert_same_results, boldloop, refusal, rendered, save_coarse,
                     settings)
from peers import free_url, schema, tcp, volume_messages


@pytest.fixture
def scanner(room):
    """Sends messages, and returns the status of each one's acknowledgement."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo = 0, 30_000
        socket.connect(tcp(room.source))

        def send(*messages):
            for message in messages:
                socket.send(message if isinstance(message, bytes) else message.SerializeToString())
            return [schema("volume").Acknowledgement.FromString(socket.recv()).status
                    for _ in messages]

        yield send


def end_of(run_id, count):
    return schema("volume").ScannerMessage(run_id=run_id, end={"volume_count": count})


def test_a_real_run_is_decoded_live(start, decnef, tmp_path):
    decnef.train(tmp_path / "model", *settings("run.discard_volumes=5", "labels.lag_s=4"))
    room = Room(start, tmp_path / "model", decnef.bold[-1], decnef.events[-1])
    room.serve()
    assert room.replay().status() == 0
    predictions, _, summary = room.listener.run()
    assert_same_results(predictions, room.offline())
    assert summary["accuracy"] == pytest.approx(accuracy(predictions))
    assert summary["accuracy"] >= 0.88
    assert summary["statuses"] == {"discarded": 5, "warmup": 1, "ok": 203}


def test_each_run_starts_afresh_and_ends_with_a_summary(room):
    room.serve()
    for run in (1, 2):
        assert room.replay().status() == 0
        predictions, notices, summary = room.listener.run()
        assert_same_results(predictions, room.offline())
        assert {p["run"] for p in predictions} == {summary["run"]} == {run}
        totals = sorted(p["latency_ms"].pop("total") for p in predictions[1:])
        assert summary["latency_ms"] == {"median": totals[38], "p99": totals[-1],
                                         "worst": totals[-1]}
        stages = sorted(sum(p["latency_ms"].values()) for p in predictions[1:])
        assert all(0 < part <= total + 0.004 for part, total in zip(stages, totals))
        assert notices == []


def test_nothing_is_lost_when_the_daemon_starts_last(room):
    replay = room.replay()
    replay.wait_for("waiting for the daemon")
    room.serve()
    assert_same_results(room.listener.run()[0], room.offline())
    assert replay.status() == 0


def test_what_a_dead_daemon_never_answered_is_sent_again(room):
    daemon = room.serve()
    replay = room.replay(speed=100)
    while room.listener.message()["volume"] < 10:
        pass
    daemon.process.send_signal(signal.SIGSTOP)
    replay.wait_for("waiting for the daemon")
    daemon.process.kill()
    daemon.status()
    room.serve()
    predictions = room.listener.run()[0]
    answered = {p["volume"] for p in predictions if p["status"] != "missing"}
    assert answered >= set(range(11, 78))
    assert replay.status() == 0


def test_order_and_repeats_change_nothing(room, scanner):
    room.serve(*settings("serve.gap_wait_tr=10"))
    volumes = volume_messages(room.bold, "a")
    assert scanner(*[volumes[k ^ 1] for k in range(40)]) == ["ok"] * 40
    assert scanner(volumes[7]) == ["duplicate"]
    scanner(*volumes[40:], end_of("a", 78))
    assert_same_results(room.listener.run()[0], room.offline())


def test_a_gap_is_reported_and_shifts_no_label(room, scanner):
    room.serve(*settings("serve.gap_wait_tr=0.05"))
    volumes = volume_messages(room.bold, "a")
    scanner(*volumes[:10], *volumes[12:76])
    assert scanner(volumes[10]) == ["late"]
    scanner(end_of("a", 78))
    predictions, notices, summary = room.listener.run()
    rows = room.offline()
    assert [p["volume"] for p in predictions if p["status"] == "missing"] == [10, 11, 76, 77]
    assert [p["label"] or "n/a" for p in predictions] == [row["label"] for row in rows]
    assert predictions[10]["probabilities"] == {}
    assert accuracy(predictions[12:]) == pytest.approx(accuracy(rows[12:]), abs=0.03)
    assert [notice["status"] for notice in notices] == ["late"]
    assert summary["statuses"]["missing"] == 4


def test_a_result_later_than_one_tr_is_stale(room, scanner):
    room.serve(*settings("serve.gap_wait_tr=1.05"))
    volumes = volume_messages(room.bold, "a")
    scanner(volumes[0], volumes[2])
    scanner(end_of("a", 3))
    predictions, _, summary = room.listener.run()
    assert [p["status"] for p in predictions] == ["warmup", "missing", "stale"]
    assert predictions[2]["predicted"] and summary["deadlines_missed"] == 1


def test_bad_messages_get_a_status_and_the_run_goes_on(room, scanner):
    room.serve()
    volumes = volume_messages(room.bold, "a")

    def changed(run_id="a", **fields):
        message = schema("volume").ScannerMessage(run_id=run_id, volume=volumes[20].volume)
        for name in fields:
            message.volume.ClearField(name)
        message.volume.MergeFrom(schema("volume").Volume(**fields))
        return message

    affine = volumes[0].volume.grid.to_world_mm
    bad = [b"", b"\xff" * 99, volumes[20].SerializeToString()[:5000], changed(run_id=""),
           changed(run_id="a\nb"), changed(voxels=b"short"), changed(voxel_type=32),
           changed(index=2 ** 32 - 1), changed(index=50_000), changed(grid={"size": [1, 2]}),
           changed(grid={"size": [2 ** 31] * 3, "to_world_mm": affine}),
           changed(grid={"size": [48, 48, 28], "to_world_mm": [float("nan")] * 12}),
           end_of("a", 2 ** 31)]
    scanner(*volumes[:20])
    assert scanner(*bad) == ["bad_message"] * len(bad)
    assert scanner(changed(run_id="stray", tr_s=3)) == ["mismatch"]
    scanner(*volumes[20:], end_of("a", 78))
    predictions, notices, _ = room.listener.run()
    assert_same_results(predictions, room.offline())
    assert len(notices) == room.status()["notices"] == len(bad) + 1


def test_a_run_on_another_grid_is_refused_volume_by_volume(room, tmp_path):
    room.serve()
    coarse = save_coarse(room.bold, tmp_path / "coarse.nii")
    assert "24×48×28" in refusal("replay", "--bold", coarse, "--to", room.source, "--speed", 0)
    assert room.listener.run()[2]["statuses"] == {"mismatch": 78}
    assert room.replay().status() == 0


def test_a_restarted_sender_begins_a_new_run_even_under_its_old_name(room, scanner, simulated):
    room.serve()
    scanner(*volume_messages(simulated.bold[0], "a")[:9])
    scanner(*volume_messages(room.bold, "a"), end_of("a", 78))
    assert room.listener.run()[2]["volumes"] == 9
    assert_same_results(room.listener.run()[0], room.offline())


def test_a_stall_raises_an_alarm_and_the_run_can_go_on(room, scanner):
    room.serve()
    volumes = volume_messages(room.bold, "a")
    scanner(*volumes[:30])
    before, notices, summary = room.listener.run()
    assert [notice["status"] for notice in notices] == ["stalled"] and summary["volumes"] == 30
    scanner(*volumes[30:], end_of("a", 78))
    after, _, summary = room.listener.run()
    assert_same_results(before + after, room.offline())
    assert (summary["run"], summary["volumes"]) == (1, 78)


def test_a_new_run_ends_an_abandoned_one(room, scanner):
    room.serve()
    first = volume_messages(room.bold, "a")
    scanner(*first[:9], volume_messages(room.bold, "b")[0])
    assert room.listener.run()[2]["volumes"] == 9
    assert scanner(first[9]) == ["late"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_status_and_a_clean_stop(room, scanner, stop):
    daemon = room.serve()
    assert room.status()["state"] == "waiting"
    scanner(*volume_messages(room.bold, "a")[:15])
    status = room.status()
    assert (status["state"], status["run"]["volumes"]) == ("running", 15)
    daemon.process.send_signal(stop)
    assert daemon.status() == 0
    assert room.listener.run()[2]["volumes"] == 15
    room.listener.process.send_signal(stop)
    assert room.listener.status() == 0


def test_addresses_that_cannot_work(room):
    room.serve()
    for source, words in ((room.source, "free port"), ("http://127.0.0.1:1", "zmq://"),
                          ("zmq://127.0.0.1", "HOST:PORT")):
        assert words in refusal("serve", "--model", room.model, "--source", source,
                                "--sink", free_url(), "--control", free_url())
    assert "no answer" in boldloop("replay", "--bold", room.bold, "--to", free_url(),
                                   "--timeout", 1, status=1).stderr


def test_the_demo_learns_its_simulation():
    output = boldloop("demo", "--speed", 1000).stdout
    assert output.count(" ms  right") > 0.85 * 192
    assert re.search(r"All: 312 volumes \(\d artifact, 30\d ok, 4 warmup\)", output)


@pytest.mark.parametrize("source, sink", [("zmq", "zmq"), ("murfi", "udp")])
def test_bench_times_every_stage_and_the_outside_clock_holds_them(model, simulated, tmp_path,
                                                                  source, sink):
    report = json.loads(boldloop(
        "bench", "--model", model, "--bold", simulated.bold[-1], "--interval-ms", 5, "--json",
        "--source", free_url().replace("zmq", source), "--sink", free_url().replace("zmq", sink),
        "-o", tmp_path / "bench.html").stdout)
    assert report["volumes"] == 77
    assert "--size" in refusal("bench", "--model", model, "--bold", simulated.bold[-1], "--size",
                               "32x32x16")
    assert set(report["latency_ms"]) == {"total", "outside", "receive", "unpack", "motion",
                                         "smooth", "resample", "baseline", "classify"}
    assert all(0 < ms["median"] <= ms["p99"] <= ms["worst"] for ms in report["latency_ms"].values())
    beyond = []
    for ms in (volume["latency_ms"] for volume in report["each"]):
        total, outside = ms.pop("total"), ms.pop("outside")
        assert sum(ms.values()) - 0.01 < total and outside <= report["shortest_tr_ms"]
        beyond.append(outside > total)
    assert sum(beyond) > len(beyond) / 2  # A volume that had to queue is charged on the high side.
    assert rendered(tmp_path / "bench.html").count("<canvas") == 2
