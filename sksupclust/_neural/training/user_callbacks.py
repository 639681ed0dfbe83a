"""Refuse, by name, those of skorch's callbacks that could not work here."""

from collections.abc import Sequence
from typing import Any

from skorch.callbacks import BatchScoring, EpochScoring, InputShapeSetter, LRScheduler


def unnamed(callbacks: Sequence[Any]) -> list[Any]:
    """Return the callbacks without the names that skorch lets a user give them."""
    return [one[1] if isinstance(one, tuple | list) else one for one in callbacks]


def check_callbacks(callbacks: Sequence[Any], *, validates: bool) -> None:
    """Raise a ``ValueError`` for a callback that would fail or be ignored."""
    for callback in unnamed(callbacks):
        if reason := _find_problem(callback, validates):
            raise ValueError(f"{type(callback).__name__} cannot be used: {reason}.")


def _find_problem(callback: Any, validates: bool) -> str | None:
    if isinstance(callback, LRScheduler):
        return "the rate follows the budget. Set learning_rate and max_epochs instead"
    if isinstance(callback, InputShapeSetter):
        return "fit already builds the network for the columns. Remove it"
    if isinstance(callback, EpochScoring | BatchScoring):
        predicts = not callable(callback.scoring) or hasattr(
            callback.scoring, "_score_func"
        )
        if predicts or (isinstance(callback, EpochScoring) and callback.use_caching):
            return (
                "net.predict cannot read sets. Use validation_score_, or pass "
                "use_caching=False and a function that does not predict"
            )
    monitor = getattr(callback, "monitor", None)
    if not validates and isinstance(monitor, str) and monitor.startswith("valid_"):
        return (
            f"it watches {monitor!r}, but no set is held out. Watch 'train_loss', or "
            "give fit more sets or a higher validation_fraction"
        )
    return None
