"""Drives the real binary."""
import json
import os
import queue
import subprocess
import threading

import nibabel as nib
import numpy as np
import pytest

from daemon import read_tsv
from peers import BINARY, SANITIZER, free_url
from skips import excused

unsanitized = pytest.mark.skipif(bool(SANITIZER),
                                 reason=excused("a sanitizer takes memory of its own"))


def boldloop(*arguments, status=0):
    result = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True,
                            timeout=2000 if SANITIZER else 200)
    assert result.returncode == status, result.stderr
    return result


def refusal(*arguments):
    result = boldloop(*arguments, status=2)
    assert result.stdout == ""
    return result.stderr


def settings(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def decode(model, bold, events=None, *options):
    schedule = ["--events", events] if events else []
    result = boldloop("decode", "--model", model, "--bold", bold, *schedule, *options)
    return read_tsv(result.stdout)


def train(*arguments):
    return json.loads(boldloop("train", *arguments, "--json").stdout)


def rendered(page):
    """The page's main element, once its scripts have run without a complaint."""
    browser = subprocess.run(
        ["chromium", "--headless", *["--no-sandbox"] * (os.geteuid() == 0), "--disable-gpu",
         "--enable-logging=stderr", "--disable-background-networking",
         f"--user-data-dir={page}.profile", "--dump-dom", page.as_uri()],
        capture_output=True, text=True, timeout=60)
    assert "CONSOLE" not in browser.stderr, browser.stderr
    return browser.stdout.split("<main>")[1].split("</main>")[0]


def accuracy(rows):
    return np.mean([row["predicted"] == row["label"] for row in rows
                    if row["label"] not in ("n/a", "")])


def probabilities(rows):
    return np.array([[float(value) for key, value in row.items() if key.startswith("p_")]
                     for row in rows if row["predicted"] != "n/a"])


def assert_same_results(predictions, rows, tolerance=1e-8):
    """The default tolerance is that of the table's eight decimals."""
    assert [(p["volume"], p["status"], p["predicted"] or "n/a", p["label"] or "n/a")
            for p in predictions] == [(int(r["volume"]), r["status"], r["predicted"], r["label"])
                                      for r in rows]
    for prediction, row in zip(predictions, rows):
        for name, value in prediction["probabilities"].items():
            assert abs(value - float(row[f"p_{name}"])) < tolerance


def save_like(source, path, change=lambda voxels: voxels):
    image = nib.load(source)
    voxels = change(np.asarray(image.dataobj).copy())
    nib.save(nib.Nifti1Image(voxels, image.affine, image.header, dtype=voxels.dtype), path)
    return path


def save_coarse(source, path):
    nib.save(nib.load(source).slicer[::2], path)
    return path


class Session:
    """A folder of run-N_bold.nii.gz and run-N_events.tsv."""

    def __init__(self, folder):
        self.bold = sorted(folder.glob("run-*_bold.nii.gz"))
        self.events = sorted(folder.glob("run-*_events.tsv"))

    def inputs(self, runs):
        return ["--bold", *self.bold[runs], "--events", *self.events[runs]]

    def train(self, model, *options, runs=slice(-1)):
        return train(*self.inputs(runs), "-o", model, *options)


class Process:
    """A command in the background, whose output is read line by line."""

    def __init__(self, *arguments):
        self.process = subprocess.Popen([BINARY, *map(str, arguments)], text=True,
                                        stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.lines = queue.Queue()
        threading.Thread(target=self.read, daemon=True).start()

    def read(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put("")

    def line(self):
        return self.lines.get(timeout=30)

    def wait_for(self, words):
        seen = ""
        while words not in seen:
            seen += (line := self.line())
            assert line, seen

    def message(self):
        return json.loads(self.line())

    def predictions(self, count):
        """The next predictions, and the notices among them."""
        messages = {"prediction": [], "notice": [], "summary": []}
        while len(messages["prediction"]) < count:
            message = self.message()
            messages[message["type"]].append(message)
        return messages["prediction"], messages["notice"]

    def notice(self, words):
        while words not in (message := self.message()).get("detail", ""):
            pass
        return message

    def run(self):
        """A listener's predictions, notices and summary, up to the end of the next run."""
        messages = {"prediction": [], "notice": [], "summary": []}
        while not messages["summary"]:
            message = self.message()
            messages[message["type"]].append(message)
        return messages["prediction"], messages["notice"], messages["summary"][0]

    def status(self):
        return self.process.wait(timeout=60)


class Room:
    """The daemon, a listener and the scanner, on fresh ports."""

    def __init__(self, start, model, bold, events):
        self.start, self.model, self.bold, self.events = start, model, bold, events
        self.source, self.sink, self.control = free_url(), free_url(), free_url()
        self.listener = start("listen", "--from", self.sink)

    def use(self, scheme):
        """Takes volumes by another protocol, and returns its port."""
        self.source = self.source.replace("zmq", scheme)
        return int(self.source.split(":")[-1])

    def serve(self, *options):
        daemon = self.start("serve", "--model", self.model, "--events", self.events, "--source",
                            self.source, "--sink", self.sink, "--control", self.control, *options)
        daemon.wait_for("ready")
        return daemon

    def replay(self, *options, speed=0):
        return self.start("replay", "--bold", self.bold, "--to", self.source, "--speed", speed,
                          *options)

    def offline(self, *options):
        return decode(self.model, self.bold, self.events, *options)

    def status(self):
        return json.loads(boldloop("ctl", "--control", self.control, "status", "--json").stdout)
