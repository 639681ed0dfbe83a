"""The steps of a fit: read, split, fit the scorer, choose the assigner, and refit."""

from collections.abc import Sequence
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from sksupclust._budget import FitBudget, Interrupted, catch_interrupt
from sksupclust._columns import IGNORE, map_types
from sksupclust._columns.sentences import encode_on
from sksupclust._input.background import list_min_sizes
from sksupclust._input.examples import make_examples, warn_if_one_sided
from sksupclust._input.frames import column_names, count_rows
from sksupclust._input.groups import read_groups
from sksupclust._input.leaks import find_leaks
from sksupclust._input.nesting import check_lengths, check_sizes
from sksupclust._input.pair_lists import read_labelled_sets, read_unlabelled_sets
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.reader import ReaderSettings, SetReader
from sksupclust._input.split import LARGEST_LONE_SET, Sampling, Share, split_examples
from sksupclust._input.targets import Target
from sksupclust._model.model import Model, make_scorer, prediction_device
from sksupclust._model.rules import read_rules
from sksupclust._model.selection import choose_assigner
from sksupclust._out_of_memory import with_cpu_fallback, with_device
from sksupclust._params import draw_seed
from sksupclust._progress import show_progress
from sksupclust._threads import use_threads
from sksupclust.assign._choices import given_assigner

Reading = tuple[SetReader, list[ReadSet]]

_REFIT_COST = 1.5  # times that of the first fit, which had fewer sets


class _Fit(NamedTuple):
    model: Model
    read: list[ReadSet]
    score: float  # on the held-out sets
    budget: FitBudget
    interrupted: bool


def fit_estimator(
    est: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    one_epoch: bool = False,
    reading: Reading | None = None,
) -> list[ReadSet]:
    """Give an estimator a new model. If that fails, the estimator stays as it was.

    ``reading`` is what ``fit_reader`` gave for the same ``X``, if that is at hand.
    Return the sets as they were read.
    """
    start = monotonic()
    est._check_params()

    def fit_on(device: Any) -> _Fit:
        draft = with_device(est, device)
        return _fit_model(draft, X, y, groups, one_epoch, reading, start)

    model, read, score, budget, interrupted = with_cpu_fallback(
        getattr(est, "device", None), fit_on
    )
    model.install(est, score)
    if interrupted:
        raise KeyboardInterrupt
    if budget.checkpoint is not None:
        budget.checkpoint.discard()
    return read


def _fit_model(
    est: Any,
    X: Any,
    y: Any,
    groups: Any,
    one_epoch: bool,
    reading: Reading | None,
    start: float,
) -> _Fit:
    continues = one_epoch or getattr(est, "warm_start", False)
    earlier = est._model if continues and hasattr(est, "_model") else None
    with show_progress(est.verbose), use_threads(est._n_threads):
        model, read, examples, sampling = _read(
            est, X, y, groups, earlier, one_epoch, reading
        )
        budget = FitBudget(
            start,
            None if one_epoch else est.max_time,
            model.seed,
            verbose=bool(est.verbose),
            from_scratch=earlier is None,
            one_epoch=one_epoch,
        )
        if not examples:  # which only a pretrained scorer allows
            model.scorer.fit(
                list(map(Example.unlabelled, filter(len, read))), [], budget
            )
            return _Fit(model, read, np.nan, budget, False)
        is_pretrained, unfinished = model.scorer.needs.is_pretrained, None
        can_teach = one_epoch or not warn_if_one_sided(
            examples, is_pretrained=is_pretrained
        )
        if not one_epoch and getattr(est, "checkpoint_dir", None) is not None:
            from sksupclust._model.resume import resume  # which loads torch

            budget, unfinished = resume(est, model, budget, examples)
        split = partial(
            split_examples, examples, sampling, model.seed, model.lineage.seen
        )
        train, held_out, seen = split(
            Share(0 if one_epoch else est.validation_fraction)
        )
        budget = budget._replace(share_of_data=model.lineage.share_of(seen))

        score, began = np.nan, monotonic()
        with catch_interrupt(Interrupted) as interrupts:
            model.scorer.fit(train, held_out, budget)
        seconds, model.choice = monotonic() - began, model.auto_choice
        min_sizes = list_min_sizes(examples)
        if earlier is not None and (one_epoch or budget.adds_little):
            min_sizes = [earlier.min_size if earlier.min_size > 1 else min_sizes[0]]
        model.min_size = model.scorer.traits.min_size or min_sizes[0]
        if held_out and not interrupts:
            with catch_interrupt(KeyboardInterrupt) as interrupts:
                score = _validate(est, model, held_out, budget, min_sizes, can_teach)
                has_time = monotonic() + _REFIT_COST * seconds < budget.end
                if model.scorer.needs.refits and has_time:
                    model.scorer.fit(split(Share(0)).train, [], budget)
    model.lineage = model.lineage.after(seen, unfinished if interrupts else None)
    return _Fit(model, read, score, budget, bool(interrupts))


