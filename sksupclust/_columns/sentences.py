"""Turn texts into vectors of their meaning, by a model of sentence-transformers."""

import hashlib
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._out_of_memory import with_cpu_fallback
from sksupclust._progress import progress
from sksupclust._threads import cut

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_TEXTS_PER_STEP = 256
_PINNED = re.compile(r"(.+)@([\da-f]{40})")
_MODEL_FILES = ".safetensors", ".bin", ".onnx", ".json"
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
        vectors = _encode(name, new[some])
        found.update(zip(new[some], vectors, strict=True))
    if len(kept) + len(new) > _MOST_KEPT:
        kept.clear()
    kept.update((text, found[text]) for text in list(found)[:_MOST_KEPT])
    return np.array([found[text] for text in texts], dtype=np.float32)


def pin_model(name: str) -> str:
    """Name a model such that the name means the same weights everywhere, or fails.

    That is a hub's name with its revision, or a full path with a digest of its files.
    """
    if _PINNED.fullmatch(name):
        return name
    if Path(name).is_dir():
        return f"{Path(name).resolve()}@{_digest(Path(name))}"
    card = getattr(_load_model(name), "model_card_data", None)
    return "@".join(filter(None, [name, getattr(card, "base_model_revision", None)]))


def _digest(folder: Path) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for path in sorted(p for p in folder.rglob("*") if p.suffix in _MODEL_FILES):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _encode(name: str, texts: list[str]) -> Any:
    def encode(device: Any) -> Any:
        if device == "auto":
            torch = sys.modules.get("torch")  # which the model has loaded
            device = "cuda" if torch and torch.cuda.is_available() else "cpu"
        return model.encode(
            texts,
            device=str(device),
            normalize_embeddings=True,
            show_progress_bar=False,
        )

    model = _load_model(name)
    return with_cpu_fallback(_DEVICE.get(), encode)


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
    name, revision = (
        pinned.groups() if (pinned := _PINNED.fullmatch(name)) else (name, None)
    )
    if revision and (folder := Path(name)).is_absolute():
        # A folder that has moved is sought in the working directory.
        folder = folder if folder.is_dir() else Path(folder.name).resolve()
        if not folder.is_dir() or _digest(folder) != revision:
            raise ValueError(
                f"The sentence model in {name!r} is gone, or is not that of training. "
                "Restore it, or refit."
            )
        name, revision = str(folder), None
    try:
        return SentenceTransformer(
            name, device="cpu", revision=revision, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise OSError(
            f"The sentence model {name!r} cannot be loaded. Check its name and your "
            "connection, or download it and give its folder, as in 'meaning:./model'."
        ) from error
