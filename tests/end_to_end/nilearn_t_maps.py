"""Run by nilearn's own Python: OUTPUT MASK NOISE_MODEL AGAINST RUN EVENTS [RUN EVENTS...]."""
import sys

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.glm.first_level import FirstLevelModel

output, mask, noise, against, *files = sys.argv[1:]
events = [pd.read_csv(path, sep="\t") for path in files[1::2]]
model = FirstLevelModel(t_r=2, hrf_model="spm", drift_model="cosine", high_pass=1 / 72,
                        noise_model=noise, mask_img=mask).fit(files[::2], events)
names = sorted(set(events[0].trial_type))
maps = []
for name in names:
    weights = pd.Series(0.0, model.design_matrices_[0].columns)
    weights[names] = -1 / (len(names) - 1) if against == "others" else 0
    weights[name] = 1
    maps.append(model.compute_contrast([weights.values] * len(events), output_type="stat"))
np.save(output, [nib.as_closest_canonical(each).get_fdata() for each in maps])
