"""Models: making them, and using them on whole runs."""
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._convert import (Events, Image, Images, PathLike, Settings, as_list, events_message,
                       settings_fields, to_frame, to_nifti)
from ._library import Reply
from .run import Run

if TYPE_CHECKING:
    import nibabel
    import pandas


@dataclass(frozen=True)
class Cleaned:
    """A run's volumes that are fit for feedback, just as a script in the loop gets them.

    Attributes:
        voxels: Per cent changes, with a row for each such volume and a column for each voxel.
        events: For each row, the event that labels it, "rest" at rest, and otherwise "".
        volumes: For each row, its volume's number in the run, from 0.
        coordinates: For each column, its voxel's three indices on the model's grid.
    """

    voxels: NDArray[np.float32]
    events: NDArray[np.str_]
    volumes: NDArray[np.int_]
    coordinates: NDArray[np.int_]


class Model:
    """A reference volume and masks, with whatever was trained on them.

    train, reference and load make one. It never changes, so threads may share it.

    Attributes:
        report: All that `boldloop inspect --json` prints.
        classes: What it tells apart; empty unless it is a classifier.
        accuracy: A classifier's, cross-validated; otherwise None.
        correlation: A regression's, cross-validated; otherwise None.
        shape: Of its grid.
        tr_s: The TR that it is for.
    """

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self.report: dict[str, Any] = json.loads(reply.fields["text"])
        self.classes: list[str] = self.report["classes"]
        self.accuracy: float | None = self.report.get("accuracy")
        self.correlation: float | None = self.report.get("correlation")
        self.shape: tuple[int, ...] = tuple(self.report["size"])
        self.tr_s: float = self.report["tr_s"]

    def __repr__(self) -> str:
        subject = ", ".join(self.classes) or self.report["target"] or "a reference alone"
        return f"<boldloop.Model of {subject}>"

    def _call(self, call: str, bold: Any, events: "Events | None", settings: Settings,
              regions: Any = None, **fields: Any) -> Reply:
        images = Images()
        return Reply(call, self._reply, **settings_fields(settings), **fields,
                     bold=[] if bold is None else [images.message(bold, "the run")],
                     events=[] if events is None else [events_message(events, "the events")],
                     regions=images.messages(regions, "region"))

    def save(self, path: PathLike) -> None:
        """Writes the file that the daemon and the commands take."""
        Reply("save", self._reply, path=os.fspath(path))

    def decode(self, bold: Image, events: "Events | None" = None, *,
               settings: Settings = None) -> "pandas.DataFrame":
        """Gives the table of `boldloop decode`, with a row for each volume.

        A bare array has the model's grid and TR, and time as its last axis.
        """
        table = self._call("decode", bold, events, settings).fields["text"]
        return to_frame(table, ["predicted", "label"] if self.classes else [])

    def clean(self, bold: Image, events: "Events | None" = None, *,
              regions: "Image | Sequence[Image] | None" = None,
              settings: Settings = None) -> Cleaned:
        """Gives a run's cleaned voxels, to train a model of your own on.

        They are those of `regions`, one region after another. Without any, they are those of the
        model's own regions or else of its mask. Each mask's are in the order of NumPy's
        `image[mask]` on the model's grid.
        """
        reply = self._call("clean", bold, events, settings, regions)
        return Cleaned(reply.array(0).T, np.array(reply.fields["events"], str),
                       np.array(reply.fields["volumes"], int),
                       np.transpose(np.unravel_index(reply.array(1), self.shape, order="F")))

    def start(self, events: "Events | None" = None, *, voxels: bool = False,
              regions: "Image | Sequence[Image] | None" = None, settings: Settings = None) -> Run:
        """Begins a run, to push volumes into. With `voxels`, results have those of clean."""
        return Run(self._call("start", None, events, settings, regions, wants_voxels=voxels))

    def maps(self) -> "dict[str, nibabel.Nifti1Image]":
        """Gives "mask", and the images of `boldloop inspect --save-maps` by their files' names."""
        reply = Reply("maps", self._reply)
        return {image["name"]: to_nifti(reply, index)
                for index, image in enumerate(reply.fields["images"])}


def train(bold: "Image | Sequence[Image]", events: "Events | Sequence[Events]", *,
          target: str | None = None, classes: Sequence[str] | None = None,
          mask: "Image | None" = None, roi: "Image | None" = None, anat: "Image | None" = None,
          tissues: "Sequence[Image] | None" = None, affine: "NDArray[Any] | None" = None,
          settings: Settings = None, config: "PathLike | None" = None) -> Model:
    """Trains and cross-validates a model, exactly as `boldloop train` does.

    Args:
        bold: The runs, as files, folders of scanner files, nibabel images or arrays.
        events: A file or a data frame for each run, or one for all.
        target: A column of numbers in the events, to estimate by regression.
        classes: The events to tell apart. The default is all but rest.
        mask: The voxels to choose from. A bare array lies on the first run's grid.
        roi: The regions of a selection scheme.
        anat: An anatomical scan, through which atlas regions are placed.
        tissues: Masks whose means are regressed out.
        affine: That of runs which are bare arrays. They also need the setting run.tr_s.
        settings: Keys and values, such as {"labels.lag_s": 4}. They win over the config.
        config: A TOML file of settings.

    Raises:
        InputError: With the message that the command would print.
    """
    images, runs = Images(), as_list(bold)
    schedules = [events] if len(runs) == 1 and len(as_list(events)) > 1 else as_list(events)
    keys = {**(settings or {}), **({"labels.target": target} if target else {})}
    return Model(Reply(
        "train", **settings_fields(keys, config), bold=images.messages(runs, "run", affine),
        events=[events_message(each, f"the events of run {number}")
                for number, each in enumerate(schedules, 1)],
        classes=[str(name) for name in as_list(classes)], mask=images.message(mask, "the mask"),
        roi=images.message(roi, "the roi"), anat=images.message(anat, "the anatomical scan"),
        tissues=images.messages(tissues, "tissue")))


def reference(bold: Image, *, mask: "Image | None" = None,
              regions: "Image | Sequence[Image] | None" = None,
              tissues: "Sequence[Image] | None" = None, affine: "NDArray[Any] | None" = None,
              settings: Settings = None, config: "PathLike | None" = None) -> Model:
    """Makes a model that is not trained: this run's first good volume, with masks on it.

    It can clean any run of that head, and serve a session whose feedback is your own script's. The
    arguments are as for train, and `regions` as for Model.clean.
    """
    images = Images()
    return Model(Reply(
        "reference", **settings_fields(settings, config),
        bold=[images.message(bold, "the run", affine)], mask=images.message(mask, "the mask"),
        regions=images.messages(regions, "region"), tissues=images.messages(tissues, "tissue")))


def load(path: PathLike) -> Model:
    """Reads a model that this or any earlier boldloop has written."""
    return Model(Reply("load", path=os.fspath(path)))
