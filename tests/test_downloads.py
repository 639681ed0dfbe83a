"""The loaders of real tables, against small sources in the makers' formats."""

import json
from hashlib import sha256
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from sksupclust.datasets import load_people, load_receipts, make_people
from sksupclust.datasets._sources import DOWNLOADS


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SKSUPCLUST_DATA", str(tmp_path / "home"))
    return tmp_path / "home"


def serve(monkeypatch, name, path, content):
    digest = sha256(content).hexdigest()
    download = DOWNLOADS[name]._replace(url=path.as_uri(), sha256=digest)
    monkeypatch.setitem(DOWNLOADS, name, download)


@pytest.fixture
def people_source(tmp_path, monkeypatch):
    table, y = make_people(520, random_state=0)
    ids = {"unique_id": table.index, "cluster": [f"Q{label}" for label in y]}
    table = table.assign(**ids, first_and_surname="", occupation=" NA\xa0")
    table.to_parquet(path := tmp_path / "people.parquet")
    serve(monkeypatch, "people", path, path.read_bytes())
    return path


def test_people_are_downloaded_once_and_split_by_person(people_source, home):
    people, source = load_people(), pd.read_parquet(people_source)
    frame = people.frame
    assert frame.groupby("split").label.nunique().to_dict() == {
        "train": 250,
        "test": 250,
    }
    assert frame.label.nunique() == 500
    assert people.feature_names == list(make_people(1)[0])
    assert (frame.occupation == "NA").all()
    names = {
        tuple(sorted(own.str.split().str.join(" ")))
        for _, own in source.groupby("cluster").name
    }
    assert {tuple(sorted(own)) for _, own in frame.groupby("label").name} < names
    assert "MIT" in people.DESCR
    people_source.unlink()
    assert [path.name for path in home.iterdir()] == ["people.csv.gz"]
    pd.testing.assert_frame_equal(load_people().frame, frame)


def test_receipts_are_made_of_the_characters_in_a_field(tmp_path, monkeypatch, home):
    characters = [
        {"id": at, "text": text, "box": [10 * at, 50 - at, 10 * at + 10, 80]}
        for at, text in enumerate("TEA 12 x")
    ]
    fields = [{"word_idx": [0, 1, 2]}, {"word_idx": [4, 5]}]
    files = {}
    for split in ("test", "train", "val"):
        receipt = {"uid": split, "img": {"width": 100, "height": 200}}
        receipt |= {"document": [{"words": characters}], "label_entities": fields}
        files[f"data.{split}.txt"] = f"images/{split}.png\tjsons/{split}.json\n"
        files[f"jsons/{split}.json"] = json.dumps(receipt)
    with ZipFile(path := tmp_path / "archive.zip", "w") as archive:
        for name, text in {**files, "../README.md": "unread"}.items():
            archive.writestr(f"repository/CORD-r/{name}", text)
    content = "".join(files[name] for name in sorted(files)).encode()
    serve(monkeypatch, "receipts", path, content)

    receipts = load_receipts(data_home=tmp_path / "elsewhere")
    words = receipts.frame.query("split == 'val'")
    assert words[["text", "field"]].to_numpy().tolist() == [["12", 0], ["TEA", 1]]
    np.testing.assert_allclose(
        words[receipts.feature_names],
        [[0.4, 0.225, 0.6, 0.4, 2], [0, 0.24, 0.3, 0.4, 3]],
    )
    assert not home.exists()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b"other"), "SHA-256"),
        (lambda p: p.unlink(), "urlopen"),
    ],
)
def test_a_wrong_or_absent_source_gives_one_error(people_source, home, spoil, cause):
    spoil(people_source)
    with pytest.raises(
        OSError, match=rf"could not be downloaded .*{cause}.* data_home"
    ):
        load_people()
    assert not home.exists()