def fit_reader(
    est: Any, sets: Sequence[Any], seed: int, left_out: Sequence[Any] = ()
) -> Reading:
    """Fit a new reader for an estimator, which needs no labels."""
    types = map_types(est.column_types) | dict.fromkeys(left_out, IGNORE)
    needs = make_scorer(est).needs
    keeps_raw = needs.pair_features is not None or needs.candidates is not None
    reader = SetReader(type(est).__name__, keeps_raw, needs.any_shape)
    settings = ReaderSettings(
        _list_features(est),
        types,
        needs.pair_features is not None,
        needs.always_table,
        seed,
    )
    with encode_on(getattr(est, "device", "auto")):
        return reader, reader.read(sets, settings)


def _list_features(est: Any) -> Any:
    """Return ``features``, and with a list of names the stated sources too."""
    if est.features is None or hasattr(est.features, "fit"):
        return est.features
    names = list(est.features) if np.ndim(est.features) else [est.features]
    stated = map_types(est.column_types).items()
    return names + [
        name for name, kind in stated if kind == "source" and name not in names
    ]


def _read(
    est: Any,
    X: Any,
    y: Any,
    groups: Any,
    earlier: Model | None,
    one_epoch: bool,
    reading: Reading | None,
) -> tuple[Model, list[ReadSet], list[Example], Sampling]:
    """Return the model, all sets, the labelled ones, and how to cut large ones."""
    name, is_pretrained = type(est).__name__, make_scorer(est).needs.is_pretrained
    if y is None and is_pretrained:
        sets, targets, one_set = read_unlabelled_sets(X)
    else:
        sets, targets, one_set = read_labelled_sets(X, y, est.target, name)
    is_lone = one_set and not one_epoch and len(targets[0]) > LARGEST_LONE_SET
    may_sample = est.target == "pair_list" or (est.target == "labels" and is_lone)
    if is_pretrained or not may_sample:
        check_sizes(sets, est)
    if earlier is None:
        seed = draw_seed(est.random_state)
        leaks = _find_leaks(est, sets, y, targets, one_set=one_set)
        reader, read = reading or fit_reader(est, sets, seed, leaks)
        model = Model.unfitted(est, reader, seed)
    else:
        model = earlier.copy_to_continue(est)
        with encode_on(getattr(est, "device", "auto")):
            read = model.reader.read(sets, trains=True)
    check_lengths(sets, targets)
    codes, rules = read_groups(groups, len(sets)), read_rules(est, sets, read)
    for one, group, its_rules in zip(read, codes, rules, strict=True):
        if its_rules is not None and est.min_cluster_size == "auto":
            its_rules = its_rules._replace(min_size=1)  # and not an earlier fit's
        one.source = one.source._replace(rules=its_rules, group=group)
    examples = make_examples(read, targets, required=not is_pretrained)
    sampling = model.scorer.needs.sampling(max(read, key=len))
    return model, read, examples, sampling.limited(est.max_set_size, lone=may_sample)


def _find_leaks(
    est: Any, sets: Sequence[Any], y: Any, targets: Sequence[Target], *, one_set: bool
) -> list[Any]:
    """Look among the columns that the model would read, but have no stated type."""
    if y is None or est.target != "labels" or hasattr(est.features, "fit") or not sets:
        return []
    if list(map(count_rows, sets)) != list(map(len, targets)):
        return []  # which is refused once the sets have been read
    names = column_names(sets[0]) if est.features is None else _list_features(est)
    if names is None or len(names) < 2:
        return []
    suspects = [name for name in names if name not in map_types(est.column_types)]
    return find_leaks(
        sets,
        [y] if one_set else list(y),
        [target.array for target in targets],
        suspects,
    )


def _validate(
    est: Any,
    model: Model,
    held_out: Sequence[Example],
    budget: FitBudget,
    min_sizes: Sequence[int],
    can_teach: bool,
) -> float:
    """Choose the assigner, with an earlier choice as the default; return the score."""
    scorer, device = model.scorer, prediction_device(est)
    others = [one for one in scorer.traits.choices if one != model.choice]
    is_auto = est.min_cluster_size == "auto"
    selection = choose_assigner(
        [model.auto_choice, *([] if budget.adds_little else others)],
        given_assigner(est.assigner),
        held_out,
        lambda some: scorer.score([held_out[at].read for at in some], device),
        budget.end,
        min_sizes=min_sizes if is_auto else (1,),  # a given size acts as a rule
    )
    model.choice = selection.choice
    model.min_size = selection.min_size if is_auto else model.min_size
    if est._filters_large_sets and not budget.adds_little:
        model.large_choice = selection.filtering
    if can_teach:
        selection.warn_if_trivial()
    # Where the lineage is incomplete, training may have seen these sets.
    return selection.score if model.lineage.complete else np.nan
