"""DICOM series written with pydicom, in the styles of several vendors."""
import gzip
import io
import struct

import nibabel as nib
import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

PATIENT = {"PatientName": "Quillfeather^Zelda", "PatientID": "QF-770123",
           "PatientBirthDate": "19770123"}


def as_bytes(dataset):
    buffer = io.BytesIO()
    pydicom.dcmwrite(buffer, dataset, write_like_original=False)
    return buffer.getvalue()


def changed(source, **attributes):
    dataset = pydicom.dcmread(source)
    dataset.update(attributes)
    return as_bytes(dataset)


def write_all(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def small_run(path, volumes=6, slices=4, seed=0):
    voxels = np.random.default_rng(seed).integers(100, 2000, (8, 6, slices, volumes), "i2")
    nib.save(nib.Nifti1Image(voxels, np.diag([-3.0, -3, 4, 1])), path)
    return path


def time_of_day(time_s, decimals=6):
    seconds = round(time_s, 6) % 86_400
    text = f"{seconds // 3600:02.0f}{seconds // 60 % 60:02.0f}{seconds % 60:09.6f}"
    return text[:7 + decimals].rstrip(".")


def ge_protocol(**fields):
    text = "".join(f'\n{key} "{value}"' for key, value in fields.items()) + "\n"
    while len(block := gzip.compress(text.encode())) % 2:  # dcm2niix cannot take DICOM's padding.
        text += str(len(text))
    return "OB", struct.pack("<I", len(block)) + block


def set_all(dataset, attributes):
    """By keyword, or by tag with a pair of type and value. None removes one."""
    for key, value in attributes.items():
        if value is None:
            dataset.pop(key, None)
        elif isinstance(key, int):
            dataset.add_new(key, *value)
        else:
            setattr(dataset, key, value)


def enhanced_file(files):
    """The slice files as the frames of one, in their order."""
    frames = [pydicom.dcmread(io.BytesIO(content)) for content in files]
    groups = {"PlanePositionSequence": ["ImagePositionPatient"],
              "PlaneOrientationSequence": ["ImageOrientationPatient"],
              "FrameContentSequence": ["TemporalPositionIndex", "FrameAcquisitionDateTime"],
              "MREchoSequence": ["EffectiveEchoTime"], 0x2005140f: [0x200510a0]}
    items = [Dataset() for _ in frames]
    for item, frame in zip(items, frames):
        for sequence, keys in groups.items():
            group = Dataset()
            for key in filter(frame.__contains__, keys):
                group.add(frame.pop(key))
            item.add_new(sequence, "SQ", [group])
    set_all(frames[0], {"SOPClassUID": f"{MRImageStorage}.1", "NumberOfFrames": len(frames),
                        "PerFrameFunctionalGroupsSequence": items,
                        "PixelData": b"".join(frame.PixelData for frame in frames)})
    return as_bytes(frames[0])


def slice_files(run, style, count=None, scale=1, each=lambda t, z: {}, **attributes):
    """A file for each slice. The names say nothing of their order. `each` gives more attributes."""
    image = nib.load(run)
    voxels = np.asarray(image.dataobj)[..., :count]
    slices, volumes = voxels.shape[2:]
    to_lps = np.diag([-1, -1, 1, 1]) @ image.affine
    spacing = np.linalg.norm(to_lps[:3, :3], axis=0)
    series, files = generate_uid(), {}
    for t, z in np.ndindex(volumes, slices):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dataset.is_little_endian, dataset.is_implicit_VR = True, False
        dataset.update({
            "SOPClassUID": MRImageStorage, "SOPInstanceUID": generate_uid(), "Modality": "MR",
            "StudyInstanceUID": "1.2.3", "SeriesInstanceUID": series, "SeriesNumber": 5,
            "ImageType": ["ORIGINAL", "PRIMARY", "M"], "ScanningSequence": "EP",
            "RepetitionTime": 2000, "EchoTime": 30, "InstanceNumber": t * slices + z + 1,
            "ImagePositionPatient": list((to_lps @ [0, 0, z, 1])[:3].round(4)),
            "ImageOrientationPatient": list((to_lps[:3, :2] / spacing[:2]).T.ravel().round(7)),
            "PixelSpacing": list(spacing[[1, 0]].round(6)), "SliceThickness": 1,
            "Rows": voxels.shape[1], "Columns": voxels.shape[0], "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2", "BitsAllocated": 16, "BitsStored": 16,
            "HighBit": 15, "PixelRepresentation": 1,
            "PixelData": (voxels[:, :, z, t] * scale).astype("<i2").tobytes("F"), **PATIENT})
        xa = {"Manufacturer": "Siemens Healthineers", "SoftwareVersions": "syngo MR XA30",
              "SeriesInstanceUID": f"{series[:50]}.{t}", "InstanceNumber": z + 1}
        dataset.update({
            "ge": {"Manufacturer": "GE MEDICAL SYSTEMS", "ImagesInAcquisition": slices,
                   "AcquisitionNumber": 1},
            "xa": {**xa, "SeriesNumber": 5001 + t, "AcquisitionNumber": 1},
            "xa-small-numbers": {**xa, "SeriesNumber": 5 + t, "AcquisitionNumber": t + 1},
            "siemens": {"Manufacturer": "SIEMENS", "AcquisitionNumber": t + 1},
            "temporal": {"Manufacturer": "Canon", "TemporalPositionIdentifier": t + 1},
            "philips": {"Manufacturer": "Philips", "TemporalPositionIdentifier": t + 1,
                        0x20011018: pydicom.DataElement(0x20011018, "SL", slices)},
            "acquisition": {"Manufacturer": "UIH", "AcquisitionNumber": t + 1,
                            "InstanceNumber": z + 1},
            "instance": {"Manufacturer": "Other"},
            "time-first": {"Manufacturer": "Other", "InstanceNumber": z * volumes + t + 1},
        }[style])
        set_all(dataset, {**attributes, **each(t, z)})
        files[dataset.SOPInstanceUID[-20:]] = as_bytes(dataset)
    return files
