"""The pretrained networks, which read a table and write the networks for its pairs.

The arithmetic suits NumPy and torch alike, so training and prediction share it. Stored
models hold weights for exactly these layers, so changing one needs a migration.
"""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from sksupclust._records.kernels import context
from sksupclust._records.table_summary import (
    N_STATISTICS,
    OF_COLUMNS,
    OF_PAIRS,
    Summary,
)

#: A column's "missing" is this for a gap, and the others are in these units too.
GAP, UNIT = 100, 64
N_UNITS = 64  # of the network that is written

_N_ROUNDS = 3
_WIDTH = 64  # of what is known of a column, and of the table
# The pairs are weighted in several ways: by belief, and by others that training finds.
_N_VIEWS, _N_CORRELATED_VIEWS = 4, 2
_N_LEARNED = 12  # measures of a column's pair, beside its comparisons
_N_BASES = 24  # matrices, of which a column's weights are a mixture
_N_OWN, _N_WHOLE = len(OF_COLUMNS), len(OF_PAIRS)
_OF_COLUMN = _N_VIEWS * (_N_OWN + _N_LEARNED) + _N_CORRELATED_VIEWS * (_WIDTH + 1)
_OF_TABLE = _N_VIEWS * (_N_WHOLE + _N_LEARNED + 1) + 3


class WrittenNetwork(NamedTuple):
    """A network of one hidden layer, for each table."""

    weights: Any  # (inputs, units)
    biases: Any
    outputs: Any  # (units, views); the first view is the log-odds
    output_biases: Any

    def apply(self, inputs: Any) -> Any:
        """Return the outputs for each table's pairs."""
        hidden = _relu(inputs @ self.weights + self.biases)
        return hidden @ self.outputs + self.output_biases


class Hypernetwork:
    """``xp`` is NumPy or torch, and a layer's last row of ``weights`` is its bias.

    Every array has a first axis for tables. Pairs of weight 0 are padding.
    """

    #: The inputs and the outputs of each layer.
    layers: ClassVar[dict[str, tuple[int, int]]]

    def __init__(self, weights: Mapping[str, Any], xp: Any) -> None:
        self.weights, self.xp = weights, xp

    def _layer(self, name: str, inputs: Any) -> Any:
        return inputs @ self.weights[name][:-1] + self.weights[name][-1]

    def _block(self, name: str, inputs: Any) -> Any:
        return self._layer(f"{name} out", _relu(self._layer(f"{name} in", inputs)))

    def _join(self, *parts: Any) -> Any:
        """Put arrays side by side, each repeated to the rows of the first."""
        rows = parts[0].shape[:-1]
        wide = [self.xp.broadcast_to(part, (*rows, part.shape[-1])) for part in parts]
        return self.xp.concatenate(wide, -1)


