"""A scorer over scorers, which it finds by cross-validation."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from time import monotonic
from typing import Any

import numpy as np
import torch
from sklearn.base import clone

from sksupclust._arrays import Mask, Table
from sksupclust._auto.blend import learn_mix, rate_mix
from sksupclust._auto.folds import make_folds
from sksupclust._auto.members import start_member
from sksupclust._auto.mixing import Mix, as_matrices, as_scores, scored_pairs
from sksupclust._auto.search import Candidate, Search
from sksupclust._base import SupervisedClusterer
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._matching.candidates import compare_candidates
from sksupclust._matching.known_rows import restore_edges
from sksupclust._model.selection import Metric, Selection
from sksupclust._neural.training.budget import FitBudget, Interrupted, catch_interrupt
from sksupclust._scorer import PairScorer
from sksupclust.assign._choices import Choice
from sksupclust.assign._scores import PairScores

Named = Sequence[tuple[str, SupervisedClusterer]]

_LARGEST_QUADRATIC = 5000  # in a larger set, a near-linear member is preferred
_HELD_OUT_ROWS_PER_SECOND, _HELD_OUT_ROWS = 50, (1000, 20_000)
_MOST_ROWS_COMPARED_ONCE = 50_000
_CLOSING_SHARE, _MOST_CLOSING_SECONDS, _SECONDS_AFTER_CTRL_C = 0.04, 15, 2
_MANY_SETS, _LARGEST_SMALL_SET, _MOST_COLUMNS = 200, 300, 16


@dataclass(kw_only=True, eq=False)
class AutoScorer(PairScorer):
    """Mixes the probabilities of members that were trained on different folds."""

    given: Named | None  # the user's candidates
    defaults: Callable[[], Named]
    shared: Mapping[str, Any]  # the parameters that every member takes over
    cv: Any
    metric: Metric | None
    assigner: Any  # the user's, if it is not to be chosen
    n_jobs: int | None

    members: dict[str, list[SupervisedClusterer]] = field(
        init=False, default_factory=dict
    )
    #: The best mix, then perhaps a near-linear one for large sets.
    mixes: list[Mix] = field(init=False, default_factory=list)
    selection: Selection = field(init=False, repr=False)
    leaderboard: list[dict[str, Any]] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        for _, template in self.given or ():  # the one reader serves them all
            scorer = template._make_scorer()
            self.any_shape |= scorer.any_shape
            self.pair_features = self.pair_features or scorer.pair_features
            self.candidates = self.candidates or scorer.candidates

    def fit(
        self, train: Sequence[Example], valid: Sequence[Example], budget: FitBudget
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

    def score(self, sets: Sequence[ReadSet], device: torch.device) -> PairScores:
        mix = self._mix_for(max(map(len, sets)))
        named = [(n, one._scorer) for n in mix.weights for one in self.members[n]]
        named.sort(key=lambda member: not member[1].is_sparse)
        if named[0][1].is_sparse and self.candidates is None:
            sets = list(map(_with_comparisons, sets))
        found: list[dict[str, list[Table]]] = [
            {name: [] for name in mix.weights} for _ in sets
        ]
        asked = None
        for name, scorer in named:
            if not scorer.is_sparse and asked is None:
                asked = list(map(_require_scored, sets, found))
            matrices = as_matrices(scorer.score(asked or sets, device))
            for of_set, matrix in zip(found, matrices, strict=True):
                of_set[name].append(matrix)
        return as_scores(list(map(_honour_known, map(mix.apply, found), sets)))

    def find_blanks(self, read: ReadSet) -> Mask:
        blanks = [scorer.find_blanks(read) for scorer in self._scorers(self.mixes[0])]
        return np.all(blanks, axis=0)

    @property
    def depends_on_units(self) -> bool:
        return any(s.depends_on_units for s in self._scorers(self.mixes[0]))

    @property
    def is_sparse(self) -> bool:
        return any(scorer.is_sparse for scorer in self._scorers(self.mixes[0]))

    def sampling(self, *, compares: bool) -> Sampling:
        return Sampling(by_cluster=True, cuts_pair_lists=False)  # members cut their own

    def choices(self) -> Sequence[Choice]:
        return [self.selection.choice]

    def check_sizes(self, sets: Sequence[ReadSet]) -> None:
        for read in sets if self.mixes else ():
            for name in self._mix_for(len(read)).weights:
                member = self.members[name][0]
                member._scorer.check_sizes([read])
                if len(read) > (member.max_set_size or inf):
                    raise ValueError(
                        f"Set {read.number} has {len(read)} distinct rows, but "
                        f"{name!r} takes at most {member.max_set_size}, and no "
                        "near-linear estimator did nearly as well. Split the set, or "
                        "fit with estimators=[('graph', GraphClusterer())]."
                    )

    def attributes(self) -> dict[str, Any]:
        weights = [
            self.mixes[0].weights.get(name, 0) / len(members)
            for name, members in self.members.items()
            for _ in members
        ]
        return {
            "leaderboard_": self.leaderboard,
            "weights_": np.array(weights),
            "validation_score_": self.selection.score - self.selection.optimism,
            "element_shape_": self._scorers(self.mixes[0])[0].attributes()[
                "element_shape_"
            ],
        }

    def get_state(self) -> dict[str, Any]:
        return {
            "given": self.given,
            "members": {
                name: [member._scorer.get_state() for member in members]
                for name, members in self.members.items()
            },
            "mixes": [mix._asdict() for mix in self.mixes],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.given, self.mixes = state["given"], [Mix(**m) for m in state["mixes"]]
        self._load_members(state["members"])

    def _templates(self) -> dict[str, SupervisedClusterer]:
        templates = {}
        for name, template in self.given or self.defaults():
            own = template.get_params(deep=False)
            shared = {key: v for key, v in self.shared.items() if key in own}
            if own.get("device") != "auto":
                shared.pop("device", None)
            templates[name] = clone(template).set_params(**shared)
        return templates

    def _load_members(self, states: Mapping[str, Sequence[Any]]) -> None:
        templates = self._templates()
        self.members = {
            name: [start_member(templates[name], state) for state in of_name]
            for name, of_name in states.items()
        }

    def _plan(self, train: Sequence[Example], budget: FitBudget) -> Search:
        templates, seconds = self._templates(), budget.max_time or inf
        if self.given is None and not _suits_attention(train):
            del templates["abc"]
        n_rows = sum(len(example.read) for example in train)
        compares = train[0].read.source.records is not None and self.candidates is None
        most_rows = int(np.clip(_HELD_OUT_ROWS_PER_SECOND * seconds, *_HELD_OUT_ROWS))
        if compares and n_rows <= min(_MOST_ROWS_COMPARED_ONCE, 4 * most_rows):
            for example in train:
                compare_candidates(example.read, keep=True)
        return Search(
            [Candidate(name, template) for name, template in templates.items()],
            make_folds(train, self.cv, most_rows, np.random.default_rng(budget.seed)),
            budget.end - min(_CLOSING_SHARE * seconds, _MOST_CLOSING_SECONDS),
            budget.seed,
            self.n_jobs,
            budget.verbose,
        )

    def _keep_best(self, search: Search, deadline: float) -> None:
        usable, folds = search.usable(), search.folds.folds
        winners = [one for one in usable if not one.dropped] or usable
        best = learn_mix(winners, folds)
        self.selection = rate_mix(
            best, winners, folds, self.assigner, self.metric, deadline
        )
        self.selection.warn_if_trivial()
        self.mixes = [best]
        linear = [
            one
            for one in usable
            if one.fits[0].is_sparse and one.is_close_to(usable, slow=False)
        ]
        if linear and any(
            one.fits[0].is_quadratic for one in winners if one.name in best.weights
        ):
            self.mixes.append(learn_mix(linear, folds))
        used = [c for c in usable if any(c.name in mix.weights for mix in self.mixes)]
        fits = {one.name: list(one.fits.values()) for one in used}
        self._load_members({n: [fit.state for fit in of] for n, of in fits.items()})
        rows = [
            one.describe(best.weights.get(one.name, 0.0)) for one in search.candidates
        ]
        self.leaderboard = sorted(
            rows, key=lambda row: -np.nan_to_num(row["score"], nan=-2)
        )
        # Those of one fold say it all.
        warned = [warning for some in fits.values() for warning in some[0].warned]
        for category, message in dict.fromkeys(warned):
            warnings.warn(message, category, stacklevel=2)

    def _mix_for(self, n_elements: int) -> Mix:
        limit = min(
            self.members[name][0].max_set_size or inf for name in self.mixes[0].weights
        )
        return self.mixes[-1 if n_elements > min(limit, _LARGEST_QUADRATIC) else 0]

    def _scorers(self, mix: Mix) -> list[PairScorer]:
        """Return one scorer of each name in a mix."""
        return [self.members[name][0]._scorer for name in mix.weights]


def _suits_attention(train: Sequence[Example]) -> bool:
    """Say whether there are many small sets of a few numbers, as ABC needs."""
    first = train[0].read
    return (
        len(train) >= _MANY_SETS
        and first.source.records is None
        and first.numbers.shape[1] <= _MOST_COLUMNS
        and max(len(example.read) for example in train) <= _LARGEST_SMALL_SET
    )


def _with_comparisons(read: ReadSet) -> ReadSet:
    """Compare a table's candidates once for all members."""
    if read.source.records is None or read.known is not None:  # they need only a part
        return read
    return replace(read, compared=compare_candidates(read))


def _require_scored(read: ReadSet, found: Mapping[str, list[Table]]) -> ReadSet:
    """Ask only for the pairs that the sparse members have scored, if there are any."""
    pairs = scored_pairs([matrix for some in found.values() for matrix in some])
    return read if pairs is None else replace(read, required=pairs)


def _honour_known(matrix: Table, read: ReadSet) -> Table:
    if isinstance(matrix, np.ndarray):
        return matrix
    return restore_edges(matrix, np.arange(len(read)), read)


def _format(leaderboard: Sequence[Mapping[str, Any]]) -> str:
    width = max(len("name"), *(len(row["name"]) for row in leaderboard))
    lines = [f"{'name':{width}}  score    time  weight  n_fits  status"]
    template = "{score:5.3f}  {time:6.1f}  {weight:6.2f}  {n_fits:6}  {status}"
    lines += [f"{row['name']:{width}}  {template.format(**row)}" for row in leaderboard]
    return "\n".join(lines)
