"""The TR against the clock in the files, and what sidecars say of time."""
import json
import subprocess
import time

import nibabel as nib
import numpy as np
import pytest

from dicoms import enhanced_file, ge_protocol, slice_files, small_run, time_of_day, write_all
from harness import assert_same_results, boldloop, refusal, settings
from peers import free_url
from scans import assert_same_image, convert, files_in
from sessions import Lab, write_box

NOON, COUNT = 43_200.35, 12
JITTER_S = np.random.default_rng(2).uniform(-0.02, 0.02, 400)


def timed_files(tmp_path, times_s, decimals=6, style="philips", **attributes):
    """The header's TR is 2 s, unless it is given."""
    return slice_files(small_run(tmp_path / "run.nii", len(times_s), 2), style, each=lambda t, z: {
        "AcquisitionTime": time_of_day(times_s[t], decimals)}, **attributes)


def stored_tr_s(tmp_path, files, *options):
    return convert(write_all(tmp_path / "in", files), tmp_path, *options)[1].get("RepetitionTime")


def steps(tr_s, count=COUNT, start_s=NOON):
    return start_s + tr_s * np.arange(count)


def par_pair(voxels, starts, header_ms, acquisition=1):
    rows = "".join(f"{z + 1} 1 {t + 1} 1 0 0 {t * voxels.shape[2] + z} 16 100 8 6 0 1 1 0 0 0 0 0 0"
                   f" {z} 0 1 0 0 1 0 0 1 1 30 {start}\n"
                   for t, start in enumerate(starts) for z in range(voxels.shape[2]))
    text = (f"# === DATA DESCRIPTION FILE\n. Acquisition nr : {acquisition}\n. Repetition time : "
            f"{header_ms}\n. number of slices : {voxels.shape[2]}\n{rows}# END OF DATA DESCRIPTION")
    return {f"Dump-{acquisition:04}.rec": voxels.tobytes("F"),
            f"Dump-{acquisition:04}.par": text.encode()}


@pytest.fixture
def voxels(tmp_path):
    return np.asarray(nib.load(small_run(tmp_path / "small.nii", COUNT)).dataobj)


@pytest.mark.parametrize("case, count, tr_s", [
    ("3d-epi/in", 5, 1.2364), ("canon/classic", 3, 10), ("canon/enhanced", 5, 2),
    ("echo-time-rounding/in", 5, 2), ("series-choice/xa30", 5, 2), ("ge-slice-times/in", 3, 5),
    ("split-volumes/in", 12, 0)])
def test_reported_cases_stored_and_live(cases, watch, tmp_path, case, count, tr_s):
    image, sidecar = convert(cases / case, tmp_path)
    assert (image.shape[3], sidecar.get("RepetitionTime", 0)) == (count, tr_s)
    export = watch()
    export.write(files_in(cases / case))
    export.assert_gives(image.get_fdata(), tr_s)


