"""Kills the daemon at seeded instants of whole sessions, and compares what it recorded."""
import argparse
import json
import random
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import nibabel as nib

from daemon import boldloop, read_tsv
from peers import BINARY, free_url

Rows = list[dict[str, str]]


class KilledSession:
    """Two training runs and one of feedback. The scanner goes on whatever becomes of the daemon."""

    def __init__(self, data: Path, folder: Path, scheme: str, speed: float, options: list[str]):
        (folder / "export").mkdir(parents=True)
        self.data, self.folder, self.speed = data, folder, speed
        self.source = free_url() if scheme == "zmq" else f"folder:{folder / 'export'}"
        self.control = free_url()
        (folder / "study.toml").write_text("".join(
            f'[[session.runs]]\ntype = "{kind}"\nevents = "{data}/run-{k + 1}_events.tsv"\n'
            for k, kind in enumerate(("training", "training", "feedback"))))
        self.command = [str(BINARY), "serve", "--config", str(folder / "study.toml"), "--session",
                        str(folder / "session"), "--source", self.source, "--sink", free_url(),
                        "--control", self.control, *options]
        self.resume_s: list[float] = []
        self.training_kill_count = 0

    def scan(self) -> None:
        for k in (1, 2, 3):
            boldloop("replay", "--bold", self.data / f"run-{k}_bold.nii.gz", "--to", self.source,
                     "--speed", str(self.speed))

    def serve(self) -> subprocess.Popen[str]:
        began = time.perf_counter()
        daemon = subprocess.Popen(self.command, stderr=subprocess.PIPE, text=True)
        next(line for line in daemon.stderr or [] if "ready: " in line)
        self.resume_s.append(time.perf_counter() - began)
        return daemon

    def status(self) -> Any:
        return json.loads(boldloop("ctl", "--control", self.control, "status", "--json"))

    def is_finished(self) -> bool:
        run, image = self.status()["run"], nib.load(self.data / "run-3_bold.nii.gz")
        return (run["run"], run["volumes"]) == (3, image.shape[3])

    def run(self, kill_count: int, rng: random.Random) -> Rows:
        """The rows of the recorded predictions, run after run."""
        daemon, scanner = self.serve(), threading.Thread(target=self.scan)
        scanner.start()
        try:
            for _ in range(kill_count):
                time.sleep(rng.uniform(0, 0.5))
                self.training_kill_count += self.status()["state"] == "training"
                time.sleep(rng.uniform(0, 0.02))
                daemon.kill()
                daemon.wait()
                if rng.random() < 0.15:  # And now and then once more, while it starts.
                    with subprocess.Popen(self.command, stderr=subprocess.DEVNULL) as starting:
                        time.sleep(rng.uniform(0, 0.4))
                        starting.kill()
                daemon = self.serve()
            scanner.join()
            deadline = time.monotonic() + 30
            while time.monotonic() < deadline and not self.is_finished():
                time.sleep(0.05)
        finally:
            daemon.terminate()
            daemon.wait()
        boldloop("verify", self.folder / "session")
        boldloop("export", self.folder / "session", "-o", self.folder / "bids")
        tables = sorted((self.folder / "bids").rglob("*predictions*"),
                        key=lambda path: path.name.split("run-")[1])
        return [row for table in tables for row in read_tsv(table.read_text())]


def changed_count(rows: Rows, expected: Rows) -> int:
    """A late volume keeps its prediction and signal, and loses only its feedback."""
    def same(row: dict[str, str], other: dict[str, str]) -> bool:
        if row["status"] == "stale" and other["status"] == "ok":
            return row == other | {"status": "stale"} | dict.fromkeys(
                ("feedback", "reward", "threshold"), "n/a")
        return row == other
    return abs(len(rows) - len(expected)) + sum(not same(*pair) for pair in zip(rows, expected))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder such as decnef, with three runs")
    parser.add_argument("--kills", type=int, default=200, help="in sessions of 25")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    data, rng = arguments.data.resolve(), random.Random(arguments.seed)
    options = ["--set", "run.discard_volumes=5", "--set", "feedback.smoothing_s=2",
               "--set", "feedback.reward_share=0.6"]
    with tempfile.TemporaryDirectory() as name:
        def session(folder: str, scheme: str, speed: float) -> KilledSession:
            return KilledSession(data, Path(name, folder), scheme, speed, options)

        calm = session("calm", "zmq", 0)
        expected = calm.run(0, rng)
        print("source   kills  in training  volumes  changed or lost  slowest start, s")
        for k in range(arguments.kills // 25):
            scheme = ("zmq", "folder")[k % 2]
            killed = session(str(k), scheme, 100)
            rows = killed.run(25, rng)
            print(f"{scheme:<8}{25:>6}{killed.training_kill_count:>13}{len(rows):>9}"
                  f"{changed_count(rows, expected):>17}{max(killed.resume_s):>18.2f}", flush=True)


if __name__ == "__main__":
    main()
