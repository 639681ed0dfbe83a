import re
from pathlib import Path

import pytest

import sksupclust

PACKAGE = Path(sksupclust.__file__).parent
# Each part may import those on the lines above its own.
LAYERS = [
    "_arrays _params _progress",
    "_columns _nn _training datasets",
    "_input",
    "_graph assign metrics preprocessing",
    "_scorers _rules _persist _lineage _shared_params plot",
    "_predict _adcc",
    "_selection estimators",
    "_base",
    "_auto",
    "_estimators",
    "_active inspection dask",
    "active",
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


def test_only_training_knows_skorch():
    assert {path.name for path in PARTS if imported("skorch", path)} == {"_training"}
