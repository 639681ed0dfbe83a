"""Points of simulated microscopy, and points that are tracked through videos."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from preparation.sources import Repository

KINDS = {
    "8": "Ground Truth - Scenario 8",
    "8 blinking": "Multiple Blinking - Scenario 8",
    "2": "Ground Truth - Scenario 2",
}
MOST_MOTIONS = 3  # one clip has five, and is not one of the 155


def molecules(sources: Path) -> pd.DataFrame:
    """Fifty fields of each of three kinds."""
    source = Repository("DJ-Nieves/ARI-and-IoU-cluster-analysis-evaluation", sources)
    fields = []
    for kind, folder in KINDS.items():
        for field, path in enumerate(source.files(folder)):
            points = pd.read_csv(source.open(path))
            points = points.assign(kind=kind, field=field, label=points["index"] - 1)
            fields.append(points[["kind", "field", "x", "y", "label"]].round(1))
    return pd.concat(fields)


def hopkins(sources: Path) -> dict[str, np.ndarray]:
    """Each clip's tracks, one after the other."""
    source, clips = Repository("VictorSanh/Unsupervised_Learning_HMWK", sources), {}
    for path in source.files("HMWK2/data"):
        if path.endswith("_truth.mat"):
            arrays = loadmat(source.open(path))
            if arrays["s"].max() <= MOST_MOTIONS:
                tracks = arrays["x"][:2].transpose(1, 2, 0).astype(np.float32)
                clips[Path(path).parent.name] = tracks, arrays["s"].ravel()
    names = sorted(clips)
    tracks, labels = zip(*map(clips.get, names), strict=True)
    return {
        "xy": np.concatenate([clip.reshape(-1, 2) for clip in tracks]),
        "shape": np.array([clip.shape[:2] for clip in tracks]),
        "label": np.concatenate(labels).astype(np.int8),
        "name": np.array(names),
        "video": np.array([re.sub(r"(?<=^cars2).*|_g\d\d$", "", n) for n in names]),
    }