class ColumnHypernetwork(Hypernetwork):
    """Writes the network that reads a pair's comparisons.

    It works in rounds, as a learned form of Fellegi and Sunter's EM. Each round
    measures how every column agrees among the pairs that the last round believed, and
    writes a new network. Columns whose statistics are all 0 are padding.
    """

    layers: ClassVar = {
        "measure column": (_N_OWN, _N_LEARNED),
        "agreement": (_N_OWN, 1),
        "measure pair": (_N_WHOLE, _N_LEARNED),
        "first views": (_N_WHOLE, _N_VIEWS),
        "first state": (N_STATISTICS, _WIDTH),
        "column in": (_OF_COLUMN + 2 * _WIDTH, 2 * _WIDTH),
        "column out": (2 * _WIDTH, _WIDTH),
        "table in": (_OF_TABLE + 3 * _WIDTH, 2 * _WIDTH),
        "table out": (2 * _WIDTH, _WIDTH),
        "mixture": (2 * _WIDTH, _N_BASES + N_UNITS),
        "bases": (_N_BASES, _N_OWN * N_UNITS),
        "table mixture": (_WIDTH, _N_BASES // 2),
        "table bases": (_N_BASES // 2, (_N_WHOLE + 1 + _N_VIEWS) * N_UNITS + _N_VIEWS),
    }

    def run(self, tables: Summary) -> Iterator[tuple[WrittenNetwork, Any]]:
        """Yield each round's networks, and their log-odds for the tables' pairs.

        A network reads each column's comparisons, with 1 for filled in place of
        "missing", and then ``OF_PAIRS``.
        """
        xp, (n_tables, n_pairs) = self.xp, tables.weights.shape
        columns = xp.asarray(tables.columns, dtype=xp.float32) / UNIT
        pairs = xp.asarray(tables.pairs, dtype=xp.float32) / UNIT
        columns[..., 0] = 1 - columns[..., 0] * (UNIT / GAP)
        is_filled, is_real = columns[..., 0], tables.statistics[..., :1]
        # With no bias, so that a gap gives nothing.
        learned = _relu(columns @ self.weights["measure column"][:-1])
        of_pairs = self._join(pairs, _relu(self._layer("measure pair", pairs)))
        agreement = (columns @ self.weights["agreement"][:-1])[..., 0]
        inputs = self._join(columns.reshape(n_tables, n_pairs, -1), pairs)
        weights, n_rows = tables.weights[:, None], tables.n_rows[:, None, None]
        n_drawn = (weights > 0).sum(-1, dtype=xp.float32)
        one_pair = (weights.sum(-1) / n_drawn)[..., None]

        state = self._layer("first state", tables.statistics)
        whole, log_odds = 0 * state[:, :1], self._layer("first views", pairs)
        for number in range(_N_ROUNDS):
            views = (1 + xp.tanh(log_odds.swapaxes(1, 2) / 2)) / 2 * weights
            totals = views.sum(-1)[..., None] + one_pair / 2
            views, scaled = views / totals, self._scale(state)
            means, filled = self._average(views, columns, learned)
            related = self._relate(views, agreement, is_filled, scaled)
            seen = self._join(means, *related, scaled, self._scale(whole))
            state = state + self._block("column", seen)

            scaled, n_filled = self._scale(state) * is_real, filled.sum(-1)[..., None]
            of_views = self._join(views @ of_pairs, xp.log(totals / n_rows) / 2)
            seen = self._join(
                of_views.reshape(n_tables, 1, -1),
                *(xp.log(n_rows) / 5, xp.log1p(n_filled), 0 * n_rows + number - 1),
                filled @ scaled / (1 + n_filled),
                xp.amax(_relu(scaled), 1)[:, None] / 2,
                self._scale(whole),
            )
            whole = whole + self._block("table", seen)

            network = self._write(scaled, self._scale(whole), filled, is_real)
            log_odds = network.apply(inputs)
            yield network, log_odds[..., 0]

    def _average(self, views: Any, columns: Any, learned: Any) -> tuple[Any, Any]:
        """Return each column's means in each view, and how often it is filled."""
        n_tables, n_pairs, n_columns, _ = columns.shape
        flat = (part.reshape(n_tables, n_pairs, -1) for part in (columns, learned))
        shape = n_tables, _N_VIEWS, n_columns, -1
        sums = self._join(*((views @ part).reshape(shape) for part in flat))
        filled = sums[..., :1]
        means = self._join(filled, sums[..., 1:] / (filled + 0.05)).swapaxes(1, 2)
        return means.reshape(n_tables, n_columns, -1), filled.mean(1).swapaxes(1, 2)

    def _relate(
        self, views: Any, agreement: Any, is_filled: Any, state: Any
    ) -> list[Any]:
        """Tell each column of those that agree when it does, as street and town do."""
        xp, related = self.xp, []
        itself = xp.eye(state.shape[1], dtype=xp.float32)
        for at in range(_N_CORRELATED_VIEWS):
            view = views[:, at : at + 1]
            usual = view @ (agreement * is_filled) / (view @ is_filled + 1e-3)
            centred = (agreement - usual) * is_filled
            covariance = (centred.swapaxes(1, 2) * view) @ centred
            variance = (covariance * itself).sum(-1)[..., None] + 0.01
            ties = _relu(covariance / xp.sqrt(variance * variance.swapaxes(1, 2)))
            ties = ties * (1 - itself)
            total = ties.sum(-1)[..., None]
            related += [ties @ state / (0.5 + total), xp.log1p(total)]
        return related

    def _write(
        self, state: Any, whole: Any, filled: Any, is_real: Any
    ) -> WrittenNetwork:
        xp, (n_tables, n_columns, _) = self.xp, state.shape
        mixture = self._layer("mixture", self._join(state, whole))
        bases = self._layer("bases", mixture[..., :_N_BASES])
        # Columns compete for each unit, so that any number of them gives a sane sum.
        claims = xp.exp(4 * xp.tanh(mixture[..., _N_BASES:] / 4)) * is_real
        shares = 2 * claims / (3 + (filled + 0.1) @ claims)
        of_columns = (
            bases.reshape(n_tables, n_columns, -1, N_UNITS) * shares[:, :, None]
        )
        rest = self._layer("table bases", self._layer("table mixture", whole))
        rows = rest[..., :-_N_VIEWS].reshape(n_tables, -1, N_UNITS)
        return WrittenNetwork(
            xp.concatenate(
                [of_columns.reshape(n_tables, -1, N_UNITS), rows[:, :_N_WHOLE]], 1
            ),
            rows[:, _N_WHOLE : _N_WHOLE + 1],
            rows[:, _N_WHOLE + 1 :].swapaxes(1, 2),
            rest[..., -_N_VIEWS:],
        )

    def _scale(self, state: Any) -> Any:
        return state / self.xp.sqrt((state * state).mean(-1)[..., None] + 0.1)


class ContextHypernetwork(Hypernetwork):
    """Writes the network that corrects a pair's log-odds by its rows' other pairs.

    A better match elsewhere speaks against a pair only where clusters are small, so
    it first reads what is usual among the table's likely and doubtful pairs.
    """

    layers: ClassVar = {
        "measure context": (context.WIDTH, _WIDTH // 2),
        "context in": (_WIDTH + 2, _WIDTH // 2),
        "context out": (_WIDTH // 2, 2 * N_UNITS + 1),
        "context units": (context.WIDTH, N_UNITS),
    }

    def write(self, inputs: Any, weights: Any, n_rows: Any) -> WrittenNetwork:
        """Read the contexts of a sample of pairs, in units of 1."""
        xp, likely, n_rows = self.xp, inputs[..., 0], n_rows[:, None, None]
        views = xp.stack([likely, likely * (1 - likely)], 1) * weights[:, None]
        totals = views.sum(-1)[..., None] + 1
        means = views @ _relu(self._layer("measure context", inputs)) / totals
        seen = self._join(means, xp.log(totals / n_rows) / 2).reshape(len(means), 1, -1)
        outputs = self._block("context", seen)
        units = self.weights["context units"]
        return WrittenNetwork(
            units[None, :-1],
            units[-1] + outputs[..., :N_UNITS],
            outputs[..., N_UNITS:-1].swapaxes(1, 2) / 2,
            outputs[..., -1:],
        )


def _relu(values: Any) -> Any:
    # Torch's own is several times faster to train through than its clip.
    return values.relu() if hasattr(values, "relu") else values.clip(min=0)
