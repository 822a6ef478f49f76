"""For feedback.python: a scikit-learn model that is fitted anew after each training run."""
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

model = make_pipeline(SelectKBest(k=500), LogisticRegression(C=0.01))
runs = []


def end_run(run: Any) -> None:
    if run.type == "training":
        is_task = ~np.isin(run.events, ["rest", ""])
        runs.append((run.voxels[is_task], run.events[is_task]))
        model.fit(*map(np.concatenate, zip(*runs)))


def score(frame: Any) -> float | None:
    if frame.run.type == "training" or frame.event in ("rest", ""):
        return None
    return float(model.predict_proba([frame.voxels])[0, list(model.classes_).index(frame.event)])
