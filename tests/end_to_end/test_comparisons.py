"""compare and permute, against scikit-learn and SciPy."""
import json
import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy import fft, stats
from sklearn.decomposition import PCA
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from harness import Session, boldloop, decode, read_tsv, refusal, rendered, settings
from peers import ROOT
from sessions import write_box

SONG, MISAKI = (["--config", ROOT / "configs" / f"{name}.toml"]
                for name in ("song-2011", "misaki-2013"))
UNTIMED = ["--set", "preprocess.slice_timing=false"]


def compare(*arguments):
    return json.loads(boldloop("compare", "--json", *arguments).stdout)


def accuracies(result, sweep=0):
    return [candidate["accuracy"] for candidate in result["sweeps"][sweep]["candidates"]]


def untimed(value):
    if isinstance(value, dict):
        return {key: untimed(each) for key, each in value.items()
                if key not in ("train_s", "test_s", "glm_s")}
    return [untimed(each) for each in value] if isinstance(value, list) else value


@pytest.fixture(scope="module")
def haxby(data):
    return [*Session(data / "haxby2001").inputs(slice(None)), "--mask",
            data / "haxby2001" / "mask.nii.gz", "--classes", "face,house,cat,chair",
            *settings("labels.lag_s=0", "glm.shift_s=-4", "preprocess.motion=false")]


def samples_of(tmp_path, *arguments):
    rows = read_tsv(boldloop("samples", *arguments, "-o", tmp_path / "samples.nii").stdout)
    voxels = nib.load(tmp_path / "samples.nii").get_fdata()
    return voxels, np.array([row["label"] for row in rows]), [row["run"] for row in rows]


def reference_accuracy(tmp_path, steps, *arguments):
    voxels, labels, runs = samples_of(tmp_path, *arguments)
    return np.mean(labels == cross_val_predict(make_pipeline(*steps), voxels[voxels.any(-1)].T,
                                               labels, groups=runs, cv=LeaveOneGroupOut()))


def test_songs_classifiers_are_scikit_learns(haxby, tmp_path):
    recipe = [*haxby, *settings("offline.whole_run=true", "features.whiten=false", "svm.c=2",
                                "features.scaling=range", "select.scheme=none", "svm.gamma=0.01")]
    result = compare(*recipe, "--sweep", "svm.kernel=linear,rbf", "--sweep",
                     "features.pca_variance=0,0.95")
    expected = [reference_accuracy(tmp_path, [StandardScaler(), *pca, MinMaxScaler((-1, 1)),
                                              SVC(kernel=kernel, C=2, gamma=0.01)], *recipe[:-2])
                for kernel in ("linear", "rbf") for pca in ([], [PCA(0.95)])]
    assert accuracies(result) == pytest.approx(expected, abs=0.01)  # Tied votes may differ.


def test_misakis_accuracy_is_scikit_learns_and_far_from_chance(haxby, tmp_path):
    recipe = [*haxby, *MISAKI, *UNTIMED]
    test = json.loads(boldloop("permute", *recipe, "--count", 300, "--json", "-o",
                               tmp_path / "null.html").stdout)
    expected = reference_accuracy(tmp_path, [SVC(kernel="linear", C=1)], *recipe)
    assert test["accuracy"] == pytest.approx(expected, abs=0.021)
    assert (test["p_value"], test["units"]) == (pytest.approx(1 / 301), 48)
    assert test["null_mean"] == pytest.approx(0.25, abs=0.02)
    assert test == json.loads(boldloop("permute", *recipe, "--count", 300, "--json", "--threads",
                                       1).stdout)
    assert rendered(tmp_path / "null.html").count("<canvas") == 1


def test_stimuli_listed_one_by_one_are_permuted_as_blocks(simulated, tmp_path):
    for k in 0, 1:
        (tmp_path / f"{k}.tsv").write_text("onset\tduration\ttrial_type\n" + "".join(
            f"{float(row['onset']) + offset}\t2\t{row['trial_type']}\n"
            for row in read_tsv(simulated.events[k].read_text()) for offset in range(0, 24, 2)))
    test = json.loads(boldloop("permute", "--bold", *simulated.bold[:2], "--events",
                               tmp_path / "0.tsv", tmp_path / "1.tsv", "--count", 2,
                               "--json").stdout)
    assert (test["unit"], test["units"]) == ("blocks", 8)


