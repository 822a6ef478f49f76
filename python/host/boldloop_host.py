"""Runs a lab's script for the daemon, which has this file built in. See proto/script.proto."""
import ctypes
import inspect
import io
import json
import linecache
import math
import os
import signal
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any

import numpy as np

Message = dict[str, Any]
MOST_ERROR_LETTERS, MOST_MESSAGE_LETTERS = 4000, 200
PR_SET_PDEATHSIG = 1


class Run:
    """What begin_run and end_run get. At its end it has a row for each volume that was scored."""

    def __init__(self, message: Message) -> None:
        self.number, self.type = message["run"], message["run_type"]
        self.planned_run, self.tr_s = message["planned_run"], message["tr_s"]
        self.participant, self.day = message["participant"], message["day"]
        self.voxel_counts, self.is_replay = message["voxel_counts"], message["is_replay"]
        self.shape = tuple(message["shape"])
        self.coordinates = np.transpose(np.unravel_index(message["voxel_indices"], self.shape))
        self.frames: list[Frame] = []

    @property
    def voxels(self) -> Any:
        return np.array([frame.voxels for frame in self.frames])

    @property
    def events(self) -> Any:
        return np.array([frame.event for frame in self.frames], str)

    @property
    def volumes(self) -> Any:
        return np.array([frame.volume for frame in self.frames], int)


class Frame:
    """What the script's function gets."""

    def __init__(self, message: Message, voxels: Any, run: Run) -> None:
        self.run, self.voxels = run, voxels
        self.volume, self.time_s = message["volume"], float(message["time_s"])
        self.event, self.target = message["event"], message["target"]
        self.regions, self.probabilities = message["regions"], message["probabilities"]
        self.value, self.label_value = message.get("value"), message.get("label_value")


def as_signal(answer: Any) -> float:
    is_single = not isinstance(answer, (int, float, np.floating)) and np.size(answer) == 1
    value = np.asarray(answer).item() if is_single else answer
    if not isinstance(value, (int, float, np.floating)) or not math.isfinite(value):
        given = value if isinstance(value, (float, np.floating)) else f"a {type(answer).__name__}"
        raise TypeError(f"the function gave {given}. Return one finite number, or None.")
    return float(value)


class Host:
    def __init__(self) -> None:
        self.script = types.ModuleType("script")
        self.score: Callable[[Frame], Any] = lambda frame: None

    def start(self, message: Message) -> Message:
        file, text, name = message["file"], message["text"], message["function"]
        self.script = types.ModuleType(os.path.splitext(os.path.basename(file))[0])
        self.script.__file__ = file
        sys.modules.setdefault(self.script.__name__, self.script)
        sys.path[0], sys.argv = os.path.dirname(file), [file]
        linecache.cache[file] = len(text), None, text.splitlines(True), file
        exec(compile(text, file, "exec"), vars(self.script))
        if not callable(getattr(self.script, name, None)):
            raise AttributeError(f"there is no function {name}. Define it, or name another.")
        self.score = getattr(self.script, name)
        for hook in {"begin_run", "end_run"} & set(vars(self.script)):
            try:
                inspect.signature(getattr(self.script, hook)).bind(None)
            except TypeError:
                raise TypeError(f"{hook} must take one argument, the run.") from None
        return {"learns": hasattr(self.script, "end_run")}

    def tell(self, hook: str, message: Message) -> Message:
        self.run.is_replay = message["is_replay"]
        if message["calls"] and hasattr(self.script, hook):
            getattr(self.script, hook)(self.run)
        return {}

    def begin(self, message: Message) -> Message:
        self.run = Run(message)
        return self.tell("begin_run", message)

    def end(self, message: Message) -> Message:
        return self.tell("end_run", message)

    def volume(self, message: Message) -> Message:
        voxels, self.run.is_replay = message["voxels"], message["is_replay"]
        if hasattr(self.script, "end_run"):
            self.run.frames.append(Frame(message, voxels.copy(), self.run))
        answer = self.score(Frame(message, voxels, self.run)) if message["calls"] else None
        return {} if answer is None else {"signal": as_signal(answer)}


def describe(error: BaseException) -> str:
    """Without this file's own frames, and with the error itself on one last line."""
    frames = [traceback.FrameSummary(frame.filename, frame.lineno, frame.name)
              for frame in traceback.extract_tb(error.__traceback__)
              if frame.filename != describe.__code__.co_filename]
    words = " ".join(str(error).split())[:MOST_MESSAGE_LETTERS]
    text = "".join([*traceback.format_list(frames), f"{type(error).__name__}: {words}"])
    return text[-MOST_ERROR_LETTERS:].encode(errors="replace").decode()


def warm_caches() -> None:
    """After a TR's sleep, Python's first steps take several times as long."""
    json.loads(json.dumps({"signal": as_signal(np.ones(8, "<f4").mean())}).encode())


def main() -> None:
    # The daemon decides when this ends, and even a script that hangs must not outlive it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # What the script prints goes to the daemon's log, and it has nothing to read.
    requests, replies = io.BufferedReader(io.FileIO(os.dup(0)), 1 << 16), io.FileIO(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    host = Host()
    while requests.peek(1):
        if requests.peek(1).isspace():
            requests.read(1)
            warm_caches()
            continue
        message = json.loads(requests.readline())
        if message["type"] == "volume":
            message["voxels"] = np.empty(message["voxel_count"], "<f4")
            requests.readinto(message["voxels"])
        try:
            reply = getattr(host, message["type"])(message)
        except (Exception, SystemExit) as error:
            reply = {"error": describe(error)}
        replies.write(json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    main()
