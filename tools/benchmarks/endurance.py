"""Whether a volume's cost, and the daemon's memory, hold over a long run and in company."""
import os
import re
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import zmq

from browser import Browser, stalled_page
from daemon import boldloop, serving, time_answers
from peers import free_url, tcp, volume_messages


def memory_mb(process: int, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def processor_s(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def simulate(scratch: Path) -> tuple[Path, Path, Path]:
    """A model, a run and its events."""
    boldloop("simulate", "--runs", "3", "--size", "64x64x34", "-o", scratch)
    runs, events = sorted(scratch.glob("*_bold.nii.gz")), sorted(scratch.glob("*_events.tsv"))
    boldloop("train", "--bold", *runs[:2], "--events", *events[:2], "-o", scratch / "model")
    return scratch / "model", runs[2], events[2]


def measure_long_run(scratch: Path) -> None:
    model, run, events = simulate(scratch)
    source, messages = free_url(), volume_messages(run, "long")
    print("\n== 10,000 volumes of 64x64x34, 5 ms apart, with the journal and the console ==")
    with serving(model, events, source, "--session", scratch / "session",
                 "--set=feedback.target=face") as (context, display, daemon):
        scanner = context.socket(zmq.DEALER)
        scanner.connect(tcp(source))

        def send(index: int) -> None:
            # There and back again, so that the head never jumps.
            message = messages[min(index % 154, -index % 154)]
            message.volume.index = index
            scanner.send(message.SerializeToString())
        for first in range(0, 10_000, 200):
            timed = time_answers(display, 0.005, [partial(send, first + k) for k in range(200)])
            if first in (0, 800, 9800):
                print(f"Volumes {first} to {first + 200}: median "
                      f"{np.median([stages['total'] for stages, _ in timed]):.2f} ms, "
                      f"{memory_mb(daemon):.0f} MB")
        time.sleep(6)
        before_s = processor_s(daemon)
        time.sleep(10)
        print(f"At most {memory_mb(daemon, 'VmHWM'):.0f} MB. Idle afterwards: "
              f"{10 * (processor_s(daemon) - before_s):.1f}% of a core")


def measure_company(interval_s: float, scratch: Path) -> None:
    model, run, events = simulate(scratch)
    frames = [message.SerializeToString() for message in volume_messages(run, "run")]
    cases = ["no console", "the console but no page", "five pages, and one stalled", "the journal"]
    totals: dict[str, list[float]] = {case: [] for case in cases}
    # In turns, since the machine's speed drifts.
    for turn, case in enumerate(cases * 3):
        source, url = free_url(), free_url().replace("zmq", "http")
        options = ["--console", "off" if case == cases[0] else url]
        if case == cases[3]:
            options += ["--session", str(scratch / f"session-{turn}")]
        with serving(model, events, source, *options) as (context, display, _), ExitStack() as held:
            if case == cases[2]:
                held.callback((browser := Browser()).close)
                for _ in range(5):
                    browser.open(url).shows("#headline", "Ready")
                held.enter_context(stalled_page(url))
            scanner = context.socket(zmq.DEALER)
            scanner.connect(tcp(source))
            totals[case] += [stages["total"] for stages, _ in time_answers(
                display, interval_s, [partial(scanner.send, frame) for frame in frames[:50]])]
    print("\n== Arrival to publication at 64x64x34, in company ==")
    for case, ms in totals.items():
        print(f"With {case:<30} median {np.median(ms):.3f} ms, p99 {np.percentile(ms, 99):.2f}")
