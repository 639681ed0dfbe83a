"""Turn texts into vectors of their meaning, by a model of sentence-transformers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._progress import progress
from sksupclust._threads import cut

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_TEXTS_PER_STEP = 256
_MOST_KEPT = 100_000  # vectors from earlier calls; 150 MB with the default model
_DEVICE: ContextVar[Any] = ContextVar("device", default="auto")


@contextmanager
def encode_on(device: Any) -> Iterator[None]:
    """Set the device on which texts are encoded."""
    token = _DEVICE.set(device)
    try:
        yield
    finally:
        _DEVICE.reset(token)


def encode_texts(texts: Sequence[str], name: str) -> Floats:
    """Return a unit vector for each text. Those of recent calls are not made again."""
    kept = _recent_vectors(name)
    found = {text: kept.get(text) for text in texts}
    # By length, so that a batch needs little padding.
    new = sorted((t for t in found if found[t] is None), key=lambda t: (len(t), t))
    for some in progress(cut(len(new), _TEXTS_PER_STEP), "Encoding texts"):
        vectors = _load_model(name).encode(
            new[some],
            device=None if _DEVICE.get() == "auto" else str(_DEVICE.get()),
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        found.update(zip(new[some], vectors, strict=True))
    if len(kept) + len(new) > _MOST_KEPT:
        kept.clear()
    kept.update((text, found[text]) for text in list(found)[:_MOST_KEPT])
    return np.array([found[text] for text in texts], dtype=np.float32)


@lru_cache(maxsize=2)
def _recent_vectors(name: str) -> dict[str, Any]:
    """Outlive the estimator, since each fold of a search has a new one."""
    return {}


@lru_cache(maxsize=2)
def _load_model(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ImportError(
            'The type "meaning" needs sentence-transformers. Install it with: pip '
            "install 'sksupclust[text]'",
            name="sentence_transformers",
        ) from error
    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise OSError(
            f"The sentence model {name!r} cannot be loaded. Check its name and your "
            "connection, or download it and give its folder, as in 'meaning:./model'."
        ) from error
