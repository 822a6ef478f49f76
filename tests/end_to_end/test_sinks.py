"""The ways to a stimulus program, read as their own scripts read them, and the two clients."""
import json
import shutil
import socket
import subprocess
import time

import numpy as np
import pytest

import afni
from boldloop_client import Client
from harness import refusal
from peers import ROOT, free_url, volume_messages
from sessions import Lab, column, until, write_box


def address(scheme):
    url = free_url().replace("zmq", scheme)
    return url, ("127.0.0.1", int(url.split(":")[-1]))


@pytest.fixture
def lab(start, simulated, model, tmp_path):
    return Lab(start, tmp_path, session_model=model, session_events=simulated.events[4])


def also(lab, *urls):
    lab.configure(session_sinks=[lab.sink, *urls])
    return lab.serve()


def test_every_json_sink_says_the_same(start, lab, simulated, tmp_path):
    urls = [address(scheme)[0] for scheme in ("zmq", "zmq+json", "tcp", "udp")]
    listeners = [start("listen", "--from", url) for url in urls]
    predictions = also(lab, *urls, "file:latest.json").play(simulated.bold[4], speed=400)
    for listener in listeners:
        assert listener.run()[0] == predictions
    until(lambda: json.loads((tmp_path / "latest.json").read_text()) == predictions[-1])
    assert "would be overwritten" in refusal("serve", "--config", lab.config, "--sink",
                                             f"file:{lab.config}", "--session", tmp_path / "x")


def test_pyneal(lab, simulated, connect):
    url, place = address("pyneal")

    def ask(volume, form=b"%04d"):
        with socket.create_connection(place, 10) as link:
            link.sendall(form % volume)
            return json.loads(b"".join(iter(lambda: link.recv(4096), b"")) or "null")

    also(lab, url)
    assert ask(0) == {"foundResults": False}
    scanner = connect(lab.source)
    for message in volume_messages(simulated.bold[4], "run")[:13]:
        scanner.send(message.SerializeToString())
    expected = lab.wait("prediction", volume=12)
    assert ask(12) | {"type": "prediction"} == expected | {"foundResults": True}
    assert ask(1)["foundResults"] and not ask(13)["foundResults"]
    for form in b"%d", b"%d\n", b" +%d\r\n", b"%06d":
        assert [ask(volume, form)["volume"] for volume in (0, 7, 12)] == [0, 7, 12]
    for volume in -1, 10_000, 2 ** 32 + 1, 10 ** 30:
        assert ask(volume) == {"foundResults": False}
    assert ask(1, b"%d.5") is ask(1, b"x%d") is None
    lab.ctl("stop")
    assert not ask(1)["foundResults"]  # It may be the next run's that is wanted.


def test_afnis_stream(lab, simulated, tmp_path):
    url, place = address("afni")
    lab.configure(session_model="", feedback_kind="region", feedback_regions=write_box(
        tmp_path / "box.nii", simulated.bold[4], np.s_[14:20, 10:15, 9:13]))
    with socket.create_server(place) as server:
        predictions = also(lab, url).play(simulated.bold[4])
        with server.accept()[0] as link:
            stream = b"".join(iter(lambda: link.recv(4096), b""))
    assert stream[:8] == b"\xab\xcd\xef\xac\1\0\0\0" and stream[-4:] == b"\xde\xad\xde\xad"
    records = np.frombuffer(stream[8:-4], "f4").reshape(78, 7)
    assert np.allclose(records[:, 6], [p["regions"][0] for p in predictions])
    if not shutil.which("3dvolreg"):
        pytest.skip("AFNI is not installed: tools/run afni")
    shutil.copy(simulated.bold[4], tmp_path / "run.nii.gz")
    afni.volreg(tmp_path / "run.nii.gz", "-1Dfile", "motion.1D")
    theirs = np.loadtxt(tmp_path / "motion.1D")[:, [3, 4, 5, 0, 1, 2]]
    assert abs(records[:, :6] - theirs).max() < 0.1 < abs(theirs).max(0).min()


