"""What the reports claim, and how they look on a laptop and on paper."""
import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

from harness import Session, boldloop, read_tsv, settings
from pages import CHARTS, check_report
from sessions import Lab, column, planned, write_box

BOXES = np.s_[14:20, 10:15, 9:13], np.s_[28:34, 10:15, 9:13]
LONG = "_photographs_in_grey"


@pytest.fixture
def write_up(browser, tmp_path):
    def report(*inputs):
        text = boldloop("report", *inputs, "-o", tmp_path / "report.html", "--json").stdout
        return json.loads(text), browser.open((tmp_path / "report.html").as_uri())
    return report


@pytest.fixture
def scan_day(start, simulated, tmp_path):
    """Each call is the participant's next day. It gives the folder and each run's predictions."""
    days = []

    def scan(runs, **keys):
        lab = Lab(start, tmp_path / f"day{len(days) + 1}", session_participant="p01",
                  session_previous=days[-1] if days else "",
                  **{"session_events": simulated.events[4], **keys}).serve()
        predictions = [lab.play(simulated.bold[run]) for run in runs]
        if "training" in str(keys):
            lab.wait("model")
        lab.stop()
        days.append(lab.folder)
        return lab.folder, predictions
    return scan


@pytest.fixture(scope="module")
def eight(data, tmp_path_factory):
    """Four of Haxby's runs, with long names for the eight classes."""
    folder, haxby = tmp_path_factory.mktemp("eight"), Session(data / "haxby2001")
    for bold, events in list(zip(haxby.bold, haxby.events))[:4]:
        (folder / bold.name).symlink_to(bold)
        (folder / events.name).write_text(re.sub(r"(?m)(\d\t[a-z]+)$", r"\1" + LONG,
                                                 events.read_text()))
    (folder / "haxby.toml").write_text("labels.lag_s = 0\npreprocess.motion = false\n")
    return Session(folder), ["--mask", data / "haxby2001" / "mask.nii.gz", "--config",
                             folder / "haxby.toml"]


def tables(page_folder, name):
    return read_tsv((page_folder / "report_tables" / f"{name}.tsv").read_text())


def score_of(predictions):
    return np.nanmean(column([each for each in predictions if each["label"]], "signal"))


def test_the_score_is_what_was_fed_back(scan_day, write_up, simulated, tmp_path):
    first, _ = scan_day([0, 1], session_runs=planned(simulated, "tt"))
    report, page = write_up(first)
    assert "support vector machine" in report["methods"]
    assert not re.search("feedback|signal was", report["methods"], re.I)

    box = write_box(tmp_path / "box.nii", simulated.bold[0], BOXES[0])
    second, (predictions,) = scan_day([4], feedback_kind="region", feedback_regions=box)
    report, page = write_up(first, second)
    assert report["runs"][2]["score"] == pytest.approx(score_of(predictions))
    text = page.innerText("main")
    assert "per cent signal change of a region" in text and "Target: box.nii (" in text
    assert "probability" not in text and "support vector" not in text


def test_a_change_of_target_arm_or_region_is_no_learning(scan_day, write_up, simulated, model,
                                                         tmp_path):
    boxes = [write_box(tmp_path / f"box-{k}.nii", simulated.bold[0], BOXES[k]) for k in (0, 1)]
    days = [scan_day([4, 4], session_model=model, feedback_target="face"),
            scan_day([4], feedback_target="house"),
            scan_day([4], feedback_target="house", trial_arm="control", trial_control_target="car"),
            *(scan_day([4], feedback_kind="region", feedback_regions=box, trial_arm="real")
              for box in boxes)]
    report, page = write_up(*(folder for folder, _ in days))
    assert [(phase["target"].split()[0], phase["arm"]) for phase in report["phases"]] == [
        ("face", "real"), ("house", "real"), ("house", "control"), ("box-0.nii", "real"),
        ("box-1.nii", "real")]
    assert "score_per_run" not in report and report["phases"][0]["score_per_run"] == 0
    panels = [chart for chart in page.evaluate(CHARTS) if chart["y"] == "Score" and chart["labels"]]
    assert [chart["series"][0]["values"] for chart in panels] == [
        pytest.approx([score_of(each) for each in runs]) for _, runs in days]
    for words in ("On day 1, the target was face.", "On days 2 and 3, the target was house.",
                  "On days 1, 2, 4 and 5, the participant was shown their own signal.",
                  "On day 3, the participant was shown the signal of the control class car."):
        assert words in page.innerText("main")
    check_report(page, tmp_path / "report.pdf")


