"""Real labelled tables, which are downloaded once and then read from disk."""

import os
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sklearn.utils import Bunch


def load_receipts(*, data_home: str | os.PathLike[str] | None = None) -> Bunch:
    """Load the words of 999 receipts, grouped into fields.

    The first call downloads them from their makers. This needs pandas. The data is
    CORD as revised by Zhang et al., under CC BY 4.0.

    Parameters
    ----------
    data_home : path, default=None
        The folder that keeps ``receipts.csv.gz``. By default it is the one that the
        variable ``SKSUPCLUST_DATA`` names, or else ``~/sksupclust_data``.

    Returns
    -------
    Bunch
        ``frame`` has a row for each word, with its ``receipt``, its ``text``, and its
        ``split``: ``"train"``, ``"val"`` or ``"test"``. ``feature_names`` lists the
        input columns, and ``target_name`` is that of the labels. ``DESCR`` gives the
        columns, the source and the licence.

    See Also
    --------
    sksupclust.preprocessing.split_sets : Makes a set of each receipt.
    """
    frame = _read("receipts", data_home)
    return _describe("receipts", frame, "field", ["receipt", "text"])


def load_people(*, data_home: str | os.PathLike[str] | None = None) -> Bunch:
    """Load 4,778 records of 500 historical persons, with synthetic errors.

    The first call downloads them from their makers. This needs pandas and pyarrow. The
    data is from Splink's data sets, under the MIT licence.

    Parameters
    ----------
    data_home : path, default=None
        The folder that keeps ``people.csv.gz``, as for :func:`load_receipts`.

    Returns
    -------
    Bunch
        ``frame`` has a row for each record, with its ``split``: ``"train"`` or
        ``"test"``, which share no person. ``feature_names`` lists the input columns,
        and ``target_name`` is that of the labels. ``DESCR`` gives the columns, the
        source and the licence.

    See Also
    --------
    make_people : Generates such a table, with no download.
    """
    frame = _read("people", data_home).query("split != 'large'")
    return _describe("people", frame.reset_index(drop=True), "label", [])


def _read(name: str, data_home: str | os.PathLike[str] | None) -> Any:
    import pandas as pd

    from sksupclust.datasets._sources import DOWNLOADS

    folder = data_home or os.environ.get("SKSUPCLUST_DATA") or "~/sksupclust_data"
    path = Path(folder, f"{name}.csv.gz").expanduser()
    if not path.exists():
        try:
            table = DOWNLOADS[name].fetch()
        except OSError as error:
            raise OSError(
                f"{path} does not exist, and {DOWNLOADS[name].url} could not be "
                f"downloaded ({error}). Try again with a network, or give as data_home "
                f"a folder that holds {path.name}."
            ) from None
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as drafts:  # never half a file
            table.to_csv(draft := Path(drafts, path.name), index=False)
            draft.replace(path)
    # A word such as "NA" is no gap.
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def _describe(name: str, frame: Any, target: str, other_columns: list[str]) -> Bunch:
    description = files(__package__) / "descriptions" / f"{name}.rst"
    return Bunch(
        frame=frame,
        feature_names=frame.columns.drop(["split", target, *other_columns]).tolist(),
        target_name=target,
        DESCR=description.read_text(encoding="utf-8"),
    )
