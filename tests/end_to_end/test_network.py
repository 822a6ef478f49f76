"""Keys and the allow-list. 127.0.0.2 stands for another machine."""
import socket
import stat

import pytest
import zmq

from harness import boldloop, refusal
from peers import free_url, schema, tcp


def ask_status(url, source="127.0.0.1", keys=None):
    """Whether the control socket answers."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.linger = 0
        if keys:
            peer.curve_serverkey, peer.curve_publickey, peer.curve_secretkey = keys
        peer.connect(tcp(url).replace("//", f"//{source}:0;"))
        peer.send(schema("control").ControlRequest(action="status").SerializeToString())
        return bool(peer.poll(1000))


def is_dropped(url, source):
    with socket.create_connection(("127.0.0.1", int(url.split(":")[-1])), 0.5, (source, 0)) as peer:
        try:
            return peer.recv(1) == b""
        except TimeoutError:
            return False


def test_only_the_keys_holders_get_in(room, start, tmp_path):
    key = tmp_path / "lab.key"
    boldloop("keygen", "-o", key)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600 and "a key" in refusal("keygen", "-o", key)
    keyed = ["--set", f"network.key={key}"]
    listener = start("listen", "--from", room.sink, *keyed)
    daemon = room.serve(*keyed)
    assert room.replay(*keyed).status() == 0
    assert len(listener.run()[0]) == 78 and room.listener.lines.empty()

    public, secret = key.read_bytes().split()
    assert ask_status(room.control, keys=(public, public, secret))
    assert not ask_status(room.control)
    assert not ask_status(room.control, keys=(public, *zmq.curve_keypair()))
    daemon.process.terminate()
    assert daemon.status() == 0
    key.write_bytes(secret + b"\n" + public)
    assert "is no key file" in refusal("ctl", "status", *keyed)


def test_control_beyond_loopback_needs_a_key(room):
    assert "network.key" in refusal("serve", "--model", room.model, "--source", room.source,
                                    "--control", "zmq://*:0")


@pytest.mark.parametrize("scheme", ["murfi", "dicom"])
def test_only_listed_addresses_get_in(room, scheme):
    room.use(scheme)
    sink, console = tcp(free_url()), free_url().replace("zmq", "http")
    daemon = room.serve("--set", 'network.allow=["127.0.0.4/31", "127.0.0.9"]', "--sink", sink,
                        "--console", console)
    for url in room.source, sink, console:
        assert [is_dropped(url, f"127.0.0.{last}") for last in (2, 6, 5)] == [True, True, False]
    answered = [ask_status(room.control, f"127.0.0.{last}") for last in (1, 2, 9)]
    assert answered == [True, False, True]
    daemon.wait_for("refused a connection from 127.0.0.2")
    assert "IP addresses" in refusal("ctl", "status", "--set", "network.allow=scanner.local")