def test_bad_slow_and_dead_clients_delay_nobody(lab, simulated):
    also(lab, address("afni")[0], address("udp")[0])  # Nobody listens at either.
    place = ("127.0.0.1", int(lab.sink.split(":")[2]))
    with socket.create_connection(place) as stalled, socket.create_connection(place) as rude:
        stalled.sendall(b'{"action": "status"}\n' * 2000)  # It never reads the answers.
        replies = rude.makefile()
        for line, words in ((b'{"action": "unblind"}', "boldloop ctl"), (b"{oops", "no request"),
                            (b'{"action": "marker", "name": ""}', "needs a name"),
                            (b'{"action": "trigger", "time_s": 1e9}', "first trigger")):
            rude.sendall(line + b"\r\n")
            assert words in json.loads(replies.readline())["error"]
        rude.sendall(b"POST / HTTP/1.1\n")
        assert replies.readline() == ""
        predictions = lab.play(simulated.bold[4])
    assert [p["volume"] for p in predictions] == list(range(78))
    lab.client.ask(12)
    assert until(lambda: lab.messages("reply")[-1].get("result")) | {
        "type": "prediction"} == predictions[12]


def test_the_python_client_never_waits():
    """Neither for a daemon that is absent, nor for one that has stopped reading."""
    place = address("tcp")[1]
    client = Client(*place)
    client.trigger()
    assert client.feedback() is None and not client.is_connected
    with socket.create_server(place):
        until(lambda: client.poll() or client.is_connected)
        for _ in range(2000):
            client.marker("x" * 4000)  # Far more than the sockets hold.
        assert client.feedback() is None and client.is_connected


def test_the_python_client_does_not_wait_for_an_answer_to_connecting():
    place = address("tcp")[1]
    # With its queue full, a listener neither accepts nor refuses.
    with socket.create_server(place, backlog=0), socket.create_connection(place):
        began_s = time.monotonic()
        client = Client(*place)
        for _ in range(1000):
            client.feedback()
        assert time.monotonic() - began_s < 1 and not client.is_connected


def test_the_octave_client(lab, simulated):
    lab.configure(session_events="markers")
    lab.serve()
    script = f"""
        addpath('{ROOT}/tools/clients');
        client = BoldloopClient('127.0.0.1', {lab.sink.split(":")[2]});
        client.trigger(100); client.marker('face', 0, 112); disp('marked'); fflush(stdout);
        while isempty(client.latest) || client.latest.volume < 77
          value = client.feedback();
          if ~isempty(value)
            client.shown(100 + 2 * client.latest.volume + 2.5);
            fprintf('%d %.12f\\n', client.latest.volume, value);
          end
        end
        client.ask(9);
        messages = {{}};
        while isempty(messages) || ~isfield(messages{{end}}, 'result')
          messages = client.poll();
          messages = messages(cellfun(@(m) strcmp(m.type, 'reply'), messages));
        end
        fprintf('9 %.12f\\n', messages{{end}}.result.feedback);"""
    with subprocess.Popen(["timeout", "60", "octave-cli", "--norc", "--eval", script],
                          stdout=subprocess.PIPE, text=True, cwd=lab.config.parent) as octave:
        assert octave.stdout.readline() == "marked\n"
        lab.kill()
        lab.configure(session_folder="another")  # So that the markers have to be sent again.
        lab.serve()
        time.sleep(3)  # It finds the old link dead in two tries, a second apart.
        feedback = column(lab.play(simulated.bold[4], speed=80), "feedback")
        shown = np.loadtxt(octave.stdout)
    assert len(shown) > 30 and np.allclose(shown[:, 1], feedback[shown[:, 0].astype(int)])
    assert lab.ctl("status")["run"]["acquisition_to_display_ms"]["median"] == pytest.approx(2500)