def test_the_spatial_controls_are_scipys(simulated, tmp_path):
    whole = write_box(tmp_path / "all.nii", simulated.bold[0], np.s_[14:34, 8:30, 8:20])
    recipe = [*simulated.inputs(slice(1)), "--mask", whole,
              *settings("offline.whole_run=true", "preprocess.despike=false")]

    def changes(*keys):
        return samples_of(tmp_path, *recipe, *settings(*keys))[0][14:34, 8:30, 8:20]
    plain = changes("preprocess.fwhm_mm=0")
    assert abs(changes("preprocess.fwhm_mm=12", "offline.unsmooth=true") - plain).max() < 0.02
    lengths = np.linalg.norm(changes("offline.vector_length=100").reshape(-1, 48), axis=0)
    assert lengths == pytest.approx(100, rel=1e-4)
    spectrum = abs(fft.dctn(changes("preprocess.fwhm_mm=0", "offline.low_pass_per_mm=0.05"),
                            axes=[0])) ** 2
    cut = round(0.05 * 2 * 20 * 200 / 48)
    assert spectrum[cut + 2:].mean() < 0.02 * spectrum[:cut - 2].mean()


def test_the_sine_patterns_peak_at_4_mm_in_strong_noise():
    def sweep(noise):
        return accuracies(compare("--sine", "--noise", noise, "--repetitions", 15, *MISAKI,
                                  "--sweep", "preprocess.fwhm_mm=0,2,4,6,8,12"))
    # An independent replication's figures; three standard errors of 15 repetitions.
    assert sweep(12) == pytest.approx([0.81, 0.87, 0.90, 0.70, 0.53, 0.52], abs=0.08)
    assert sweep(5) == pytest.approx([1, 1, 1, 1, 0.84, 0.59], abs=0.08)


def test_songs_study_of_decnef_ends_in_a_config_that_train_takes(decnef, tmp_path):
    inputs = decnef.inputs(slice(None))
    result = compare(*inputs, *SONG, "--set", "run.discard_volumes=5", "-o", tmp_path / "study")
    assert len(accuracies(result)) == 24 and min(accuracies(result)) > 0.8
    page = rendered(tmp_path / "study" / "report.html")
    assert (page.count("<img"), page.count("<canvas")) == (6, 7) and "offline analyses" in page
    table = read_tsv((tmp_path / "study" / "report_tables" / "sweep-1.tsv").read_text())
    assert [float(row["accuracy"]) for row in table] == pytest.approx(accuracies(result))
    assert json.loads(boldloop("report", tmp_path / "study", "--json").stdout) == result

    model = tmp_path / "model"
    decnef.train(model, "--config", tmp_path / "study" / "recommended.toml")
    rows = [row for row in decode(model, decnef.bold[2], decnef.events[2]) if row["label"] != "n/a"]
    assert result["recommendation"]["best_accuracy"] == pytest.approx(balanced_accuracy_score(
        [row["label"] for row in rows], [row["predicted"] for row in rows]))
    assert "would overwrite" in refusal("compare", *inputs, "--sweep", "svm.c=1,2", "--config",
                                        tmp_path / "study" / "recommended.toml", "-o",
                                        tmp_path / "study")
    boldloop("report", model, "-o", tmp_path / "model.html")
    assert rendered(tmp_path / "model.html").count("<img") == 4
    assert "compare and permute alone" in refusal("train", *inputs, *SONG, "-o", model)
    assert "compare and permute alone" in refusal("serve", "--model", model, *SONG[:2], "--source",
                                                  "folder:.", "--sink", f"file:{tmp_path}/x")


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    """Eight participants whose brains do not respond, and what compare makes of them."""
    folder = tmp_path_factory.mktemp("group")
    boldloop("simulate", "-o", folder / "data", "--participants", 8, "--runs", 4, "--size",
             "20x20x14", "--signal", 0)
    recipe = ["--sweep", "select.count=5,10,20,40,80,160", "--sweep", "features.whiten=true,false",
              "--set", "compare.permutations=9"]
    boldloop("compare", folder / "data", folder / "out", "participant", *recipe)
    return folder, recipe, compare(folder / "data", folder / "out", "group")


