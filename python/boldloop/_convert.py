"""From what Python users have to the library's messages, and back."""
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._library import VOXEL_TYPES, InputError, Reply

if TYPE_CHECKING:
    import nibabel
    import pandas

PathLike: TypeAlias = "str | os.PathLike[str]"
Image: TypeAlias = "PathLike | NDArray[Any] | nibabel.spatialimages.SpatialImage"
Events: TypeAlias = "PathLike | Sequence[PathLike] | pandas.DataFrame"
Settings: TypeAlias = "Mapping[str, Any] | None"

CODES = {np.dtype(name): code for code, name in VOXEL_TYPES.items()}
SECONDS_PER_UNIT = {"msec": 1e-3, "usec": 1e-6}
TEMPLATE_CODES = 3, 4, 5


def is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def as_list(value: Any) -> list[Any]:
    """One thing stands for a list of one."""
    if value is None:
        return []
    is_one = is_path(value) or hasattr(value, "shape") or not isinstance(value, Iterable)
    return [value] if is_one else list(value)


def toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, (np.ndarray, np.generic)):
        return toml(value.tolist())
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(os.fspath(value) if is_path(value) else value, ensure_ascii=False)


def settings_fields(settings: Settings, config: "PathLike | None" = None) -> dict[str, Any]:
    """A key may also be a section, with a dict of its own keys."""
    flat: dict[str, Any] = {}
    for key, value in (settings or {}).items():
        is_section = "." not in key and isinstance(value, Mapping)
        flat.update({f"{key}.{name}": each for name, each in value.items()} if is_section
                    else {key: value})
    return {"settings": [f"{key}={toml(value)}" for key, value in flat.items()],
            "config": os.fspath(config or "")}


def events_message(events: Events, name: str) -> dict[str, Any]:
    if hasattr(events, "to_csv"):
        table: Any = events
        if "trial_type" in table:  # An empty name is warned of, as a slip. n/a would be meant.
            table = table.astype({"trial_type": object})
            table.loc[table.trial_type.isna(), "trial_type"] = ""
        return {"table": table.to_csv(sep="\t", index=False, na_rep="n/a"), "name": name}
    files = as_list(events)
    if isinstance(events, Mapping) or not files or not all(map(is_path, files)):
        raise InputError(f"{name}: are no file or data frame. Give one of those.")
    return {"files": [os.fspath(file) for file in files]}


def unchanged_file(image: Any) -> str | None:
    """The library reads it a volume at a time, and with its sidecar."""
    import nibabel
    file = image.get_filename()
    if image.in_memory or not file or not os.path.exists(file):
        return None
    stored = nibabel.load(file)
    is_same = stored.header == image.header and np.array_equal(stored.affine, image.affine)
    return str(file) if is_same else None


def header_fields(image: Any) -> dict[str, Any]:
    zooms, header = image.header.get_zooms(), image.header
    is_nifti = hasattr(header, "get_xyzt_units")
    unit_s = SECONDS_PER_UNIT.get(header.get_xyzt_units()[1], 1) if is_nifti else 1
    # nibabel gives a new image a step of 1 in no unit, which is no TR.
    has_tr = len(zooms) > 3 and (zooms[3] != 1 or is_nifti and header.get_xyzt_units()[1] == "sec")
    return {"tr_s": round(float(zooms[3]) * unit_s, 6) if has_tr else 0,
            "is_in_template_space": is_nifti and int(header["sform_code"]) in TEMPLATE_CODES}


class Images:
    """Makes messages of images, and keeps their voxels alive for as long as it lives."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []

    def message(self, image: Any, name: str, affine: Any = None) -> dict[str, Any] | None:
        if image is None:
            return None
        if is_path(image):
            return {"path": os.fspath(image)}
        fields: dict[str, Any] = {"name": name}
        if hasattr(image, "dataobj"):
            if file := unchanged_file(image):
                return {"path": file}
            fields.update(header_fields(image))
            is_cached = image.in_memory and not isinstance(image.dataobj, np.ndarray)
            affine, image = image.affine, image.get_fdata() if is_cached else image.dataobj
        if affine is not None:
            if np.shape(affine) != (4, 4) or not np.isfinite(affine).all():
                raise InputError(f"{name}: its affine is not 4×4 finite numbers. Give NIfTI's.")
            fields["affine"] = np.asarray(affine, float)[:3].ravel().tolist()
        array = np.asarray(image)
        if array.dtype.kind not in "biuf":
            raise InputError(f"{name}: is no file, nibabel image or array of real numbers.")
        if array.dtype not in CODES or not array.flags.aligned:
            array = array.astype(np.float32)
        self.arrays.append(array)
        return {**fields, "address": array.ctypes.data, "shape": array.shape,
                "strides_bytes": array.strides, "voxel_type": CODES[array.dtype]}

    def messages(self, images: Any, name: str, affine: Any = None) -> list[Any]:
        return [self.message(image, f"{name} {number}", affine)
                for number, image in enumerate(as_list(images), 1)]


def to_nifti(reply: Reply, index: int) -> "nibabel.Nifti1Image":
    import nibabel
    fields, array = reply.fields["images"][index], reply.array(index)
    affine = np.vstack([np.reshape(fields["affine"], (3, 4)), [0, 0, 0, 1]])
    image = nibabel.Nifti1Image(array, affine, dtype=array.dtype)
    image.set_sform(affine, "scanner")
    if array.ndim == 4:
        image.header.set_zooms((*image.header.get_zooms()[:3], fields["tr_s"]))
    image.header.set_xyzt_units("mm", "sec")
    return image


def to_frame(table: str, text_columns: Sequence[str] = ()) -> "pandas.DataFrame":
    import pandas
    return pandas.read_csv(io.StringIO(table), sep="\t", na_values=["n/a"], keep_default_na=False,
                           dtype=dict.fromkeys(text_columns, str))
