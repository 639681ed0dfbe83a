"""Name a fit by what decides its result, so that only the same fit resumes it."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sksupclust._input.frames import spell_rows
from sksupclust._input.read_set import Example
from sksupclust._training.checkpoints import Checkpoint

_WITHOUT_EFFECT = {
    "assigner",
    "callbacks",
    "checkpoint_dir",
    "device",
    "max_set_size",
    "verbose",
}


def open_checkpoint(
    est: Any, part: int, examples: Sequence[Example], seed: int, start: float
) -> Checkpoint | None:
    """Return the checkpoint of one part of an estimator's training, if it keeps any."""
    if est.checkpoint_dir is None:
        return None
    name = _fingerprint(est.get_params(deep=False), examples)
    path = Path(est.checkpoint_dir, f"{type(est).__name__}-{name}-{part}.pt")
    return Checkpoint(path, seed=seed, start=start)


def _fingerprint(params: Mapping[str, Any], examples: Sequence[Example]) -> str:
    """Hash the parameters and the data, alike in every process."""
    settings = {k: v for k, v in params.items() if k not in _WITHOUT_EFFECT}
    digest = hashlib.sha256(re.sub(r" at 0x\w+", "", repr(settings)).encode())
    for (table, _, raw), target in examples:
        parts = (
            (table,)
            if isinstance(table, np.ndarray)
            else (table.data, table.indices, table.indptr)
        )
        for array in (*parts, target, np.array(table.shape)):
            digest.update(array.tobytes())
        if raw is not None:
            digest.update("".join(spell_rows(raw)).encode())
    return digest.hexdigest()[:16]