def test_methods_tell_of_a_lifted_blind_a_direction_and_a_redrawn_region(start, simulated, write_up,
                                                                         tmp_path):
    boldloop("allocate", "--participants", "a,b", "--arms", "real,control", "-o", tmp_path / "seal")
    box, other = (write_box(tmp_path / f"{k}.nii", simulated.bold[0], BOXES[k]) for k in (0, 1))
    lab = Lab(start, tmp_path, session_participant="a", trial_allocation="seal",
              session_events=simulated.events[4], feedback_kind="region", feedback_regions=box,
              trial_control_regions=other, session_folder="day1").serve()
    lab.play(simulated.bold[4])
    arm = lab.ctl("unblind")["arm"]
    lab.play(simulated.bold[4])
    lab.stop()
    write_box(box, simulated.bold[0], np.s_[20:26, 10:15, 9:13])
    lab.configure(session_folder="day2", session_previous="day1", feedback_range=[0, -1])
    lab.heard.clear()
    lab.serve().play(simulated.bold[4])
    lab.ctl("unblind")
    assert "the blind had been lifted" in write_up(tmp_path / "day2")[0]["methods"]
    text = write_up(tmp_path / "day1", tmp_path / "day2")[1].innerText("main")
    for words in ("In run 1 of day 1, the arm came from a sealed allocation, and was hidden",
                  "In run 2 of day 1 and run 1 of day 2, the arm came from a sealed",
                  "On day 2, the target was 0.nii (120 voxels), version 2.", "to be lowered"):
        assert words in text
    boldloop("export", tmp_path / "day1", "-o", tmp_path / "bids")
    assert read_tsv(next(tmp_path.rglob("*_scans.tsv")).read_text())[0]["arm"] == arm


def test_a_report_replaces_an_older_ones_tables(scan_day, write_up, start, model, tmp_path):
    write_up(scan_day([4], session_model=model)[0])
    own = tmp_path / "report_tables" / "my-analysis.tsv"
    own.write_text("mine")
    assert tables(tmp_path, "learning")
    lab = Lab(start, tmp_path / "empty", session_model=model).serve()
    lab.stop()
    report, page = write_up(lab.folder)
    assert list(own.parent.iterdir()) == [own]
    assert report["methods"] == "" and "feedback" not in page.innerText("main > p")
    assert page.evaluate("document.querySelectorAll('h2').length") == 0


def test_excluded_runs_are_grey_and_volumes_have_the_logs_numbers(start, simulated, model, write_up,
                                                                  tmp_path):
    lab = Lab(start, tmp_path, session_model=model, session_events=simulated.events[4],
              run_discard_volumes=3).serve()
    runs = [lab.play(simulated.bold[4]) for _ in range(2)]
    lab.ctl("exclude", 1)
    page = write_up(lab.folder)[1]
    assert [(int(row["run"]), int(row["volume"]), pytest.approx(float(row["displacement_mm"])))
            for row in tables(tmp_path, "motion")] == [
        (each["run"], each["volume"], each["framewise_displacement_mm"])
        for run in runs for each in run if each["motion"]]
    for chart in page.evaluate(CHARTS)[1:5]:
        *others, excluded = chart["series"]
        assert excluded["label"] == "excluded"
        assert others and excluded["colour"] not in [each["colour"] for each in others]
    assert "excluded" in page.innerText("tr.muted")


