"""Support vector regression: against LIBSVM's tools, live, and in reports."""
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from harness import Session, boldloop, decode, read_tsv, refusal, rendered, settings, train
from peers import ROOT
from sessions import Lab, column, planned

DISCARD = "run.discard_volumes=5"


@pytest.fixture(scope="module")
def rated(decnef, tmp_path_factory):
    """decnef, with ratings from 1 to 7 that follow its classes."""
    folder, random = tmp_path_factory.mktemp("rated"), np.random.default_rng(1)
    for bold, events in zip(decnef.bold, decnef.events):
        (folder / bold.name).symlink_to(bold)
        table = pd.read_csv(events, sep="\t")
        table["rating"] = table.trial_type.map({"gaussian": 2, "non_living": 4, "living": 6}) \
            + random.integers(-1, 2, len(table))
        table.to_csv(folder / events.name, sep="\t", index=False)
    return Session(folder)


def numbers(rows, name):
    return np.array([row[name].replace("n/a", "nan") for row in rows], float)


def figures(estimates, truths):
    both = np.isfinite(estimates + truths)
    return (np.corrcoef(estimates[both], truths[both])[0, 1],
            np.sqrt(np.mean((estimates - truths)[both] ** 2)))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_estimates_are_svm_trains(rated, tmp_path, kernel):
    model = tmp_path / "model"
    chosen = rated.train(model, "--target", "rating", *settings(
        DISCARD, f"svm.kernel={kernel}", "features.whiten=false"))["decoders"][0]
    runs = []
    for bold, events in zip(rated.bold, rated.events):
        rows = decode(model, bold, events, "--features", tmp_path / "features")
        features, values = load_svmlight_file(str(tmp_path / "features"))
        runs.append((features.toarray(), values))
    features, values = (np.concatenate(each) for each in zip(*runs[:2]))
    has_value = np.isfinite(values)
    dump_svmlight_file(features[has_value], values[has_value], str(tmp_path / "train"),
                       zero_based=False)
    dump_svmlight_file(runs[2][0], np.zeros(len(runs[2][0])), str(tmp_path / "test"),
                       zero_based=False)
    options = ["-t", 2, "-g", chosen["gamma"]] if kernel == "rbf" else ["-t", 0]
    for command in (["svm-train", "-s", 3, "-c", chosen["c"], "-p", chosen["epsilon"], *options,
                     "train", "reference"], ["svm-predict", "test", "reference", "estimates"]):
        subprocess.run(list(map(str, command)), cwd=tmp_path, check=True, capture_output=True)
    ours = numbers([row for row in rows if row["status"] == "ok"], "value")
    assert abs(ours - np.loadtxt(tmp_path / "estimates")).max() < 0.01
    assert figures(numbers(rows, "value"), numbers(rows, "label"))[0] > 0.7


def test_the_figures_are_those_of_held_out_runs(rated, tmp_path):
    options = ["--target", "Rating", *settings(DISCARD, "svm.kernel=linear")]
    report = rated.train(tmp_path / "model", *options, runs=slice(3))
    rows = []
    for left in range(3):
        others = [k for k in range(3) if k != left]
        train("--bold", *(rated.bold[k] for k in others), "--events",
              *(rated.events[k] for k in others), "-o", tmp_path / "model", *options)
        rows += [row for row in decode(tmp_path / "model", rated.bold[left], rated.events[left])
                 if row["status"] == "ok"]
    assert (report["correlation"], report["error"]) == pytest.approx(
        figures(numbers(rows, "value"), numbers(rows, "label")), abs=0.03)
    assert "accuracy" not in report


def test_values_that_mean_nothing_are_warned_of(simulated, tmp_path):
    random = np.random.default_rng(1)
    for events in simulated.events:
        table = pd.read_csv(events, sep="\t")
        table.assign(noise=random.normal(size=len(table))).to_csv(tmp_path / events.name,
                                                                  index=False)
    result = boldloop("train", "--bold", *simulated.bold, "--events",
                      *sorted(tmp_path.glob("*.tsv")), "--target", "noise", "-o",
                      tmp_path / "model", "--json")
    assert json.loads(result.stdout)["correlation"] < 0.4 and "chance" in result.stderr


def test_values_that_the_head_follows_are_warned_of(tmp_path):
    boldloop("simulate", "-o", tmp_path, "--size", "32x32x20", "--signal", 0,
             "--task-motion-mm", 1.5)
    session = Session(tmp_path)
    for events in session.events:
        table = pd.read_csv(events, sep="\t")
        table.assign(rating=table.trial_type == "face").astype({"rating": int}).to_csv(events)
    report = session.train(tmp_path / "model", "--target", "rating")
    assert "head motion alone predicts" in " ".join(report["decoders"][0]["warnings"])


def test_a_released_regression_still_gives_its_results():
    folder = ROOT / "tests" / "released"
    rows = decode(folder / "format-5-ratings.model", folder / "bold.nii.gz", folder / "ratings.tsv")
    expected = read_tsv((folder / "format-5-ratings.tsv").read_text())
    for name in "value", "label":
        assert np.allclose(numbers(rows, name), numbers(expected, name), atol=0.005, equal_nan=True)


@pytest.mark.parametrize("change, words", [
    (lambda table: table.drop(columns="rating"), "rating"),
    (lambda table: table.assign(rating=3), "rating"),
    (lambda table: table.assign(rating="high"), "is not a number")])
def test_a_column_that_cannot_serve_is_refused(rated, tmp_path, change, words):
    change(pd.read_csv(rated.events[0], sep="\t")).to_csv(tmp_path / "events.csv", index=False)
    assert words in refusal("train", "--bold", rated.bold[0], "--events", tmp_path / "events.csv",
                            "--target", "rating", "-o", tmp_path / "model")


def test_a_session_trains_it_feeds_it_back_and_reports_it(start, rated, tmp_path):
    lab = Lab(start, tmp_path, labels_target="rating", run_discard_volumes=5,
              session_runs=planned(rated, "ttf")).serve()
    predictions = [lab.play(bold) for bold in rated.bold][2]
    lab.stop()
    report = rated.train(tmp_path / "model", "--target", "rating", "--set", DISCARD)
    assert lab.wait("model", target="rating")["correlation"] == report["correlation"]
    rows = decode(tmp_path / "model", rated.bold[2], rated.events[2])
    values, ok = numbers(rows, "value"), np.array([row["status"] == "ok" for row in rows])
    assert np.allclose(column(predictions, "value"), values, equal_nan=True)
    shown = np.isfinite(column(predictions, "feedback"))
    assert np.array_equal(shown, ok)
    assert np.allclose(column(predictions, "feedback")[ok], ((values[ok] - 1) / 6).clip(0, 1))
    summary = lab.wait("summary", run=3)
    assert (summary["correlation"], summary["error"]) == pytest.approx(
        figures(values[ok], numbers(rows, "label")[ok]))
    assert "All 627 volumes" in boldloop("verify", lab.folder).stdout
    printed = boldloop("report", lab.folder, "-o", tmp_path / "session.html", "--json").stdout
    assert "estimated rating from volumes by regression" in json.loads(printed)["methods"]
    assert f"{summary['correlation']:.2f}" in rendered(tmp_path / "session.html")
    boldloop("report", tmp_path / "model", "-o", tmp_path / "model.html")
    assert f"{report['correlation']:.2f}" in rendered(tmp_path / "model.html")

    lab.configure(session_folder="other", feedback_kind="evidence")
    assert "needs classes" in lab.refusal()
