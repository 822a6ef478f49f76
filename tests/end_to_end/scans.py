"""What boldloop makes of scanner files, stored and live."""
import json

import nibabel as nib
import numpy as np
import pytest
import zmq

from dicoms import write_all
from harness import boldloop
from peers import free_url, schema, tcp


def convert(run, folder, *options):
    boldloop("convert", run, "-o", folder / "out.nii", *options)
    return nib.load(folder / "out.nii", mmap=False), json.loads((folder / "out.json").read_text())


def assert_same_image(image, expected):
    """Returns the flips and swaps that take the first one's axes to the second one's."""
    turn = nib.orientations.ornt_transform(nib.io_orientation(image.affine),
                                           nib.io_orientation(expected.affine))
    image = image.as_reoriented(turn)
    assert np.allclose(image.affine, expected.affine, atol=0.02)
    assert np.allclose(image.get_fdata(), expected.get_fdata(), rtol=1e-5)
    return turn


def files_in(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


class Export:
    """A watched folder whose volumes are forwarded to the test, which needs no model."""

    def __init__(self, start, folder, context, *options, source=None):
        self.folder, url = write_all(folder, {}), free_url()
        self.socket = context.socket(zmq.ROUTER)
        self.socket.bind(tcp(url))
        self.process = start("replay", "--from", source or f"folder:{folder}", "--to", url,
                             *options)
        self.process.wait_for("ready")

    def write(self, files):
        write_all(self.folder, dict(files))

    def is_quiet(self):
        return not self.socket.poll(400)

    def volumes(self, count):
        found = []
        for _ in range(count):
            assert self.socket.poll(10_000), (len(found), list(self.process.lines.queue))
            peer, content = self.socket.recv_multipart()
            message = schema("volume").ScannerMessage.FromString(content)
            found.append(message.volume)
            self.socket.send_multipart([peer, schema("volume").Acknowledgement(
                run_id=message.run_id, volume=message.volume.index,
                status="ok").SerializeToString()])
        return found

    def assert_gives(self, voxels, tr_s):
        volumes = sorted(self.volumes(voxels.shape[3]), key=lambda volume: volume.index)
        assert [volume.index for volume in volumes] == list(range(voxels.shape[3]))
        for volume in volumes:
            kind = schema("volume").VoxelType.Name(volume.voxel_type).lower()
            values = np.frombuffer(volume.voxels, kind) * (volume.slope or 1) + volume.intercept
            assert np.allclose(values, voxels[..., volume.index].ravel("F"), rtol=1e-5)
            assert volume.tr_s == pytest.approx(tr_s, abs=1e-6)
