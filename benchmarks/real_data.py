"""Read the real data sets, whose files and sources docs/benchmarks.rst describes."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import TEST_SEED, TRAIN_SEED, Data
from table_data import embed

from sksupclust.preprocessing import sample_sets, split_sets

BOX = ["x0", "y0", "x1", "y1"]


def read_table(folder: Path, name: str) -> pd.DataFrame:
    """Read one of the CSV files."""
    return pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False)


def _split(table: pd.DataFrame, **columns: str | list[str]) -> tuple[Data, Data]:
    train, test = (
        split_sets(table[table.split == part], **columns) for part in ("train", "test")
    )
    return train, test


def newspapers(folder: Path) -> tuple[Data, Data]:
    """Text boxes into articles."""
    table, features = read_table(folder, "newspapers"), [*BOX, "font_size", "n_chars"]
    return _split(table, by="page", features=features, label="article")


def receipts(folder: Path) -> tuple[Data, Data]:
    """Words into fields."""
    table = read_table(folder, "receipts")
    return _split(table, by="receipt", features=[*BOX, "n_chars"], label="field")


def intents(folder: Path) -> tuple[Data, Data]:
    """Short texts into intents, none of which occurs in both parts."""
    table = read_table(folder, "intents")
    vectors, unseen = embed(table.text, "intents"), (table.split == "test").to_numpy()
    train, test = (
        sample_sets(
            vectors[rows],
            table.intent[rows],
            n_sets,
            n_elements=60,
            n_clusters=(2, 10),
            random_state=seed,
        )
        for rows, n_sets, seed in (
            (~unseen, 2000, TRAIN_SEED),
            (unseen, 500, TEST_SEED),
        )
    )
    return train, test


def omniglot(folder: Path) -> tuple[Data, Data]:
    """Drawings into characters; a set is one whole alphabet."""
    arrays = dict(np.load(folder / "omniglot.npz"))
    images = (arrays["images"] / arrays["images"].max()).astype(np.float32)[:, None]

    def alphabets(part: np.ndarray) -> Data:
        masks = [
            arrays["alphabet"] == name for name in np.unique(arrays["alphabet"][part])
        ]
        return [images[m] for m in masks], [arrays["character"][m] for m in masks]

    return alphabets(~arrays["test"]), alphabets(arrays["test"])


def molecules(folder: Path, kind: str = "8") -> tuple[Data, Data]:
    """Points of simulated microscopy into clusters; half of them are background."""
    table = read_table(folder, "molecules").astype({"kind": str}).query("kind == @kind")
    table = table.assign(split=np.where(table.field < 35, "train", "test"))
    return _split(table, by="field", features=["x", "y"], label="label")


def hopkins(folder: Path) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    """Tracks into rigid motions, with a row for each; and the video of each clip."""
    arrays = np.load(folder / "hopkins.npz")
    n_points, n_frames = arrays["shape"].T
    clips = np.split(arrays["xy"].astype(float), (n_points * n_frames).cumsum()[:-1])
    sets = [clip.reshape(n, -1) for clip, n in zip(clips, n_points, strict=True)]
    return sets, np.split(arrays["label"], n_points.cumsum()[:-1]), arrays["video"]
