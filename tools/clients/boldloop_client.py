"""A stimulus program's link to boldloop's tcp:// sink. It needs nothing but Python 3.8.

    client = Client("127.0.0.1", 5556)
    while running:
        if (value := client.feedback()) is not None:
            draw(value)

No call waits, so each can be made between two frames. While the daemon is away the client keeps
trying, and when it is back the run's triggers and markers are sent again.
"""
from __future__ import annotations

import errno
import json
import select
import socket
import time
import uuid
from typing import Any, Callable

RETRY_S = 0.1
CONNECT_TIMEOUT_S = 2
# A trigger after either silence begins a scan, even without begin_run().
NEW_SCAN_S, NEW_SCAN_TRS = 15.0, 4.5
READ_BYTES = 1 << 16  # A millisecond's parsing; a backlog is worked off over several frames.


class Client:
    def __init__(self, host: str = "127.0.0.1", port: int = 5556,
                 clock: Callable[[], float] = time.perf_counter) -> None:
        """`clock` gives seconds, and is the one that any `time_s` given later was read from."""
        self.is_connected = False
        #: The newest message that carried feedback, with `reward`, `volume` and the rest.
        self.latest: dict[str, Any] | None = None
        self._address = (socket.gethostbyname(host), port)
        self._clock = clock
        self._socket: socket.socket | None = None
        self._tried_s = -RETRY_S
        self._received = self._unsent = b""
        self._is_fresh = False
        self._new_scan_s = NEW_SCAN_S
        self.begin_run()

    def begin_run(self) -> None:
        """Call it before each run's first trigger. It drops feedback that is left from the last."""
        self._token = uuid.uuid4().hex
        self._start_s: float | None = None
        self._trigger_count = 0
        self._said: list[tuple[float, dict[str, str | float]]] = []  # With when it was said.
        self._run_clock = {"start_s": 0.0, "rate": 1.0}
        self._scan_s = self._last_trigger_s = 0.0
        self._follows_clock = False
        while self.poll():
            pass
        self.latest, self._is_fresh = None, False

    def trigger(self, time_s: float | None = None) -> None:
        """Report every one of the scanner's triggers, or only each run's first."""
        time_s = self._clock() if time_s is None else time_s
        if self._start_s is None:
            self._start_s = time_s
        if self._since(time_s) > self._last_trigger_s + self._new_scan_s:
            self._scan_s = self._since(time_s)
            self._run_clock = {"start_s": self._scan_s, "rate": 1.0}
        self._last_trigger_s = self._since(time_s)
        self._say(action="trigger", volume=self._trigger_count, time_s=time_s - self._start_s,
                  follows_clock=self._follows_clock)
        self._trigger_count += 1

    def run_time_s(self, time_s: float | None = None) -> float:
        """The time in the run's schedule, to time cues by. Until the first volume's message it
        counts from the first trigger. Then it follows the daemon's clock, which passes over stray
        keys and dummy scans, and keeps to the scanner's pace."""
        self._follows_clock = True
        return (self._since(time_s) - self._run_clock["start_s"]) * self._run_clock["rate"]

    def marker(self, name: str, duration_s: float = 0, time_s: float | None = None) -> None:
        """A block begins. Without a duration it lasts until the next marker, such as "rest"."""
        self._say(action="marker", name=name, duration_s=duration_s, time_s=self._since(time_s))

    def feedback(self) -> float | None:
        """From 0 to 1, once for each new value. None if there is nothing new to show."""
        self.poll()
        is_fresh, self._is_fresh = self._is_fresh, False
        return float(self.latest["feedback"]) if is_fresh and self.latest else None

    def shown(self, time_s: float | None = None) -> None:
        """The latest feedback has reached the screen."""
        if self.latest and self._start_s is not None:
            self._say(action="shown", run=self.latest["run"], volume=self.latest["volume"],
                      time_s=self._since(time_s))

    def ask(self, volume: int, run: int = 0) -> None:
        """For a volume that was missed. poll() then brings a "reply" with `result` or `error`."""
        self._unsent += _line(action="result", volume=volume, run=run)
        self._flush()

    def poll(self) -> list[dict[str, Any]]:
        """Every message that has come since this or feedback() was last called."""
        self._connect()
        self._flush()
        if self._socket is None or not self.is_connected:
            return []
        try:
            data = self._socket.recv(READ_BYTES)
        except BlockingIOError:
            return []
        except OSError:
            data = b""
        *lines, self._received = (self._received + data).split(b"\n")
        if not data:
            self.close()
        messages: list[dict[str, Any]] = [json.loads(line) for line in lines]
        for message in messages:
            clock = message.get("clock", {})
            if (clock.get("token") == self._token  # And not of a volume before this scan.
                    and clock["start_s"] + message["time_s"] / clock["rate"] > self._scan_s - 1):
                self._run_clock = clock
                if message["volume"] > 0:
                    tr_s = message["time_s"] / message["volume"]
                    self._new_scan_s = min(NEW_SCAN_S, NEW_SCAN_TRS * tr_s)
            if "feedback" in message:
                self.latest, self._is_fresh = message, True
        return messages

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._socket, self.is_connected, self._received, self._unsent = None, False, b"", b""

    def _since(self, time_s: float | None) -> float:
        if self._start_s is None:
            raise RuntimeError("time starts at the scanner's trigger: call trigger() first")
        return (self._clock() if time_s is None else time_s) - self._start_s

    def _say(self, **request: str | float) -> None:
        self._connect()
        self._said.append((time.monotonic(), dict(request, token=self._token)))
        if self.is_connected:
            self._unsent += _line(**self._said[-1][1])
            self._flush()

    def _flush(self) -> None:
        if self._socket is None or not self.is_connected or not self._unsent:
            return
        try:
            self._unsent = self._unsent[self._socket.send(self._unsent):]
        except BlockingIOError:
            pass
        except OSError:
            self.close()

    def _connect(self) -> None:
        waited_s = time.monotonic() - self._tried_s
        if self.is_connected or (self._socket is None and waited_s < RETRY_S):
            return
        if self._socket is None:
            self._socket, self._tried_s, waited_s = socket.socket(), time.monotonic(), 0
            self._socket.setblocking(False)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._socket.connect_ex(self._address) == errno.ECONNREFUSED:
                self.close()
                return
        _, writable, failed = select.select([], [self._socket], [self._socket], 0)
        if writable and not self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.is_connected = True
            self._unsent = b"".join(_line(age_s=time.monotonic() - said_s, **request)
                                    for said_s, request in self._said) + self._unsent
        elif writable or failed or waited_s > CONNECT_TIMEOUT_S:
            self.close()


def _line(**request: str | float) -> bytes:
    return json.dumps(request).encode() + b"\n"
