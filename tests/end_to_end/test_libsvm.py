"""The folded, precomputed-kernel classifier against LIBSVM's own tools and scikit-learn's PCA."""
import itertools
import subprocess

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import pairwise_kernels

from harness import decode, settings


def features_of(model, session, run, folder):
    rows = decode(model, session.bold[run], session.events[run], "--decisions",
                  "--features", folder / "features")
    features, labels = load_svmlight_file(str(folder / "features"))
    return features.toarray(), labels.astype(int), [row for row in rows if row["status"] == "ok"]


def residuals(runs):
    """From each run's first labelled volume on, each volume less its class's mean, or rest's."""
    features, labels = (np.concatenate([run[i][np.argmax(run[1] >= 0):] for run in runs])
                        for i in (0, 1))
    return np.vstack([features[labels == c] - features[labels == c].mean(0) for c in set(labels)])


def decision_values(model_file, features):
    """For each ordered pair of classes, from a model as svm-train writes it."""
    header, vectors = model_file.read_text().split("\nSV\n")
    fields = {line.split()[0]: line.split()[1:] for line in header.splitlines()}
    labels = list(map(int, fields["label"]))
    owner = np.repeat(range(len(labels)), list(map(int, fields["nr_sv"])))
    table = np.array([[float(cell.split(":")[-1]) for cell in line.split()]
                      for line in vectors.splitlines()])
    coefficients, support = np.hsplit(table, [len(labels) - 1])
    options = {"gamma": float(fields["gamma"][0])} if "gamma" in fields else {}
    kernel = pairwise_kernels(features, support, fields["kernel_type"][0], **options)
    values = {}
    for (a, b), rho in zip(itertools.combinations(range(len(labels)), 2), fields["rho"]):
        weights = (owner == a) * coefficients[:, b - 1] + (owner == b) * coefficients[:, a]
        values[labels[a], labels[b]] = kernel @ weights - float(rho)
        values[labels[b], labels[a]] = -values[labels[a], labels[b]]
    return values


@pytest.mark.parametrize("variance", [0, 0.9])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("source, discard, whiten", [
    ("simulated", 0, False), ("decnef", 5, False), ("decnef", 5, True)])
def test_decisions_and_votes_match(request, tmp_path, source, discard, whiten, kernel, variance):
    session, model = request.getfixturevalue(source), tmp_path / "model"
    report = session.train(model, runs=slice(2), *settings(
        f"svm.kernel={kernel}", f"run.discard_volumes={discard}",
        f"features.pca_variance={variance}", f"features.whiten={whiten}"))
    classes, chosen = report["classes"], report["decoders"][0]
    runs = [features_of(model, session, run, tmp_path) for run in range(3)]
    train = np.vstack([x[y >= 0] for x, y, _ in runs[:2]])
    labels = np.concatenate([y[y >= 0] for _, y, _ in runs[:2]])
    test, test_labels, rows = runs[2]
    # This also shows that decode computes the very features that training did.
    assert np.allclose(train.mean(0), 0, atol=1e-3)
    assert whiten or np.allclose(train.std(0), 1, atol=1e-3)
    noise = residuals(runs[:2])
    noise /= np.sqrt(np.mean(noise ** 2))
    if variance:
        pca = PCA(variance, svd_solver="full").fit(train)
        assert pca.n_components_ == chosen["components"]
        train, test, noise = (x @ pca.components_.T for x in (train, test, noise))
    if whiten:
        root = np.linalg.cholesky(np.eye(train.shape[1]) + 3 * noise.T @ noise / len(noise))
        train, test = (np.linalg.solve(root, x.T).T for x in (train, test))

    dump_svmlight_file(train, labels, str(tmp_path / "train"), zero_based=False)
    dump_svmlight_file(test, test_labels, str(tmp_path / "test"), zero_based=False)
    options = ["-t", 2, "-g", chosen["gamma"]] if kernel == "rbf" else ["-t", 0]
    for label, size in enumerate(np.bincount(labels)):
        options += [f"-w{label}", len(labels) / len(classes) / size]
    for command in (["svm-train", "-c", chosen["c"], *options, "train", "reference"],
                    ["svm-predict", "test", "reference", "votes"]):
        subprocess.run(list(map(str, command)), cwd=tmp_path, check=True, capture_output=True)

    expected = decision_values(tmp_path / "reference", test)
    is_clear = np.ones(len(rows), bool)
    for a, b in itertools.combinations(range(len(classes)), 2):
        ours = np.array([float(row[f"d_{classes[a]}_{classes[b]}"]) for row in rows])
        assert abs(ours - expected[a, b]).max() < 5e-3  # Each solver stops within 1e-3.
        is_clear &= ours * expected[a, b] > 0
    votes = np.array(classes)[np.loadtxt(tmp_path / "votes", dtype=int)]
    assert is_clear.mean() > 0.9
    assert list(votes[is_clear]) == [row["vote"] for row in itertools.compress(rows, is_clear)]
