"""Decoding one volume at a time."""
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._convert import Images, is_path
from ._library import InputError, Reply
from .reading import read


@dataclass(frozen=True)
class Result:
    """What became of one volume. Only the status "ok" may earn feedback.

    Attributes:
        volume: Its number in the run, from 0.
        status: As in the daemon's messages, and `detail` says more of some.
        predicted: The most probable class; None if there is no prediction.
        probabilities: By class; empty likewise.
        value: A regression's estimate, or None.
        readouts: Every readout's values by name, such as "region.1" for a per cent change.
        event: The event that labels it, "rest" at rest, and otherwise "".
        label: The class that the events give it, or None.
        motion: Three translations in mm and three rotations in radians; empty if not aligned.
        framewise_displacement_mm: Since the last volume that was aligned.
        voxels: As from Model.clean, if the run was started with voxels=True; otherwise None.
    """

    volume: int
    status: str
    detail: str
    predicted: str | None
    probabilities: dict[str, float]
    value: float | None
    readouts: dict[str, float]
    event: str
    label: str | None
    motion: list[float]
    framewise_displacement_mm: float
    voxels: NDArray[np.float32] | None


class Run:
    """One run's causal state. Model.start makes one."""

    def __init__(self, reply: Reply) -> None:
        self._reply, self._lock = reply, threading.Lock()

    def push(self, image: Any, volume: int | None = None) -> Result:
        """Decodes the next volume.

        Args:
            image: An array on the model's grid, or a nibabel image or a file on any. An array in
                Fortran order, as nibabel's are, is not copied. None stands for a lost volume.
            volume: Its number from 0, if some have been skipped. Discarded volumes count.
        """
        if volume is not None and not 0 <= volume < 1 << 31:
            raise InputError(f"there is no volume {volume}. Count them from 0.")
        images = Images()
        message = images.message(read(image) if is_path(image) else image, "the volume")
        if message and "path" in message:
            return self.push(message["path"], volume)
        with self._lock:
            reply = Reply("push", self._reply, bold=[message] if message else [],
                          volume=None if volume is None else int(volume))
        answer = reply.fields["prediction"]
        return Result(
            answer["volume"], answer["status"], answer["detail"], answer["predicted"] or None,
            dict(sorted(answer["probabilities"].items())), answer.get("value"), answer["readouts"],
            reply.fields["events"][0], answer["label"] or None, answer["motion"],
            answer["framewise_displacement_mm"], reply.array(0) if reply.fields["images"] else None)
