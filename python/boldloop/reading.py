"""Scanner files and recorded sessions."""
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._convert import PathLike, Settings, settings_fields, to_frame, to_nifti
from ._library import Reply

if TYPE_CHECKING:
    import nibabel
    import pandas


def read(path: PathLike, *, settings: Settings = None) -> "nibabel.Nifti1Image":
    """Reads any image or folder of scanner files that `boldloop convert` takes.

    The header has the TR, and `image.extra["slice_times_s"]` any slice times.
    """
    reply = Reply("read", path=os.fspath(path), **settings_fields(settings))
    image = to_nifti(reply, 0)
    image.extra["slice_times_s"] = reply.fields["images"][0]["slice_times_s"]
    return image


@dataclass(frozen=True)
class Session:
    """A recorded session. While it is blinded, it lacks all that an export would.

    Attributes:
        arm: "real", "yoked", "control" or "blinded".
        runs: A row for each run, with the fields of its summary. See `outcome` for which count.
        volumes: A row for each volume, with its run's number, result, motion and latency.
        events: A row for each event, with its run's number.
    """

    participant: str
    day: int
    arm: str
    runs: "pandas.DataFrame"
    volumes: "pandas.DataFrame"
    events: "pandas.DataFrame"


def read_session(folder: PathLike) -> Session:
    """Reads a session's folder, even while the daemon records in it."""
    import pandas

    def joined(*names: str) -> "pandas.DataFrame":
        frames = []
        for run in fields["runs"]:
            frame, *others = (to_frame(run[name], ["predicted", "label", "target", "trial_type"])
                              for name in names)
            frame = frame.join([each.drop(columns="volume") for each in others] or [frame[[]]])
            frame.insert(0, "run", run["summary"]["run"])
            frames.append(frame)
        return pandas.concat(frames, ignore_index=True) if frames else pandas.DataFrame()

    fields = Reply("session", path=os.fspath(folder)).fields
    return Session(fields["participant"], fields["day"], fields["arm"],
                   pandas.json_normalize([run["summary"] for run in fields["runs"]]),
                   joined("predictions", "motion", "latency"), joined("events"))
