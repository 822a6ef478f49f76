"""A daemon with a config and a session folder, and its scanner and stimulus program."""
import json
import time

import nibabel as nib
import numpy as np

from boldloop_client import Client
from harness import boldloop, refusal
from peers import free_url, tcp


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}"
                               for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str)


def planned(data, types):
    """`types` has a letter for each run: t(raining), f(eedback) or x (transfer)."""
    names = {"t": "training", "f": "feedback", "x": "transfer"}
    return [{"type": names[letter], "events": events} for letter, events in zip(types, data.events)]


def until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def write_box(path, like, box):
    image = nib.load(like)
    mask = np.zeros(image.shape[:3], np.uint8)
    mask[box] = 1
    nib.save(nib.Nifti1Image(mask, image.affine), path)
    return path


def column(predictions, field):
    return np.array([each.get(field, np.nan) for each in predictions], float)


def essence(prediction):
    """What must not depend on when a volume was answered."""
    timed = ("latency_ms", "type", "status", "feedback", "reward", "threshold", "feedback_lag_s")
    return {key: value for key, value in prediction.items() if key not in timed}


class Lab:
    def __init__(self, start, folder, **keys):
        """A key such as feedback_kind stands for feedback.kind."""
        folder.mkdir(exist_ok=True)
        self.start, self.config, self.folder = start, folder / "study.toml", folder / "session"
        self.source, self.sink, self.control = free_url(), tcp(free_url()), free_url()
        self.keys = {"session_folder": "session", "session_source": self.source,
                     "session_sinks": [self.sink], "session_control": self.control}
        self.configure(**keys)
        self.client = Client(port=int(self.sink.split(":")[-1]))
        self.heard, self.daemon = [], None

    def configure(self, **keys):
        self.keys.update(keys)
        self.config.write_text("".join(f"{key.replace('_', '.', 1)} = {toml(value)}\n"
                                       for key, value in self.keys.items()))

    def serve(self):
        self.daemon = self.start("serve", "--config", self.config)
        self.daemon.wait_for("ready")
        self.sync()
        return self

    def refusal(self):
        return refusal("serve", "--config", self.config)

    def stop(self):
        self.daemon.process.terminate()
        assert self.daemon.status() == 0

    def kill(self):
        self.daemon.process.kill()
        self.daemon.process.wait()

    def hear(self):
        self.heard += self.client.poll()
        return self.heard

    def sync(self):
        """Returns once the daemon has all that the client said."""
        self.hear()
        until(lambda: self.hear() is None or self.client.is_connected)
        count = len(self.messages("reply"))
        self.client.ask(0, run=999)
        until(lambda: len(self.messages("reply")) > count)

    def messages(self, kind, **fields):
        return [each for each in self.hear() if each["type"] == kind
                and all(each.get(key) == value for key, value in fields.items())]

    def wait(self, kind, **fields):
        return until(lambda: self.messages(kind, **fields))[-1]

    def play(self, bold, speed=0):
        """Scans a run, and returns its predictions."""
        run = len(self.ctl("status")["runs"]) + 1
        assert self.start("replay", "--bold", bold, "--to", self.keys["session_source"],
                          "--speed", speed).status() == 0
        self.wait("summary", run=run)
        return self.messages("prediction", run=run)

    def ctl(self, *arguments):
        return json.loads(boldloop("ctl", "--config", self.config, "--json", *arguments).stdout)

    def wait_for_script(self):
        until(lambda: not self.ctl("status")["is_script_busy"], 120)

    def outcomes(self):
        return [(run["planned_run"], run["outcome"]) for run in self.ctl("status")["runs"]]
