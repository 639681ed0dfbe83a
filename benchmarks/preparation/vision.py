"""Pedestrians' boxes, and point matches between two images."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from preparation.sources import Repository

NOT_IN_ADELAIDE = {"mc1", "mc3", "raglan"}
FROM_MAGSAC = {"johnsona": "johnssona", "johnsonb": "johnssonb"}


def tracks(sources: Path) -> pd.DataFrame:
    """Every third frame of two MOT16 clips; the first 60% trains, in sets of 30."""
    source, clips = Repository("shenh10/mot_evaluation", sources), []
    columns = ["label", "frame", "x", "y", "w", "h"]
    for clip in ("MOT16-11", "MOT16-13"):
        boxes = pd.read_csv(
            source.open(f"data/{clip}/gt.txt"),
            names=["frame", "label", *columns[2:], "counts", "kind", "visible"],
        ).query("counts == 1 and kind == 1 and visible > 0.25 and frame % 3 == 0")
        boxes = boxes.assign(frame=boxes.frame // 3).sort_values(["frame", "x"])
        trains = boxes.frame <= 0.6 * boxes.frame.max()
        part = ((boxes.frame - 1) // 30).astype(str).where(trains, "test")
        split = np.where(trains, "train", "test")
        clips.append(boxes.assign(set_id=f"{clip}/" + part, split=split))
    return pd.concat(clips)[["set_id", "split", *columns]]


def adelaide(sources: Path) -> pd.DataFrame:
    """AdelaideRMF's scenes of moving objects (F) and of planes (H)."""
    source, scenes = Repository("trungtpham/RCMSA", sources), []
    for path in map(Path, source.files("data/AdelaideRMF")):
        if path.suffix != ".mat" or path.stem in NOT_IN_ADELAIDE:
            continue
        if path.stem in FROM_MAGSAC:
            name = f"data/fundamental_matrix/{FROM_MAGSAC[path.stem]}_pts.txt"
            rows = np.loadtxt(Repository("danini/magsac", sources).open(name))
        else:
            arrays = loadmat(source.open(path.as_posix()))
            rows = np.c_[arrays["data"].T, arrays["label"].ravel()]
        scene = pd.DataFrame(
            {
                "set_id": path.stem,
                "split": "test",
                "label": rows[:, 6].astype(int) - 1,
                "task": path.parent.name,
            }
        )
        scene[["x1", "y1", "x2", "y2"]] = rows[:, [0, 1, 3, 4]].round(3)
        scenes.append(scene.sample(frac=1, random_state=0))  # the source sorts by label
    return pd.concat(scenes).sort_values("set_id", kind="stable")
