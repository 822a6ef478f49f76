"""Calls into libboldloop.so. proto/library.proto describes the messages."""
import ctypes
import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# NIfTI's datatype codes.
VOXEL_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4",
               1024: "i8", 1280: "u8"}


class Error(Exception):
    """Anything that has gone wrong in boldloop."""


class InputError(Error, ValueError):
    """You can put this right. The message names the file or key, the cause and the remedy."""


def _log(level: int, text: bytes) -> None:
    logging.getLogger("boldloop").log(10 * level, "%s", text.decode(errors="replace"))


try:
    _native = ctypes.CDLL(str(Path(__file__).with_name("libboldloop.so")))
except OSError as error:
    raise ImportError(f"boldloop's library cannot be loaded ({error}). Install the libraries that "
                      "it was built with, or build the package on this machine.") from error
_native.boldloop_call.argtypes = ctypes.c_char_p, ctypes.c_void_p
_native.boldloop_call.restype = ctypes.c_void_p
_native.boldloop_reply.argtypes = _native.boldloop_free.argtypes = ctypes.c_void_p,
_native.boldloop_reply.restype = ctypes.c_char_p
_log_callback = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p)(_log)  # It must stay alive.
_native.boldloop_begin(_log_callback)


class Reply:
    """Makes a call, and keeps what it made alive: a model, a run or arrays."""

    _address = None

    def __init__(self, call: str, subject: "Reply | None" = None, **request: Any) -> None:
        self._free = _native.boldloop_free
        text = json.dumps({"call": call, **request}).encode()
        self._address = _native.boldloop_call(text, subject and subject._address)
        self.fields: dict[str, Any] = json.loads(_native.boldloop_reply(self._address))
        if self.fields["error"]:
            raise (InputError if self.fields["is_input_error"] else Error)(self.fields["error"])

    def __del__(self) -> None:
        self._free(self._address)

    def __reduce__(self) -> Any:
        raise TypeError("a boldloop model or run cannot be pickled or copied. Use save and load.")

    def array(self, index: int) -> NDArray[Any]:
        """In the library's own memory."""
        image = self.fields["images"][index]
        shape = [int(side) for side in image["shape"]]
        dtype = np.dtype(VOXEL_TYPES[image["voxel_type"]])
        size_bytes = int(np.prod(shape)) * dtype.itemsize
        memory: Any = (ctypes.c_char * size_bytes).from_address(int(image["address"]))
        memory.owner = self
        return np.frombuffer(memory, dtype).reshape(shape, order="F")
