"""Download the real tables from their makers, and turn their files into ours."""

import json
from collections.abc import Callable, Iterator
from hashlib import sha256
from http.client import HTTPException
from io import BytesIO
from itertools import groupby
from statistics import mode
from typing import Any, NamedTuple
from urllib.request import urlopen
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

_TIMEOUT = 30  # seconds without a byte
_PERSONS_PER_SPLIT = 250


class Download(NamedTuple):
    """Some files of a public repository, at one commit."""

    url: str
    #: Of the files that are read. An archive's own bytes change with its compression.
    sha256: str
    unpack: Callable[[bytes], dict[str, bytes]]
    prepare: Callable[[dict[str, bytes]], pd.DataFrame]

    def fetch(self) -> pd.DataFrame:
        """Return the table; raise ``OSError`` if the right files cannot be had."""
        try:
            with urlopen(self.url, timeout=_TIMEOUT) as response:
                files = self.unpack(response.read())
        except (HTTPException, BadZipFile) as error:
            raise OSError(f"the download is damaged: {error}") from error
        digest = sha256(b"".join(files[name] for name in sorted(files))).hexdigest()
        if digest != self.sha256:
            raise OSError(f"its SHA-256 is {digest}, and should be {self.sha256}")
        return self.prepare(files)


def _prepare_people(files: dict[str, bytes]) -> pd.DataFrame:
    """Deal some persons to "train" and "test", and the others to "large"."""
    table = pd.read_parquet(BytesIO(files["people"]))
    table = table.drop(columns=["unique_id", "first_and_surname"])
    labels, persons = table.pop("cluster").factorize()
    count = 2 * _PERSONS_PER_SPLIT
    drawn = np.random.default_rng(0).choice(persons.argsort(), count, replace=False)
    splits = np.full(len(persons), "large")
    splits[np.random.default_rng(0).permutation(np.sort(drawn))] = np.repeat(
        ["train", "test"], _PERSONS_PER_SPLIT
    )
    table = table.replace("[\\s\\xa0]+", " ", regex=True).replace(
        "^ | $", "", regex=True
    )
    table.insert(0, "label", labels)
    table.insert(0, "split", splits[labels])
    rng = np.random.default_rng(0)
    rng.permutation(len(persons))  # the published order of the rows is the second draw
    return table.take(rng.permutation(len(table)))


def _unpack_receipts(archive: bytes) -> dict[str, bytes]:
    with ZipFile(BytesIO(archive)) as file:
        return {
            name.partition("/CORD-r/")[2]: file.read(name)
            for name in file.namelist()
            if "/CORD-r/" in name and name.endswith((".txt", ".json"))
        }


def _prepare_receipts(files: dict[str, bytes]) -> pd.DataFrame:
    """List the words that are in a field, with the official split."""
    rows = []
    for split in ("train", "val", "test"):
        for line in files[f"data.{split}.txt"].decode().splitlines():
            receipt = json.loads(files[line.split()[1]])
            rows += [(receipt["uid"], split, *word) for word in _list_words(receipt)]
    columns = ["receipt", "split", "field", "x0", "y0", "x1", "y1", "n_chars", "text"]
    return sort_from_top(pd.DataFrame(rows, columns=columns), "receipt", "field")


def _list_words(receipt: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """Join the source's characters into words."""
    size = np.tile([receipt["img"]["width"], receipt["img"]["height"]], 2)
    field_of = {
        character: number
        for number, field in enumerate(receipt["label_entities"])
        for character in field["word_idx"]
    }
    for segment in receipt["document"]:
        for is_word, run in groupby(segment["words"], lambda one: one["text"] != " "):
            characters = list(run)
            field = mode(field_of.get(one["id"]) for one in characters)
            if is_word and field is not None:
                boxes = np.array([one["box"] for one in characters]) / size
                text = "".join(one["text"] for one in characters)
                yield field, *boxes.min(0)[:2], *boxes.max(0)[2:], len(text), text


def sort_from_top(table: pd.DataFrame, key: str, label: str) -> pd.DataFrame:
    """Sort each set's boxes, since the source's order would give the labels away."""
    table = table.round(5).sort_values([key, "y0", "x0"], kind="stable")
    codes = table.groupby(key)[label].transform(lambda column: column.factorize()[0])
    return table.assign(**{label: codes})


DOWNLOADS = {
    "people": Download(
        "https://raw.githubusercontent.com/moj-analytical-services/splink_datasets/"
        "75876d806d9eff72072d21878150ee50a96d5f41/data/"
        "historical_figures_with_errors_50k.parquet",
        "b8b748402ff37b15c2d5e8a5b9374abe269b9d297aacb7f4c9498365b7cace43",
        lambda parquet: {"people": parquet},
        _prepare_people,
    ),
    "receipts": Download(
        "https://github.com/chongzhangFDU/Token-Path-Prediction-Datasets/archive/"
        "51a8b6b17bc55bbff1b06f06e868fea55232ea00.zip",
        "3bb7e564eea3ab7136c38093cf977be28f2a0180ccbac218b94498f68f9f0360",
        _unpack_receipts,
        _prepare_receipts,
    ),
}
