"""Runs libFuzzer on each parser, from inputs that are made here. Findings stay in build/fuzz."""
import argparse
import gzip
import io
import json
import os
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nibabel as nib
import numpy as np
import pydicom

import wires
from daemon import boldloop
from dicoms import ge_protocol, slice_files
from peers import BINARY, ROOT, free_url, schema, volume_messages

HOME, RELEASED = ROOT / "build" / "fuzz", ROOT / "tests" / "released"
SHAPE, AFFINE = (6, 5, 4), np.diag([30.0, 30, 30, 1])
VOXELS = np.random.default_rng(1).integers(900, 1100, (*SHAPE, 3)).astype("i2")


def parts(*each):
    return b"<>".join(part if isinstance(part, bytes) else part.encode() for part in each)


def elements(content, changes=()):
    """A DICOM file as tags, lengths and values."""
    values = {int(each.tag): each.value or b"" for each in
              pydicom.dcmread(io.BytesIO(content)).values() if isinstance(each.value, bytes)}
    return b"".join(struct.pack("<IH", tag, len(value) + len(value) % 2) + value
                    + b" " * (len(value) % 2) for tag, value in {**values, **dict(changes)}.items())


def dicom_seeds():
    csa = b"SV10\4\3\2\1" + struct.pack("<II", 3, 77)
    for name, value in (b"NumberOfImagesInMosaic", 1), (b"SliceNormalVector", 0), (
            b"MosaicRefAcqTimes", 5):
        csa += struct.pack("<64s12xI4x", name, 3)
        csa += struct.pack("<4I4s", *[4] * 4, b"%d" % value) * 3
    siemens = {0x00080008: b"ORIGINAL\\M\\MOSAIC", 0x00291010: csa, 0x00080032: b"120000.5",
               0x00291020: b"\nsSliceArray.lSize = 4\nlContrasts = 1\nlRepetitions = 2\n"}
    philips = {0x00080070: b"Philips", 0x20011018: b"\4\0\0\0", 0x2005100e: b"\0\0\0@"}
    ge = {0x0025101b: ge_protocol(IOPT="FMRI", NOSLC=4, MBACCEL=2)[1], 0x00181020: b"DV28.0_R02",
          0x00181060: b"100", 0x001910a9: b"2", 0x0019109c: b"epi_pepolar", 0x001910b3: b"1"}
    styles = [(style, {}) for style in ("ge", "xa", "temporal", "instance", "time-first")]
    return [parts(*[elements(each, changes) for each in
                    slice_files(HOME / "run.nii", style, 2).values()])
            for style, changes in [*styles, ("siemens", siemens), ("temporal", philips),
                                   ("ge", ge)]]


def small_model(name):
    """A released one, without the maps that make most of its size."""
    file = schema("model").ModelFile.FromString((RELEASED / name).read_bytes())
    model = schema("model").Model.FromString(file.model)
    for decoder in model.decoders:
        decoder.ClearField("patterns")
    file.model = model.SerializeToString()
    return file.SerializeToString()


def records():
    journal, found, at = (RELEASED / "journal-1" / "journal").read_bytes(), [], 19
    while at < len(journal):
        size, payload_size = struct.unpack_from("<II", journal, at + 4)
        found.append((journal[at + 20:at + 20 + size], journal[at:at + 20 + size + payload_size]))
        at += 20 + size + payload_size
    return found


