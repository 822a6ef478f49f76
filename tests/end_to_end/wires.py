"""Other tools' messages and headers, laid out from their own descriptions."""
import json
import socket
import struct
import time

import nibabel as nib
import numpy as np


def connect(port):
    for _ in range(500):
        try:
            return socket.create_connection(("127.0.0.1", port), timeout=30)
        except ConnectionRefusedError:
            time.sleep(0.01)
    raise TimeoutError(port)


def send(port, content):
    with connect(port) as connection:
        connection.sendall(content)


def murfi_header(shape, affine, index, count=0, tr_ms=2000, data_type=b"int16_t", is_mosaic=False,
                 is_moco=False):
    return struct.pack(
        "@5si64s64s16s256s16s??4d3i16f4i?5s6d", b"ERTI", 4, b"1.2.3", b"EPI", b"3Dt", b"",
        data_type, True, is_mosaic, *np.diag(affine)[:3], 0, *shape, *affine.ravel(), tr_ms, 0,
        index + 1, count, is_moco, b"XYZT", *[0] * 6)


def fieldtrip_request(command, payload=b"", order="<"):
    return struct.pack(order + "HHI", 1, command, len(payload)) + payload


def fieldtrip_header(shape, affine, order="<", has_type=True):
    nifti = nib.Nifti1Pair(np.zeros((1, 1, 1), "i2"), affine).header
    nifti.set_data_shape(shape)
    if not has_type:
        nifti["datatype"] = 0
    chunks = (struct.pack(order + "II", 6, 4) + b"text" + struct.pack(order + "II", 5, 348)
              + nifti.binaryblock)
    return fieldtrip_request(0x101, struct.pack(
        order + "3If2I", np.prod(shape) % 2 ** 32, 0, 0, 0.5, 6, len(chunks)) + chunks, order)


def fieldtrip_data(block, order="<"):
    content = block.astype(order + "i2").tobytes("F")
    return fieldtrip_request(0x102, struct.pack(
        order + "4I", block[..., 0].size, block.shape[3], 6, len(content)) + content, order)


def pyneal_header(shape, affine, index, dtype, tr="2.0"):
    return json.dumps({"volIdx": index, "dtype": dtype, "shape": shape,
                       "affine": json.dumps(affine.tolist()), "TR": tr}).encode()


def afni_head(attributes):
    return "".join(f"\ntype = float-attribute\nname = {name}\ncount = 1\n{values}\n"
                   for name, values in attributes.items()).encode()


def par_text(size, images):
    """Each image is its slice, its volume and its place in the REC file."""
    rows = (f"{z + 1} 1 {t + 1} 1 0 0 {place} 16 100 {size[0]} {size[1]} 0 1 1 0 0 0 0 0 0 {z} 0 "
            "1 0 0 1 0 0 1 1 30 0\n" for z, t, place in images)
    return ("# === DATA DESCRIPTION FILE\n. Repetition time : 2000\n. number of slices : 4\n"
            f"{''.join(rows)}# END OF DATA DESCRIPTION").encode()
