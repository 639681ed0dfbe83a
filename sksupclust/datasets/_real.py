"""Real labelled tables that ship with the package."""

from importlib.resources import files

from sklearn.utils import Bunch


def load_receipts() -> Bunch:
    """Load the words of 999 receipts, grouped into fields.

    This needs pandas. The data is CORD as revised by Zhang et al., under CC BY 4.0.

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

    Examples
    --------
    >>> from sksupclust.datasets import load_receipts
    >>> receipts = load_receipts()
    >>> receipts.feature_names, receipts.target_name
    (['x0', 'y0', 'x1', 'y1', 'n_chars'], 'field')
    """
    return _load("receipts", "field", ["receipt", "text"])


def load_people() -> Bunch:
    """Load 4,778 records of 500 historical persons, with synthetic errors.

    This needs pandas. The data is from Splink's data sets, under the MIT licence.

    Returns
    -------
    Bunch
        ``frame`` has a row for each record, with its ``split``: ``"train"`` or
        ``"test"``, which share no person. ``feature_names`` lists the input columns,
        and ``target_name`` is that of the labels. ``DESCR`` gives the columns, the
        source and the licence.

    Examples
    --------
    >>> from sksupclust.datasets import load_people
    >>> people = load_people()
    >>> people.frame.groupby("split")[people.target_name].nunique().to_dict()
    {'test': 250, 'train': 250}
    """
    return _load("people", "label", [])


def _load(name: str, target: str, other_columns: list[str]) -> Bunch:
    import pandas as pd

    folder = files(__package__) / "data"
    with (folder / f"{name}.csv.gz").open("rb") as file:
        # A word such as "NA" is no gap.
        frame = pd.read_csv(
            file, compression="gzip", keep_default_na=False, na_values=[""]
        )
    return Bunch(
        frame=frame,
        feature_names=frame.columns.drop(["split", target, *other_columns]).tolist(),
        target_name=target,
        DESCR=(folder / f"{name}.rst").read_text(encoding="utf-8"),
    )