CLOCKS = {
    "agrees": (steps(2.0004), 6, 2), "constant": (steps(0), 6, 2),
    "jittery": (steps(2) + 4 * JITTER_S[:COUNT], 6, 2),
    "whole seconds": (steps(2.003, 200, 43_200.9), 0, 2),
    "whole minutes": (steps(2, 100, 43_230) // 60 * 60, 0, 2),
    "midnight": (steps(2, start_s=86_391.5), 6, 2),
    "slower": (steps(2.35), 6, 2.35), "faster": (steps(1), 6, 1),
    "a little slower": (steps(2.033), 6, 2.033),
    "slower over midnight": (steps(2.35, start_s=86_391.5), 6, 2.35),
    "slower and jittery": (steps(2.35, 40) + JITTER_S[:40], 6, 2.35),
    "slower in whole seconds": (steps(2.5, 200), 0, 2.5)}


@pytest.mark.parametrize("clock", CLOCKS)
def test_the_header_stands_unless_a_sound_clock_contradicts_it(tmp_path, clock):
    times_s, decimals, tr_s = CLOCKS[clock]
    assert stored_tr_s(tmp_path, timed_files(tmp_path, times_s, decimals)) == tr_s


@pytest.mark.parametrize("times_s, decimals, words", [
    (NOON + np.array([0, 2, 4, 12, 14, 16, 24, 26]), 6, "from 2 to 8 s"),
    (np.delete(steps(2, 300), 150), 6, "from 2 to 4 s"),
    (steps(2.5, 8), 0, "from 2 to 3 s"), (steps(3, 2), 6, "are 3 s")])
def test_a_clock_that_contradicts_but_is_not_sound_stops(tmp_path, times_s, decimals, words):
    files = timed_files(tmp_path, times_s, decimals)
    message = refusal("inspect", "--bold", write_all(tmp_path / "in", files))
    assert "given as 2 s" in message and words in message and "run.tr_s" in message
    assert stored_tr_s(tmp_path, files, *settings("run.tr_s=2.2")) == 2.2


def test_lost_volumes_leave_the_clock_sound(tmp_path):
    files = list(timed_files(tmp_path, steps(2.35)).items())
    folder = write_all(tmp_path / "in", dict(files[:6] + files[12:]))
    assert "TR: 2.35 s" in boldloop("inspect", "--bold", folder).stdout


def test_a_slow_drift_keeps_the_header_with_a_warning(tmp_path):
    folder = write_all(tmp_path / "in", timed_files(tmp_path, steps(2.0075, 200)))
    result = boldloop("inspect", "--bold", folder)
    assert "TR: 2 s" in result.stdout and "2.0075 s" in result.stderr


def test_a_shots_time_is_never_the_tr(tmp_path):
    shot = {"MRAcquisitionType": "3D", "RepetitionTime": 56.2}
    assert stored_tr_s(tmp_path, timed_files(tmp_path, steps(0), **shot)) is None
    coarse = timed_files(tmp_path, steps(1.2364, 5, 43_200), 0, **shot)
    assert "0.0562 s" in refusal("inspect", "--bold", write_all(tmp_path / "coarse", coarse))


@pytest.mark.parametrize("is_enhanced", [False, True])
def test_philips_own_timer_overrules_its_header(tmp_path, is_enhanced):
    files = slice_files(small_run(tmp_path / "run.nii"), "philips", each=lambda t, z: {
        0x200510a0: ("FL", 2.12 * t), "TemporalPositionIndex": t + 1}, AcquisitionTime="120000.5")
    assert stored_tr_s(tmp_path, {"a": enhanced_file(files.values())} if is_enhanced
                       else files) == 2.12


@pytest.mark.parametrize("header_ms, tr_s", [(2000, 2.15), (2000, 2), (725, 0.725), (56, 1.5)])
def test_a_whole_runs_par_file(watch, tmp_path, voxels, header_ms, tr_s):
    files = par_pair(voxels, [f"{t * tr_s:.2f}" for t in range(COUNT)], header_ms)
    assert stored_tr_s(tmp_path, files) == tr_s
    export = watch()
    export.write(files)
    export.assert_gives(voxels, tr_s)


@pytest.mark.parametrize("tr_s, form, waits_for", [
    (0.725, "g", 2), (0.725, ".2f", 5), (0.72, ".2f", 5), (0.645, ".2f", 5), (2, ".2f", 2),
    (1.2364, "g", 3)])
def test_real_time_par_files_keep_their_trs_digits(watch, tmp_path, voxels, tr_s, form, waits_for):
    pairs = [par_pair(voxels[..., t], [format(t * tr_s, form)], 1, t + 1) for t in range(COUNT)]
    export = watch()
    for t, pair in enumerate(pairs):
        if t in (waits_for - 1, waits_for):
            assert export.is_quiet() == (t < waits_for)
        export.write(pair)
    export.assert_gives(voxels, tr_s)
    assert convert(export.folder, tmp_path)[1]["RepetitionTime"] == tr_s


@pytest.mark.parametrize("clock", ["agrees", "constant", "jittery", "midnight"])
def test_live_an_ordinary_series_neither_waits_nor_is_stopped(watch, tmp_path, clock):
    files, export = list(timed_files(tmp_path, CLOCKS[clock][0]).items()), watch()
    for t in range(COUNT):
        export.write(files[2 * t:2 * t + 2])
        assert [(each.index, each.tr_s) for each in export.volumes(1)] == [(t, 2)]


@pytest.mark.parametrize("times_s, good_count, words", [
    (steps(2.5), 1, "2.5 s"), (steps(2.04), 3, "2.04 s"),
    (np.delete(steps(2, COUNT + 1), 6), 6, "from 2 to 4 s")])
def test_live_no_volume_goes_on_once_the_clock_contradicts_the_header(
        watch, tmp_path, times_s, good_count, words):
    files = list(timed_files(tmp_path, times_s).items())
    for options, count in ([], good_count), (settings("run.tr_s=2"), COUNT):
        export = watch(*options)
        for t in range(COUNT):
            export.write(files[2 * t:2 * t + 2])
            assert export.volumes(1) if t < count else t > count or export.is_quiet()
        assert export.is_quiet()
        said = "".join(export.process.lines.queue)
        assert ("given as 2 s" in said and words in said) == (count < COUNT)


def test_the_daemon_decodes_by_the_clock_and_names_a_contradiction(room, tmp_path):
    def scan(number, step_s, **attributes):
        return list(slice_files(room.bold, "philips", 5, SeriesNumber=number, each=lambda t, z: {
            "AcquisitionTime": time_of_day(NOON + step_s * t)}, **attributes).items())

    export = write_all(tmp_path / "export", {})
    room.source = f"folder:{export}"
    room.serve()
    write_all(export, dict(scan(5, 2, MRAcquisitionType="3D", RepetitionTime=56.2)))
    assert_same_results(room.listener.predictions(5)[0], room.offline()[:5], 1e-3)
    files = scan(6, 3)
    write_all(export, dict(files[:28]))
    room.listener.predictions(1)
    write_all(export, dict(files[28:]))
    later, notices = room.listener.predictions(4)
    assert [each["status"] for each in later + notices[-1:]] == ["mismatch"] * 5
    assert "2 s" in later[-1]["detail"] and "3 s" in later[-1]["detail"]


def test_a_dicom_node_takes_the_clock_too(cases, watch, tmp_path):
    url = free_url().replace("zmq", "dicom")
    export = watch(source=url)
    subprocess.run(["storescu", "-R", "127.0.0.1", url.split(":")[-1],
                    *sorted((cases / "3d-epi" / "in").iterdir())], check=True)
    export.assert_gives(convert(cases / "3d-epi" / "in", tmp_path)[0].get_fdata(), 1.2364)


@pytest.mark.parametrize("advances", [True, False])
def test_only_a_clock_that_advances_gives_the_delay_since_acquisition(start, tmp_path, advances):
    export = write_all(tmp_path / "export", {})
    check = start("check", "--source", f"folder:{export}", "--control", free_url())
    check.wait_for("waiting")
    write_all(export, slice_files(small_run(tmp_path / "run.nii", 3), "ge", each=lambda t, z: {
        0x0021105e: ("DS", f"{advances * (2 * t + z / 2 + 0.002):.3f}")},
        AcquisitionTime=time.strftime("%H%M%S", time.localtime(time.time() - 4))))
    check.status()
    assert ("acquisition" in "".join(iter(check.line, ""))) == advances


MULTIPHASE = {"IOPT": "MPh, EPI", "NOSLC": 4}


@pytest.mark.parametrize("protocol, tr_s", [
    (None, 2.35), (None, 2.033), ({**MULTIPHASE, "DELACQ": 0.35, "DELACQNOAV": 0.35}, 2.35),
    ({**MULTIPHASE, "DELACQ": "Minimum", "DELACQNOAV": 2}, 2),
    ({**MULTIPHASE, "IOPT": "EPI, MPhVar", "PHASEDELAYS1": "0 1 1 1 1 1 "}, 3)])
def test_ges_delay_between_volumes(watch, tmp_path, protocol, tr_s):
    run, within_s = small_run(tmp_path / "run.nii"), [0, 1, 0.5, 1.5]
    files = list(slice_files(run, "ge", AcquisitionTime="120000", each=lambda t, z: {
        "TriggerTime": round(1000 * (t * tr_s + within_s[z] + 0.5)),
        0x0025101b: protocol and ge_protocol(**protocol)}).items())
    sidecar = convert(write_all(tmp_path / "in", dict(files)), tmp_path)[1]
    assert (sidecar["RepetitionTime"], sidecar["SliceTiming"]) == (tr_s, within_s)
    export = watch()
    export.write(files[:4])
    assert export.is_quiet() == (protocol is None)
    export.write(files[4:])
    export.assert_gives(nib.load(run).get_fdata(), tr_s)


def test_a_ge_run_that_could_hide_a_delay_says_so(tmp_path):
    files = slice_files(small_run(tmp_path / "run.nii"), "ge", AcquisitionTime="120000",
                        each=lambda t, z: {0x0021104f: None})
    assert "a delay between volumes would not show" in boldloop(
        "inspect", write_all(tmp_path / "in", files)).stderr


def test_a_rounded_clock_may_differ_from_the_models_tr_by_its_doubt(start, voxels, tmp_path):
    head, export = voxels[..., 0], write_all(tmp_path / "export", {})
    lab = Lab(start, tmp_path, session_source=f"folder:{export}", feedback_kind="region")
    boldloop("convert", write_all(tmp_path / "one", par_pair(head, ["0"], 1)), "-o",
             tmp_path / "one.nii")
    lab.configure(feedback_regions=write_box(tmp_path / "box.nii", tmp_path / "one.nii",
                                             np.s_[2:6, 2:4, 1:3]))
    lab.serve()
    for run, first_s in (1, 0), (2, 0.004):
        for t in range(5):
            write_all(export / str(run), par_pair(head, [f"{first_s + 0.753 * t:.2f}"], 1, t + 1))
        assert lab.wait("summary", run=run)["statuses"] == {"warmup": 1, "ok": 4}
    assert not lab.messages("notice", status="ignored")


def assert_timed_as_dcm2niix(folder, tmp_path):
    subprocess.run(["dcm2niix", "-f", "theirs", "-o", tmp_path, folder], check=True)
    image, sidecar = convert(folder, tmp_path)
    direction = int(assert_same_image(image, nib.load(tmp_path / "theirs.nii"))[2, 1])
    theirs = json.loads((tmp_path / "theirs.json").read_text())["SliceTiming"]
    assert np.allclose(sidecar["SliceTiming"][::direction], theirs, atol=1e-4)


def test_ges_slice_times_are_dcm2niixs_and_are_printed(cases, tmp_path):
    assert_timed_as_dcm2niix(cases / "ge-slice-times" / "in", tmp_path)
    assert "Slice times: 0, 2.667, 0.333, 3, " in boldloop(
        "inspect", "--bold", cases / "ge-slice-times" / "in").stdout


@pytest.mark.parametrize("slices, bands, order, release, descends", [
    (7, 1, 0, "DV26.0_R01", True), (8, 1, 1, "DV26.0_R01", True), (12, 2, 1, "DV26.0_R01", False),
    (12, 2, 1, "RX27.0_R03", False), (11, 3, 1, "DV28.0_R02", True),
    (15, 3, 0, "DV28.0_R02", False)])
def test_ges_slice_order_from_its_protocol(tmp_path, slices, bands, order, release, descends):
    files = slice_files(small_run(tmp_path / "run.nii", 3, slices), "ge", each=lambda t, z: {
        0x0019109c: ("LO", "epiRT"),
        "InstanceNumber": t * slices + (slices - z if descends else z + 1),
        0x0025101b: ge_protocol(IOPT="EPI, FMRI", SLICEORDER=order, NOSLC=slices, MBACCEL=bands)},
        SoftwareVersions=["27", "LX", f"MR Software release:{release}_1725.a"],
        MRAcquisitionType="2D", SliceThickness=4)
    assert_timed_as_dcm2niix(write_all(tmp_path / "in", files), tmp_path)


@pytest.mark.parametrize("software, unit", [("24", 1), ("14", 10_000)])
def test_ges_slice_timer_without_the_protocol(tmp_path, software, unit):
    within_s = [0, 1, 0.5, 1.5]
    files = slice_files(small_run(tmp_path / "run.nii"), "ge", each=lambda t, z: {
        0x0021105e: ("DS", f"{(t > 0 or z == 0) * unit * (2 * t + within_s[z] + 0.002):.4f}")},
        SoftwareVersions=[software, "LX"])
    sidecar = convert(write_all(tmp_path / "in", files), tmp_path)[1]
    assert (sidecar["RepetitionTime"], sidecar["SliceTiming"]) == (2, within_s)


def test_slice_times_across_midnight(tmp_path):
    files = slice_files(small_run(tmp_path / "run.nii", 2), "philips", each=lambda t, z: {
        "AcquisitionTime": time_of_day(86_397.25 + 2 * t + z / 2)})
    assert convert(write_all(tmp_path / "in", files), tmp_path)[1]["SliceTiming"] == [0, .5, 1, 1.5]


@pytest.mark.parametrize("fraction", ["", ".000000"])
def test_whole_seconds_give_no_slice_times(tmp_path, fraction):
    files = slice_files(small_run(tmp_path / "run.nii"), "philips", each=lambda t, z: {
        "AcquisitionTime": time_of_day(NOON + 2 * t + z / 2.5, 0) + fraction})
    assert "SliceTiming" not in convert(write_all(tmp_path / "in", files), tmp_path)[1]


def nifti(voxels, tr_s, **fields):
    image = nib.Nifti1Image(voxels, np.diag([3.0, 3, 4, 1]))
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = tr_s
    for key, value in fields.items():
        image.header[key] = value
    return image.to_bytes()


@pytest.fixture(params=["4D", "3D"])
def with_sidecar(request, tmp_path, voxels):
    """As one file with a TR of 2 s, or as a file for each volume with a filler."""
    def write(**fields):
        files = {"vol.nii": nifti(voxels, 2)} if request.param == "4D" else {
            f"vol_{t:04}.nii": nifti(voxels[..., t], 1) for t in range(COUNT)}
        folder = write_all(tmp_path / "in", {**files, "vol.json": json.dumps(fields).encode()})
        return folder / "vol.nii" if request.param == "4D" else folder
    return write


TIMES_S = [0, 1, 0.5, 1.5]


@pytest.mark.parametrize("fields, times_s", [
    ({"RepetitionTime": 2, "SliceTiming": TIMES_S, "DelayTime": 0.4}, TIMES_S),
    ({"RepetitionTime": 2, "SliceTiming": TIMES_S, "SliceEncodingDirection": "k-"}, TIMES_S[::-1]),
    ({"VolumeTiming": list(range(0, 2 * COUNT, 2)), "SliceTiming": TIMES_S}, TIMES_S),
    ({"RepetitionTime": 2, "SliceTiming": TIMES_S, "SliceTimingCorrected": True}, None)])
def test_sidecar_fields_that_are_honoured(with_sidecar, tmp_path, fields, times_s):
    sidecar = convert(with_sidecar(**fields), tmp_path)[1]
    assert (sidecar["RepetitionTime"], sidecar.get("SliceTiming")) == (2, times_s)


@pytest.mark.parametrize("fields, words", [
    ({"VolumeTiming": [t + 6 * (t // 3) for t in range(COUNT)]}, "uneven"),
    ({"VolumeTiming": list(range(4, 4 + 2 * COUNT, 2))}, "starts at 4 s"),
    ({"VolumeTiming": list(range(0, 2 * COUNT, 2)), "RepetitionTime": 3}, "3 s"),
    ({"RepetitionTime": 2000}, "2000"), ({"RepetitionTime": "2"}, "not a number"),
    ({"RepetitionTime": 2, "SliceTiming": TIMES_S, "DelayTime": 1}, "DelayTime"),
    ({"RepetitionTime": 0.0562, "MRAcquisitionType": "3D"}, "0.0562")])
def test_sidecar_fields_that_refuse_the_tr(with_sidecar, tmp_path, fields, words):
    message = refusal("inspect", "--bold", run := with_sidecar(**fields))
    assert "vol.json" in message and words in message and "run.tr_s" in message
    assert convert(run, tmp_path, *settings("run.tr_s=2.5"))[1]["RepetitionTime"] == 2.5


@pytest.mark.parametrize("fields, words", [
    ({"SliceTiming": TIMES_S, "SliceEncodingDirection": "j"}, "SliceEncodingDirection"),
    ({"SliceTiming": [0, 1000, 500, 1500]}, "1500"), ({"SliceTiming": [0, 1]}, "2 times"),
    ({"SliceTiming": ["0", "1", "0.5", "1.5"]}, "not a list"), ({"SliceTiming": 1}, "not a list")])
def test_slice_times_that_cannot_be_used(with_sidecar, fields, words):
    run = with_sidecar(RepetitionTime=2, **fields)
    result = boldloop("inspect", "--bold", run)
    assert "Slice times: unknown" in result.stdout and words in result.stderr
    assert words in refusal("inspect", "--bold", run, *settings("preprocess.slice_timing=true"))


@pytest.mark.parametrize("name", ["vol.json", "bold.json", "vol_0000.json"])
def test_a_sidecar_beside_3d_files_live(watch, voxels, name):
    files = {f"vol_{t:04}.nii": nifti(voxels[..., t], 1) for t in range(COUNT)}
    export = watch()
    export.write({name: b'{"RepetitionTime": 1.5}', **files})
    export.assert_gives(voxels, 1.5)
    export = watch()
    export.write({name: b'{"VolumeTiming": [0, 1, 5]}', **files})
    export.process.wait_for(f"volume {COUNT - 1} of")
    assert export.is_quiet()


def test_a_folders_only_sidecar_is_its_runs(tmp_path, voxels):
    files = {f"vol{t:04}.nii": nifti(voxels[..., t], 1) for t in range(COUNT)}
    assert stored_tr_s(tmp_path, {**files, "task.json": b'{"RepetitionTime": 1.5}'}) == 1.5


def test_3d_files_that_disagree_on_the_tr(tmp_path, voxels):
    files = {f"vol{t:04}.nii": nifti(voxels[..., t], 2 + (t > 5)) for t in range(COUNT)}
    assert "from 2 s to 3 s" in refusal("inspect", "--bold", write_all(tmp_path / "in", files))


@pytest.mark.parametrize("code", range(1, 7))
def test_niftis_own_slice_order_with_padding(tmp_path, code):
    content = nifti(np.ones((3, 3, 8, 2), "i2"), 2, dim_info=3 << 4, slice_code=code,
                    slice_duration=0.25, slice_start=1, slice_end=5)
    path = write_all(tmp_path, {"run.nii": content}) / "run.nii"
    expected = [time_s or 0 for time_s in nib.load(path).header.get_slice_times()]
    assert convert(path, tmp_path)[1]["SliceTiming"] == expected


def test_slice_times_along_the_headers_other_axis_are_not_used(tmp_path):
    write_all(tmp_path, {"run.nii": nifti(np.ones((4, 4, 4, 2), "i2"), 2, dim_info=1 << 4),
                         "run.json": json.dumps({"SliceTiming": TIMES_S}).encode()})
    result = boldloop("inspect", "--bold", tmp_path / "run.nii")
    assert "Slice times: unknown" in result.stdout and "slice_dim" in result.stderr