def test_eight_long_classes_without_motion_correction(eight, start, write_up, data, tmp_path):
    runs = eight[0]
    lab = Lab(start, tmp_path, session_participant="a-participant-with-a-long-code-01",
              session_runs=planned(runs, "ttff"), session_mask=data / "haxby2001" / "mask.nii.gz",
              labels_lag_s=0, preprocess_motion=False, feedback_accept_unfit=True).serve()
    for bold in runs.bold:
        lab.play(bold)
    lab.stop()
    report, page = write_up(lab.folder)
    assert "displacement_mm" not in json.dumps(report) and "displacement" not in report["methods"]
    assert "It was not measured" in page.innerText("main")
    assert "displacement" not in page.innerText("main")
    blocks = next(chart for chart in page.evaluate(CHARTS) if len(chart["series"]) > 2)
    assert len({each["colour"] for each in blocks["series"]}) == 8
    check_report(page, tmp_path / "session.pdf")
    boldloop("export", lab.folder, "-o", tmp_path / "bids")
    motion = read_tsv(next((tmp_path / "bids").rglob("*run-3_desc-motion*")).read_text())
    assert {row["trans_x"] for row in motion} == {"n/a"} and float(motion[-1]["dvars"]) > 0
    check_report(write_up(next((tmp_path / "bids").rglob("*model-2.model")))[1],
                 tmp_path / "model.pdf")


def test_the_permutation_page_says_what_was_tested(eight, browser, tmp_path):
    runs, options = eight
    boldloop("permute", *runs.inputs(slice(None)), *options, "--count", 20, "-o",
             tmp_path / "null.html")
    page = browser.open((tmp_path / "null.html").as_uri())
    for words in runs.bold[3].name, "shoe" + LONG, "530 voxels of mask.nii.gz", "labels.lag_s = 0":
        assert words in page.innerText("main")
    check_report(page, tmp_path / "null.pdf")


def test_the_benchmarks_page_says_what_was_timed_and_where(browser, tmp_path):
    boldloop("bench", "--size", "32x32x20", "--interval-ms", 2, "-o", tmp_path / "bench.html")
    page = browser.open((tmp_path / "bench.html").as_uri())
    assert re.search(r"thread.*Linux[\s\S]*UTC[\s\S]*Simulated[\s\S]*linear kernel, 4 classes",
                     page.innerText("main"))
    check_report(page, tmp_path / "bench.pdf")


def orange_voxels(figure, voxels_across):
    """By their area, on square slices."""
    image = np.asarray(Image.open(io.BytesIO(base64.b64decode(figure["png"]))), int)
    in_row = next(count for count in range(6, 20)
                  if image.shape[1] % count == 0 and image.shape[0] % (1152 // count) == 0)
    return (image[..., 0] - image[..., 2] > 100).sum() / (1152 // in_row / voxels_across) ** 2


def test_a_comparison_shows_what_it_recommends(simulated, write_up, tmp_path):
    counts = ",".join(map(str, [*range(2, 16), 100]))
    boldloop("compare", *simulated.inputs(slice(2)), "--sweep", f"select.count={counts}", "--sweep",
             "preprocess.fwhm_mm=30,0", *settings("offline.whole_run=true", "svm.c=1"), "-o",
             tmp_path / "study")
    result, page = write_up(tmp_path / "study")
    candidates, best = result["sweeps"][0]["candidates"], result["recommendation"]["name"]
    assert best == "select.count = 100, preprocess.fwhm_mm = 0" == candidates[29]["name"]
    live, offline = page.evaluate(CHARTS)[:2]
    assert (live["y"], offline["y"]) == ("Live accuracy", "Offline accuracy")
    assert live["series"][1]["values"] == [each["live_accuracy"] for each in candidates[1::2]]
    assert [series["stars"].count("recommended") for series in live["series"]] == [0, 1]
    assert live["series"][1]["stars"][-1]
    assert page.innerText("tr.marked").split()[:2] == ["100", "0"]
    assert page.inputValue("select") == f"{best} (recommended)"

    picture = page.evaluate("page.figures.find(each => each.pictures.length).pictures[0]")
    assert picture["caption"] == f"{best} (recommended): 100 voxels"
    assert orange_voxels(picture, 48) == pytest.approx(100, abs=5)
    boldloop("compare", *simulated.inputs(slice(2)), "--sweep", "select.count=100",
             *settings("offline.whole_run=true", "svm.c=1", "preprocess.fwhm_mm=0"), "-o",
             tmp_path / "alone")
    alone = json.loads((tmp_path / "alone" / "study.json").read_text())
    assert picture["png"] == alone["participants"][0]["selections"][0]["png"]
    check_report(page, tmp_path / "study.pdf")
