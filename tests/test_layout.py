import re
import subprocess
import sys
import textwrap
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from packaging.version import Version

import sksupclust

PACKAGE = Path(sksupclust.__file__).parent
# Each part may import those on the lines above its own.
LAYERS = [
    "_arrays _batches _budget _params _progress _persist _subjects _terminal "
    "estimators",
    "_kernels _nearest _out_of_memory _threads datasets",
    "_columns _differences",
    "_input _files",
    "assign metrics preprocessing",
    "_scorer _shared_params plot",
    "_records",
    "_pairs",
    "_neural _answers",
    "_model",
    "_base _distributed",
    "_auto",
    "_estimators",
    "_linking",
    "_report",
    "inspection dask",
    "active",
    "register",
    "_commands",
    "cli",
]
LEVEL = {part: level for level, line in enumerate(LAYERS) for part in line.split()}
PARTS = [
    path
    for path in sorted([*PACKAGE.glob("*.py"), *PACKAGE.glob("*/")])
    if not path.stem.startswith("__")
    and (path.suffix == ".py" or any(path.glob("*.py")))
]


def imported(pattern, path):
    files = path.rglob("*.py") if path.is_dir() else [path]
    lines = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return set(re.findall(rf"^\s*(?:from|import) {pattern}", lines, flags=re.MULTILINE))


@pytest.mark.parametrize("path", PARTS, ids=lambda path: path.stem)
def test_imports_point_down(path):
    others = imported(r"sksupclust\.(\w+)", path) - {path.stem}
    assert {name for name in others if LEVEL[name] >= LEVEL[path.stem]} == set()


@pytest.mark.parametrize("road", ["register", "_distributed", "active.py"])
def test_each_road_leaves_scoring_to_the_table_model(road):
    finds_candidates = "candidates compare keys kernels number_views signatures part"
    links = "link_features link_model lookup"
    carries = (
        "adaptation context evidence gate networks"  # the types of what they pass on
    )
    allowed = (
        f"counts doubts model teaching scorer table_model {finds_candidates} {carries}"
    )
    assert imported(r"sksupclust\._records\.(\w+)", PACKAGE / road) <= {
        *allowed.split(),
        *links.split(),
    }
    steps = r"\b(?:Contexts|apply_gate|train_networks|\w+networks\.predict)\b"
    files = [*(PACKAGE / road).glob("*.py")] or [PACKAGE / road]
    assert [path.name for path in files if re.search(steps, path.read_text())] == []


def test_no_modules_import_each_other_in_a_circle():
    def name(path):
        return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)

    graph = {
        name(path): imported(r"sksupclust\.([\w.]+)", path)
        for path in PACKAGE.rglob("*.py")
    }
    assert len(list(TopologicalSorter(graph).static_order())) > 200


def test_only_training_knows_skorch():
    users = [path for path in PACKAGE.rglob("*.py") if imported("skorch", path)]
    assert {path.parent.name for path in users} == {"training"}


def test_every_import_is_declared_and_public():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    listed = [
        *project["dependencies"],
        *extras["plot"],
        *extras["dask"],
        *extras["register"],
        *extras["text"],
    ]
    declared = {re.match(r"[\w-]+", line)[0] for line in listed}
    names = imported(r"(\w+)(?:\.[\w.]+)?(?: import | as |$)", PACKAGE) - {"sksupclust"}
    names -= sys.stdlib_module_names
    names = {
        {"sklearn": "scikit-learn"}.get(name, name).replace("_", "-") for name in names
    }
    assert names == declared
    assert imported(r"(sklearn\S*(?:\._| import .*\b_)\w+)", PACKAGE) == set()


def test_torch_is_loaded_only_for_a_network():
    script = """
        import sys
        from sksupclust import PairClusterer, RecordClusterer
        from sksupclust import active, datasets, inspection
        sets, labels = datasets.make_mog_sets(20, n_elements=10, random_state=0)
        PairClusterer().fit(sets, labels).predict(sets)
        RecordClusterer().fit_predict(["ana berg", "anna berg", "tom okafor"])
        print("torch" in sys.modules)
        from sksupclust import GraphClusterer
        print("torch" in sys.modules)
    """
    printed = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)])
    assert printed.split() == [b"False", b"True"]


def test_the_oldest_constraints_are_the_declared_bounds():
    def versions(name, operator):
        text = (PACKAGE.parent / name).read_text()
        found = re.findall(rf"([\w-]+)(?:\[.*\])?{operator}([\d.]+)", text)
        return {name: Version(number) for name, number in found}

    oldest = versions("constraints-oldest.txt", "==")
    declared = versions("pyproject.toml", ">=")
    assert oldest == {
        n: v for n, v in declared.items() if n not in ("setuptools", "splink")
    }
