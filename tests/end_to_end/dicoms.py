"""DICOM series written with pydicom, in the styles of several vendors."""
import io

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


def slice_files(run, style, count=None, scale=1, **attributes):
    """A file for each slice. The names say nothing of their order."""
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
            "acquisition": {"Manufacturer": "UIH", "AcquisitionNumber": t + 1,
                            "InstanceNumber": z + 1},
            "instance": {"Manufacturer": "Other"},
            "time-first": {"Manufacturer": "Other", "InstanceNumber": z * volumes + t + 1},
        }[style])
        dataset.update(attributes)
        files[dataset.SOPInstanceUID[-20:]] = as_bytes(dataset)
    return files
