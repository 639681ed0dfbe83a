import re
from pathlib import Path

import pytest

import sksupclust

MAY_IMPORT = {
    "_nn": {"_nn"},
    "assign": {"assign", "_input", "_params"},
    "metrics.py": {"_input"},
    "datasets": {"datasets", "_params"},
    "preprocessing": {"preprocessing", "datasets", "_input"},
    "plot": {"plot", "assign", "_input"},
    "_graph": {"_graph", "assign", "_input"},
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
    assert {path.name for path in paths if imported("skorch", path)} == {"_training"}