def make_seeds():
    image = nib.Nifti1Image(VOXELS, AFFINE)
    image.header["pixdim"][4] = 2
    nib.save(image, HOME / "run.nii")
    nib.save(nib.AnalyzeImage(VOXELS, AFFINE), HOME / "pair.hdr")
    (HOME / "token").write_text("a" * 16)
    (HOME / "room.toml").write_text(
        f'session.model = "{RELEASED}/format-2-linear.model"\nsession.events = "markers"\n')
    for name in "lab.key", "trial.sealed":
        (HOME / name).unlink(missing_ok=True)
    boldloop("keygen", "-o", HOME / "lab.key")
    boldloop("allocate", "--participants", "a,b", "-o", HOME / "trial.sealed")
    boldloop("compare", "--sine", "--repetitions", "2", "--sweep", "svm.c=1,2", "-o", HOME / "sine")

    voxels, one = VOXELS.tobytes("F"), VOXELS[..., 0].tobytes("F")
    head = wires.afni_head({
        "DATASET_DIMENSIONS": "6 5 4", "DATASET_RANK": "3 3", "BRICK_TYPES": "1 1 1",
        "BRICK_FLOAT_FACS": "0 2 0", "ORIENT_SPECIFIC": "0 3 4", "DELTA": "3 3 3",
        "ORIGIN": "0 0 0", "TAXIS_NUMS": "3 4 77001", "TAXIS_FLOATS": "0 2000",
        "TAXIS_OFFSETS": "0 1 2 3"})
    par = wires.par_text(SHAPE[:2], [(k % 4, k // 4, k) for k in range(12)])
    afni = ("TR 2\nXYMATRIX 6 5\nZNUM 4\nXYFOV 24 20 16\nXYZAXES L-R P-A I-S\nXYZFIRST 1L 2A 3\n"
            "NUMVOL 3\nDATUM short\nZORDER alt\nBYTEORDER LSB_FIRST\n")
    oblique = ("ACQUISITION_TYPE 3D+t\nNUM_CHAN 3\nECHO_TIMES 1 2\n"
               "OBLIQUE_XFORM -4 0 0 0 0 -4 0 0 0 0 4 0 0 0 0 1\n")
    stimuli = [{"action": "trigger", "token": "a"},
               {"action": "marker", "name": "face", "time_s": 2, "duration_s": 4, "token": "a"},
               {"action": "shown", "volume": 1, "time_s": 4, "token": "a"},
               {"action": "result", "volume": 1}, {"action": "status"}]
    commands = [schema("control").ControlRequest(**each).SerializeToString() for each in stimuli + [
        {"action": action, "run": 1} for action in
        ("stop", "redo", "include", "exclude", "start", "retrain", "target", "unblind")]]
    end = schema("volume").ScannerMessage(run_id="a", end={"volume_count": 4})
    return {
        "nifti": [parts(image.to_bytes(), '{"RepetitionTime": 2, "SliceTiming": [0, 1, 0, 1]}'),
                  parts(gzip.compress(image.to_bytes()), "{}"),
                  parts(image.to_bytes(), '{"VolumeTiming": [0, 2, 4], "DelayTime": 1}'),
                  parts(nib.Nifti2Image(VOXELS, AFFINE).to_bytes(), "{}")],
        "analyze": [parts((HOME / "pair.hdr").read_bytes(), voxels)],
        "mgh": [nib.MGHImage(VOXELS, AFFINE).to_bytes()],
        "brik": [parts(head, voxels)],
        "parrec": [parts(par, voxels)],
        "dicom": dicom_seeds(),
        "events": [(RELEASED / "events.tsv").read_bytes(), b"title\n0 12 1\n24,5 12 1\n",
                   b"12*1,2:24 48:6 *\n",
                   b"Event Type\tCode\tTime\tTTime\tDuration\n"
                   b"Pulse\t9\t1\nPicture\ta\t90000\t0\t9\n",
                   b"Level: 2\n*** LogFrame Start ***\nonset: 9000\nduration: 1\ntrial_type: a\n",
                   'Onset;duration;trial_type\n1,5;2;"a"\nn/a;1;b'.encode("utf-16"),
                   b"ResolutionOfTime: Volumes\nNrOfConditions: 1\na\n2\n1 4\n9 12\nColor: 1 2 3",
                   b'{"ConditionIndex": [{"ConditionName": "a", "OnOffsets": [[1, 4], [9, 12]]}]}'],
        "config": [parts(path.read_bytes(), "svm.c=[1,2]", "svm.kernel=linear,rbf")
                   for path in (ROOT / "configs").glob("*.toml")],
        "model": [small_model(path.name) for path in RELEASED.glob("*.model")],
        "journal": [b"boldloop journal 1\n" + b"".join(
            sorted((whole for _, whole in records()), key=len)[:18:3] + [records()[0][1]])],
        "records": [parts(*[record for record, _ in records()])],
        "keys": [parts("10.0.0.0/8", (HOME / "lab.key").read_bytes())],
        "allocation": [(HOME / "trial.sealed").read_bytes()],
        "comparison": [(HOME / "sine" / "study.json").read_bytes()],
        "afni": [f"{afni}{more}\0".encode() + voxels + b"Et Earello Endorenna utulien!!".ljust(240)
                 for more in ("", oblique)],
        "fieldtrip": [wires.fieldtrip_header(SHAPE, AFFINE, order)
                      + wires.fieldtrip_data(VOXELS, order)
                      + wires.fieldtrip_request(0x201, order=order) for order in "<>"],
        "murfi": [b"".join(wires.murfi_header(SHAPE, AFFINE, k, 3, is_mosaic=k == 1) + one
                           for k in range(3))],
        "pyneal": [parts(wires.pyneal_header(SHAPE, AFFINE, 0, "int16"), one, "hello"),
                   parts('{"shape": %s}' % ("[" * 40 + "]" * 40), one)],
        "zmq": [parts(*[each.SerializeToString()
                        for each in [*volume_messages(HOME / "run.nii", "a"), end]])],
        "volumes": [parts(*[each.volume.SerializeToString()
                            for each in volume_messages(run, "")[:3]])
                    for run in (HOME / "run.nii", RELEASED / "bold.nii.gz")],
        "session": [parts(b"\0\0", b"\0\2", b"\0\1", "\n".join(map(json.dumps, stimuli)) + "\n"),
                    parts(b"\0\0", *commands, b"\0\1", b"\0", b"\1\0", "0000")],
        "names": [parts("001_000009_000099.dcm", '{"type":"notice","status":"a"}', "localhost:1",
                        "token=aaaaaaaaaaaaaaaa", "zmq://localhost:1")]}


def fuzz(target, seeds, seconds):
    folder, port = HOME / target, free_url().split(":")[-1]
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    variables = {"BOLDLOOP_FUZZ_TARGET": target, "BOLDLOOP_FUZZ_PORT": port}
    with open(folder / "log", "w") as log:
        status = subprocess.run(
            [BINARY.parent / "tests" / "boldloop_fuzz", "corpus", f"-max_total_time={seconds}",
             "-timeout=20", "-print_funcs=0", "-malloc_limit_mb=256", "-rss_limit_mb=3000"],
            cwd=folder, stderr=log, env={**os.environ, **variables}).returncode
    last_line = (folder / "log").read_text(errors="replace").splitlines()[-1]
    print(f"{target:<11}", f"FAILED: see {folder}/log" if status else last_line, flush=True)
    return status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=int, default=60, help="for each")
    arguments = parser.parse_args()
    HOME.mkdir(exist_ok=True)
    seeds = make_seeds()
    if unknown := set(arguments.targets) - set(seeds):
        parser.error(f"there is no target {unknown.pop()}. Give some of {', '.join(seeds)}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(any(list(pool.map(lambda target: fuzz(target, seeds[target], arguments.seconds),
                                   arguments.targets or seeds))))


if __name__ == "__main__":
    main()
