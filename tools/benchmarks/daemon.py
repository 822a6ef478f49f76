"""Runs the daemon, and times its answers by a clock outside it."""
import csv
import os
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zmq

from peers import BINARY, free_url, schema, tcp


def boldloop(*arguments: str | Path) -> str:
    return subprocess.run([BINARY, *arguments], check=True, capture_output=True, text=True).stdout


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median."""
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def print_ratio(work: str, ours: float, theirs: float, unit: str, target: float) -> None:
    ratio = theirs / ours
    print(f"{work:<62}{ours:>9.3g}{theirs:>9.3g} {unit:<3}{ratio:>8.1f}x  target {target:g}x"
          f"{'' if ratio >= target else ', MISSED'}", flush=True)


def read_tsv(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


@contextmanager
def serving(model: Path, events: Path, source: str, *options: str | Path,
            **variables: str) -> Iterator[tuple[Any, Any, int]]:
    """A ZeroMQ context, a socket that is subscribed to a daemon that is ready, and its process."""
    sink = free_url()
    with zmq.Context() as context, subprocess.Popen(
            [BINARY, "serve", "--model", model, "--events", events, "--source", source,
             "--sink", sink, "--control", free_url(), *options], stderr=subprocess.PIPE, text=True,
            env={**os.environ, **variables}) as daemon:
        try:
            display = context.socket(zmq.SUB)
            display.subscribe(b"")
            display.rcvtimeo = 30_000
            display.connect(tcp(sink))
            next(line for line in daemon.stderr or [] if "ready" in line)
            yield context, display, daemon.pid
        finally:
            daemon.terminate()
            context.destroy(linger=0)


def time_answers(display: Any, interval_s: float,
                 deliveries: list[Callable[[], object]]) -> list[tuple[dict[str, float], float]]:
    """For each volume that was ok: its stages, and the time from its delivery to its answer."""
    timed = []
    for deliver in deliveries:
        time.sleep(interval_s)
        start = time.perf_counter()
        deliver()
        answer = display.recv()
        elapsed_ms = 1000 * (time.perf_counter() - start)
        prediction = schema("feedback").Feedback.FromString(answer).prediction
        if prediction.status == "ok":
            timed.append((dict(prediction.latency_ms), elapsed_ms))
    return timed
