# %% [markdown]
# # boldloop from Python
# Jupyter, VS Code and Spyder run each `# %%` cell by itself. First make some runs with
# `boldloop simulate -o study`, or put the names of your own in the next cell.

# %%
import nibabel as nib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import boldloop

bold = [nib.load(f"study/run-{number}_bold.nii.gz") for number in range(1, 6)]
events = [pd.read_csv(f"study/run-{number}_events.tsv", sep="\t") for number in range(1, 6)]

# %% [markdown]
# ## Train on four runs, and decode the fifth

# %%
model = boldloop.train(bold=bold[:4], events=events[:4])
model.save("notebook.model")
table = model.decode(bold[4], events[4]).dropna(subset=["label"])
print(f"Cross-validated: {model.accuracy:.2f}")
print(f"On the fifth run: {(table.predicted == table.label).mean():.2f}")

# %% [markdown]
# ## The same, one volume at a time

# %%
run, volumes = model.start(events[4]), np.asarray(bold[4].dataobj)
for index in range(12):
    result = run.push(volumes[..., index])
    print(result.volume, result.status, result.predicted)

# %% [markdown]
# ## A model of your own
# `clean` gives the very voxels that a script in the loop will get. These are the ones that
# boldloop's own model chose on the training runs.

# %%
chosen = model.maps()["rest_selected"]
runs = [model.clean(*pair, regions=chosen) for pair in zip(bold, events)]
voxels = [each.voxels[np.isin(each.events, model.classes)] for each in runs]
labels = [each.events[np.isin(each.events, model.classes)] for each in runs]
own = LogisticRegression(max_iter=1000).fit(np.vstack(voxels[:4]), np.concatenate(labels[:4]))
print(f"Logistic regression on the fifth run: {own.score(voxels[4], labels[4]):.2f}")
