"""A scorer over scorers, which it finds by cross-validation."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from time import monotonic
from typing import Any

import numpy as np
from sklearn.base import clone

from sksupclust._arrays import Table
from sksupclust._auto.folds import Fold, make_folds
from sksupclust._auto.members import linkage_choices
from sksupclust._auto.mixing import (
    Mix,
    as_matrices,
    as_scores,
    fit_mix,
    judge_pairs,
    scored_pairs,
)
from sksupclust._auto.search import Candidate, MemberSearch
from sksupclust._base import SupervisedClusterer
from sksupclust._budget import FitBudget, Interrupted, catch_interrupt
from sksupclust._input.background import list_min_sizes
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._model.model import make_scorer
from sksupclust._model.selection import ScoreFunction, Selection, choose_assigner
from sksupclust._scorer import Needs, PairScorer, Traits
from sksupclust._subjects import begin_with_set
from sksupclust.assign._scores import PairScores

Named = Sequence[tuple[str, Any]]

_LARGEST_QUADRATIC = 5000  # in a larger set, a near-linear member is preferred
# Every member scores the held-out rows, which must take a small part of the time.
_HELD_OUT_ROWS_PER_SECOND, _HELD_OUT_ROWS = 50, (1000, 20_000)
_CLOSING_SHARE, _MOST_CLOSING_SECONDS, _SECONDS_AFTER_CTRL_C = 0.04, 15, 2
# With few labels, short fits on all of a few folds beat a long one on a part of them.
_SETS_FOR_LONG_FITS, _FOLDS_OF_FEW, _FOLDS_OF_MANY, _SHORT_FIT_SHARE = 150, 4, 10, 1 / 8
_MANY_SETS, _LARGEST_SMALL_SET, _MOST_COLUMNS = 200, 300, 16


@dataclass(kw_only=True, eq=False)
class AutoScorer(PairScorer):
    """Mixes the probabilities of members that were trained on different folds."""

    given: Named | None  # the user's candidates
    as_member: Callable[[Any], SupervisedClusterer]
    defaults: Callable[[], Named]
    shared: Mapping[str, Any]  # the parameters that every member takes over
    cv: Any
    metric: ScoreFunction | None
    assigner: Any  # the user's, if it is not to be chosen
    n_jobs: int | None

    templates: dict[str, SupervisedClusterer] = field(init=False, repr=False)
    members: dict[str, list[PairScorer]] = field(init=False, repr=False)
    #: The best mix, then perhaps a near-linear one for large sets.
    mixes: list[Mix] = field(init=False, default_factory=list)
    selection: Selection = field(
        init=False, default=Selection(("agglomerative", {}), np.nan, np.nan)
    )
    leaderboard: list[dict[str, Any]] = field(init=False, default_factory=list)

    @property
    def needs(self) -> Needs:
        # One reader serves all members, and each cuts the large sets itself.
        each = [make_scorer(self.as_member(est)).needs for _, est in self.given or ()]
        whole = Sampling(by_cluster=True, cuts_pair_lists=False)
        return Needs(
            any(one.any_shape for one in each),
            any(one.always_table for one in each),
            next((one.pair_features for one in each if one.pair_features), None),
            next((one.candidates for one in each if one.candidates), None),
            whole,
            whole,
        )

    @property
    def traits(self) -> Traits:
        best = self.mixes[0].weights
        each = [self.members[name][0].traits for name in best]
        weights = [
            best.get(n, 0) / len(of) for n, of in self.members.items() for _ in of
        ]
        attributes = {
            "leaderboard_": self.leaderboard,
            "weights_": np.array(weights),
            "validation_score_": self.selection.score - self.selection.optimism,
            "element_shape_": each[0].attributes["element_shape_"],
        }
        return Traits(
            attributes,
            any(one.uses_units for one in each),
            min((one.zero_is_blank_in for one in each), key=len),
            any(one.is_sparse for one in each),
            [self.selection.choice],
            self.selection.min_size,
        )

    def fit(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        if self.given is not None:  # the user may change theirs after the fit
            self.given = [(name, clone(template)) for name, template in self.given]
        search = self._plan(train, budget)
        with catch_interrupt(KeyboardInterrupt) as interrupts:
            search.run()
        if interrupts and not search.usable():
            raise KeyboardInterrupt
        search.report_failures()
        end = monotonic() + _SECONDS_AFTER_CTRL_C if interrupts else budget.end
        self._keep_best(search, end)
        if budget.verbose:
            print(_format(self.leaderboard))
        if interrupts:
            raise Interrupted

    def score(self, sets: Sequence[ReadSet], device: Any) -> PairScores:
        mix = self._mix_for(max(sets, key=len))
        is_sparse = {
            name: self.members[name][0].traits.is_sparse for name in mix.weights
        }
        found: list[dict[str, list[Table]]] = [defaultdict(list) for _ in sets]
        asked = None
        for name in sorted(mix.weights, key=lambda name: not is_sparse[name]):
            if not is_sparse[name] and asked is None:
                asked = list(map(_require_scored, sets, found))
            for scorer in self.members[name]:
                matrices = as_matrices(scorer.score(asked or sets, device))
                for of_set, matrix in zip(found, matrices, strict=True):
                    of_set[name].append(matrix)
        return as_scores(list(map(mix.apply, found)))

    def get_state(self) -> dict[str, Any]:
        members = {n: [one.get_state() for one in of] for n, of in self.members.items()}
        mixes = [mix._asdict() for mix in self.mixes]
        return {"given": self.given, "members": members, "mixes": mixes}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.given, self.mixes = state["given"], [Mix(**m) for m in state["mixes"]]
        self._make_templates()
        self._load_members(state["members"])

    def _make_templates(self) -> None:
        self.templates = {}
        for name, candidate in self.given or self.defaults():
            template = self.as_member(candidate)
            own = template.get_params(deep=False)
            shared = {key: v for key, v in self.shared.items() if key in own}
            if own.get("device") != "auto":
                shared.pop("device", None)
            self.templates[name] = clone(template).set_params(**shared)

    def _load_members(self, states: Mapping[str, Sequence[Any]]) -> None:
        self.members = {}
        for name, of_name in states.items():
            self.members[name] = [make_scorer(self.templates[name]) for _ in of_name]
            for scorer, state in zip(self.members[name], of_name, strict=True):
                scorer.set_state(state)

    def _plan(self, train: Sequence[Example], budget: FitBudget) -> MemberSearch:
        self._make_templates()
        if self.given is None and not _suits_attention(train):
            del self.templates["abc"]
        if self.given is None and not train[0].read.is_table:
            del self.templates["record"]
        seconds = budget.max_time or inf
        most_rows = int(np.clip(_HELD_OUT_ROWS_PER_SECOND * seconds, *_HELD_OUT_ROWS))
        many = self.cv is None and len(train) >= _SETS_FOR_LONG_FITS
        cv = self.cv or (_FOLDS_OF_MANY if many else _FOLDS_OF_FEW)
        return MemberSearch(
            [Candidate(name, template) for name, template in self.templates.items()],
            make_folds(train, cv, most_rows, budget.seed),
            1 if many else _SHORT_FIT_SHARE,
            budget.end - min(_CLOSING_SHARE * seconds, _MOST_CLOSING_SECONDS),
            budget.seed,
            self.n_jobs,
            budget.verbose,
        )

    def _keep_best(self, search: MemberSearch, deadline: float) -> None:
        usable, folds = search.usable(), search.folds
        best = _learn_mix([one for one in usable if not one.dropped] or usable, folds)
        mixed = [one for one in usable if one.name in best.weights]
        self._choose_assigner(best, mixed, folds, deadline)
        self.mixes = [best]
        close = [one for one in usable if one.is_close_to(usable, slow=False)]
        linear = [one for one in close if one.trial.is_sparse]
        # A network that is not sparse reads all pairs, even when asked for a few.
        if linear and any(c.template._has_network > c.trial.is_sparse for c in mixed):
            self.mixes.append(_learn_mix(linear, folds))
        used = [c for c in usable if any(c.name in mix.weights for mix in self.mixes)]
        self._load_members({c.name: [f.state for f in c.fits.values()] for c in used})
        rows = [c.describe(best.weights.get(c.name, 0.0)) for c in search.candidates]
        self.leaderboard = sorted(
            rows, key=lambda r: -np.nan_to_num(r["score"], nan=-2)
        )
        # Those of one fold say it all.
        for kind, message in dict.fromkeys(w for c in used for w in c.fits[0].warned):
            warnings.warn(message, kind, stacklevel=2)

    def _choose_assigner(
        self, mix: Mix, mixed: list[Candidate], folds: list[Fold], deadline: float
    ) -> None:
        choices = linkage_choices(any(c.trial.is_sparse for c in mixed), folds[0].train)
        is_auto = self.shared["min_cluster_size"] == "auto"
        sizes = list_min_sizes(folds[0].train) if is_auto else [1]
        self.selection = Selection(choices[0], np.nan, np.nan, min_size=sizes[0])
        if held_out := _held_out(mixed, folds):
            examples = [example for example, _ in held_out]
            found = [{n: [m] for n, m in each.items()} for _, each in held_out]
            self.selection = choose_assigner(
                choices,
                self.assigner,
                examples,
                lambda some: as_scores([mix.apply(found[at]) for at in some]),
                deadline,
                self.metric,
                sizes,
            )
            self.selection.warn_if_trivial()

    def _mix_for(self, largest: ReadSet) -> Mix:
        """Return the best mix that takes a set of this size."""
        limits = {n: one.max_set_size or inf for n, one in self.templates.items()}
        limit = min(_LARGEST_QUADRATIC, *(limits[n] for n in self.mixes[0].weights))
        mix = self.mixes[-1 if len(largest) > limit else 0]
        for name in mix.weights:
            if len(largest) > limits[name]:
                raise ValueError(
                    f"{begin_with_set(largest.number)} has {len(largest)} distinct "
                    f"rows, but {name!r} takes at most {limits[name]}, and no "
                    "near-linear estimator did nearly as well. Split the set, or fit "
                    "with estimators=[('graph', GraphClusterer())]."
                )
        return mix


def _held_out(
    candidates: Sequence[Candidate], folds: Sequence[Fold]
) -> list[tuple[Example, dict[str, Table]]]:
    """Return the sets that all of these held out, with what each predicted."""
    return [
        (example, {one.name: one.fits[fold].held_out[at] for one in candidates})
        for fold in sorted(set.intersection(*(set(one.fits) for one in candidates)))
        for at, example in enumerate(folds[fold].held_out)
    ]


def _learn_mix(candidates: Sequence[Candidate], folds: Sequence[Fold]) -> Mix:
    """Weigh and calibrate candidates; with nothing held out, they count alike."""
    if not (held_out := _held_out(candidates, folds)):
        return Mix({one.name: 1 / len(candidates) for one in candidates}, {})
    mix = fit_mix(judge_pairs(held_out, np.random.default_rng(0)))
    if len(mix.weights) == len(candidates):
        return mix
    # Without the others, it scores other pairs.
    return _learn_mix([one for one in candidates if one.name in mix.weights], folds)


def _suits_attention(train: Sequence[Example]) -> bool:
    """Say whether there are many small sets of a few numbers, as ABC needs."""
    first = train[0].read
    return (
        len(train) >= _MANY_SETS
        and not first.is_table
        and first.numbers.shape[1] <= _MOST_COLUMNS
        and max(len(example.read) for example in train) <= _LARGEST_SMALL_SET
    )


def _require_scored(read: ReadSet, found: Mapping[str, list[Table]]) -> ReadSet:
    """Ask only for the pairs that the sparse members have scored, if there are any."""
    pairs = scored_pairs([matrix for some in found.values() for matrix in some])
    return read if pairs is None else replace(read, required=pairs)


def _format(leaderboard: Sequence[Mapping[str, Any]]) -> str:
    width = max(len("name"), *(len(row["name"]) for row in leaderboard))
    lines = [f"{'name':{width}}  score    time  weight  n_fits  status"]
    template = "{score:5.3f}  {time:6.1f}  {weight:6.2f}  {n_fits:6}  {status}"
    lines += [f"{row['name']:{width}}  {template.format(**row)}" for row in leaderboard]
    return "\n".join(lines)