def test_the_groups_statistics_are_scipys(group):
    sweep = group[2]["sweeps"][0]
    scores = np.array([each["accuracies"] for each in sweep["candidates"]]).reshape(6, 2, 8)
    tests = [test for test in sweep["tests"] if not test["participant"]]
    for test, levels in zip(tests, [*scores.swapaxes(0, 1), *scores], strict=True):
        pairs = [(a, b) for a in range(len(levels)) for b in range(a + 1, len(levels))]
        tied = levels.round(9)  # SciPy would rank equal shares by their last bits.
        ranks = stats.rankdata(tied, axis=0).mean(1)
        if len(levels) > 2:
            assert (test["friedman_chi2"], test["friedman_p"]) == pytest.approx(
                tuple(stats.friedmanchisquare(*tied)))
            assert [pair["nemenyi_p"] for pair in test["pairs"]] == pytest.approx([
                stats.studentized_range.sf(abs(ranks[a] - ranks[b]) / np.sqrt(6 * 7 / 12 / 8), 6,
                                           np.inf) for a, b in pairs], abs=1e-6)
        for pair, (a, b) in zip(test["pairs"], pairs, strict=True):
            differences = (levels[a] - levels[b]).round(9)
            differences = differences[differences != 0]
            signed = np.sign(differences) * stats.rankdata(abs(differences))
            exact = stats.permutation_test([signed], np.sum, permutation_type="samples")
            assert pair["wilcoxon_p"] == pytest.approx(exact.pvalue)
            assert 2 * stats.norm.sf(abs(pair["wilcoxon_z"])) == pytest.approx(
                stats.wilcoxon(differences, method="approx").pvalue)
    for k, candidate in enumerate(sweep["candidates"]):
        assert candidate["standard_error"] == pytest.approx(stats.sem(candidate["accuracies"]))
        assert candidate["corrected_p_values"] == [
            min(1, 12 * each["outcomes"][k]["permutation"]["p_value"])
            for each in group[2]["participants"]]


def test_choosing_inflates_the_winner_but_not_the_expected_accuracy(group):
    advice = [json.loads(path.read_text())["recommendation"]
              for path in (group[0] / "out").glob("sub-*/study.json")]
    expected, best = (np.mean([each[key] for each in advice])
                      for key in ("accuracy", "best_accuracy"))
    assert abs(expected - 0.25) < 0.05 and best > max(expected, 0.25) + 0.02


def test_results_are_kept_and_do_not_depend_on_the_split(group, tmp_path):
    folder, recipe, result = group
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    app = ["compare", tmp_path / "data", tmp_path / "out"]
    shutil.rmtree(tmp_path / "out" / "sub-03")
    assert "no result for 03" in refusal(*app, "group")
    log = boldloop(*app, "participant", *recipe, "--n_cpus", 1).stderr
    assert log.count("finished already") == 7
    assert untimed(compare(*app[1:], "group")) == untimed(result)
    assert rendered(tmp_path / "out" / "group" / "report.html").count("Friedman") >= 3

    events = next((tmp_path / "data" / "sub-02").rglob("*run-1_events.tsv"))
    events.write_text("onset\tduration\n")
    log = boldloop(*app, "participant", *recipe, status=2).stderr
    assert events.name in log and log.count("finished already") == 7
    assert "no result for 02" in refusal(*app, "group")
    boldloop(*app, "participant", *recipe[:2], "--participant_label", "sub-04")
    assert "other settings" in refusal(*app, "group", "--participant_label", "01", "04")
    assert "those given" in refusal(*app, "group", "--participant_label", "01", *recipe[:2])


def test_a_key_that_changes_nothing_is_named(simulated):
    result = compare(*simulated.inputs(slice(2)), "--sweep", "feedback.threshold=[0.2, 0.8]",
                     "--sweep", "select.count=20,200")
    assert [warning.split()[0] for warning in result["warnings"]] == ["feedback.threshold"]


@pytest.mark.parametrize("options, words", [
    ([], "nothing to compare"),
    (["--sweep", "svm.kernel=linear,cubic"], "Give one of linear, rbf, auto"),
    (["--sweep", "fwhm_mm=0,4"], "preprocess.fwhm_mm"),
    (["--sweep", "svm.c=1,1.0"], "twice"),
    (["--sweep", "select.scheme=top,rf"], "--roi"),
    (["--sweep", "svm.c=" + ",".join(map(str, range(1, 31))),
      "--sweep", "select.count=" + ",".join(map(str, range(1, 31)))], "more than 512")])
def test_a_bad_sweep_is_refused(simulated, options, words):
    assert words in refusal("compare", *simulated.inputs(slice(2)), *options)
