"""Run the code of the README and the guide, with less data and shorter fits."""

import copy
import re
import textwrap
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest

import sksupclust
from sksupclust import ADCCClusterer, AutoClusterer, _base, datasets, preprocessing
from sksupclust import active as labeler
from sksupclust.datasets import make_page_sets
from tests.helpers import LOCAL_ONLY, letters_as_meaning, tiny

ROOT = Path(__file__).parents[1]
TRIMMING = "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_"

# So few labels give warnings, which other tests check.
pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::ResourceWarning"
)


def read_blocks(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    if page.endswith(".md"):
        return re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    blocks = re.findall(r"code-block:: python\n((?:\n|   .*\n)+)", text)
    return list(map(textwrap.dedent, blocks))


def run(page, names):
    for number, block in enumerate(read_blocks(page), start=1):
        exec(compile(block, f"{page}, block {number}", "exec"), names)
    return names


def at_most(count, make):
    return lambda n, **options: make(min(n, count), **options)


def shorten_fits(patch):
    fit, sample_sets = _base.fit_estimator, preprocessing.sample_sets

    def one_epoch(est, *args, **kwargs):
        if hasattr(est, "max_epochs"):
            est.max_epochs = 1
        if isinstance(est, AutoClusterer):
            est.max_time, est.cv, est.n_jobs = 2, 2, None
        return fit(est, *args, **kwargs)

    for module in (_base, labeler):
        patch.setattr(module, "fit_estimator", one_epoch)
    patch.setattr(sksupclust, "ADCCClusterer", partial(tiny, ADCCClusterer))
    patch.setattr(
        preprocessing,
        "sample_sets",
        lambda X, y, n_sets, **sizes: sample_sets(X, y, 10, **sizes),
    )


@pytest.fixture(scope="module")
def quick_start():
    with pytest.MonkeyPatch.context() as patch:
        shorten_fits(patch)
        patch.setattr(datasets, "make_people", at_most(40, datasets.make_people))
        patch.setattr(datasets, "make_page_sets", at_most(24, make_page_sets))
        yield run("docs/start.rst", {})


@pytest.fixture(autouse=True)
def _no_download():
    with letters_as_meaning():
        yield


@pytest.fixture
def names(quick_start, tmp_path, monkeypatch):
    """What the quick start defines, and what the pages ask the reader to bring."""
    monkeypatch.chdir(tmp_path)
    keys = chain("nynnynnnnyn", repeat("f"))
    monkeypatch.setattr("builtins.input", lambda question: next(keys))
    records, persons = quick_start["records"], quick_start["persons"]
    left, right = np.triu_indices(20, 1)
    texts = records.fillna("").agg(" ".join, axis=1).tolist()
    return {
        **quick_start,
        **{name: copy.deepcopy(quick_start[name]) for name in ("est", "linker")},
        "texts": texts,
        "new_texts": texts[:9],
        "topics": persons.tolist(),
        "judged": pd.DataFrame(
            {
                "left": records.index[left],
                "right": records.index[right],
                "same": persons[left] == persons[right],
            }
        ),
    }


PAGES = [
    page
    for page in sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.rst"))
    if read_blocks(page) and Path(page).stem not in ("start", "answers", "scale")
]


def test_the_quick_start_finds_new_people(quick_start):
    new = quick_start["new_records"], quick_start["new_persons"]
    assert quick_start["linker"].score(*new) > 0.8


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs_and_leaves_the_readers_data_alone(page, names):
    data = {name: names[name] for name in ("records", "new_records", "judged")}
    before = copy.deepcopy(data)
    run(page, names)
    assert [name for name in data if not data[name].equals(before[name])] == []
    if page == "docs/register.rst":
        assert names["stranger"].empty


def test_the_page_on_answers_keeps_and_honours_them(names):
    labeler = run("docs/answers.rst", names)["labeler"]
    left, right, same = np.asarray(labeler.judgements_, dtype=int).T
    person = labeler.predict()
    assert (person[left] == person[right]).tolist() == (same == 1).tolist()
    assert len(pd.read_csv("answers.csv")) == 11 + 3


def test_the_readme_runs_by_itself(names, capsys, monkeypatch):
    monkeypatch.setattr(datasets, "make_page_sets", at_most(60, make_page_sets))
    found = run("README.md", {})
    assert "person" in capsys.readouterr().out
    assert np.isfinite(found["search"].cv_results_["mean_test_score"]).all()


def test_the_page_on_dask_runs(names, monkeypatch):
    in_threads = {"processes": False, "protocol": "tcp://"}
    cluster = partial(distributed.LocalCluster, **in_threads, **LOCAL_ONLY)
    monkeypatch.setattr(distributed, "LocalCluster", cluster)
    names["GraphClusterer"] = partial(tiny, sksupclust.GraphClusterer)
    exec(read_blocks("docs/sets.rst")[0], names)
    boxes = names["boxes"].reset_index(drop=True)
    dd.from_pandas(boxes, npartitions=2).to_parquet("archive")
    dd.from_pandas(names["records"], npartitions=1).to_parquet("people")
    with dask.config.set({TRIMMING: dask.config.get(TRIMMING)}):  # to restore it
        run("docs/scale.rst", names)
    assert sorted(pd.read_parquet("clustered").index) == sorted(boxes.index)
    assert 1 < pd.read_parquet("linked").person.nunique() < len(names["records"])
