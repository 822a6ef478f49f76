"""Real-time fMRI decoding, by the same engine as the boldloop daemon and its commands.

    model = boldloop.train(bold=["run-1.nii.gz", "run-2.nii.gz"], events=["1.tsv", "2.tsv"])
    table = model.decode("run-3.nii.gz", "3.tsv")

Every call releases the GIL. What the commands print as warnings goes to the logger "boldloop".
"""
from ._library import Error, InputError
from .model import Cleaned, Model, load, reference, train
from .reading import Session, read, read_session
from .run import Result, Run

__all__ = ["Cleaned", "Error", "InputError", "Model", "Result", "Run", "Session", "load", "read",
           "read_session", "reference", "train"]
