import re
from pathlib import Path

import pytest

import sksupclust

SHARED = {"_frames", "_labels", "_params", "_sampling", "_targets", "_validation"}
MAY_IMPORT = {
    "nn": {"nn"},
    "assign": {"assign", "_labels", "_params"},
    "metrics.py": {"_labels"},
    "datasets": {"datasets", "_params"},
    "training": {"training"},
    "preprocessing": {"preprocessing", "datasets", *SHARED},
    "plot": {"plot", "assign", *SHARED},
    "relations": {"relations", "assign", *SHARED},
    "continuous": {"continuous", "relations", "assign", *SHARED},
}
PACKAGE = Path(sksupclust.__file__).parent


def imported(pattern, path):
    files = path.rglob("*.py") if path.is_dir() else [path]
    lines = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return set(re.findall(rf"^\s*(?:from|import) {pattern}", lines, flags=re.MULTILINE))


@pytest.mark.parametrize("room", MAY_IMPORT)
def test_imports_point_down(room):
    assert imported(r"sksupclust\.(\w+)", PACKAGE / room) <= MAY_IMPORT[room]


def test_only_training_knows_skorch():
    paths = [*PACKAGE.glob("*.py"), *PACKAGE.glob("*/")]
    assert {path.name for path in paths if imported("skorch", path)} == {"training"}
