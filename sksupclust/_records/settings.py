"""The numbers by which the record model predicts."""

from typing import NamedTuple

from sksupclust.assign._choices import Choice


class PredictionSettings(NamedTuple):
    """A fitted model stores these, so that other defaults never change its results.

    The defaults were chosen on the record tables of the benchmarks. A new field needs
    a migration, which gives earlier models the value by which they predicted.
    """

    #: Candidates for each row; and in a small table, where more cost little.
    n_candidates: int = 12
    n_candidates_if_small: int = 24

    #: The pairs from which the pretrained model learns what a table is like.
    pairs_to_read: int = 4000
    #: A smaller table says less of its columns than the training table did.
    fewest_rows: int = 200
    #: The factor for the pretrained log-odds, beside networks that many labels trained.
    trust: float = 0.5
    #: The same for what the pretrained passes over the context add. Labels choose it.
    context_trust: float = 1.0

    #: The gate: the pairs from which it pays, the share of the matches that it may
    #: lose, and the highest log-odds that it may close.
    fewest_gated: int = 100_000
    gate_loss: float = 0.002
    gate_limit: float = -5.0
    #: With more pairs, a table is gated once its networks have adapted, and not before.
    #: Unless answers may move them, that gate closes pairs above these log-odds too.
    most_gated_first: float = 1_500_000
    gate_ceiling: float = 5.0
    #: No context brings back a pair with lower log-odds.
    context_floor: float = -6.0

    #: The share of the posterior's variance over which probabilities are averaged. The
    #: networks have learned the rest already, from tables that differ.
    averaged_share: float = 0.3

    #: Of average linkage, as in ``Agglomerative``.
    threshold: float = 0.43
    support: float = 4.0
    #: A cluster of so many rows gets pairs from across it: for each row, and how often.
    large_cluster: int = 30
    far_per_row: int = 8
    far_rounds: int = 2

    #: Adaptation learns anew for each such factor by which a table differs.
    growth_per_round: float = 5.0
    most_rounds: int = 2  # each also loses a few true matches
    #: The pretrained networks learn anew from a table of so many rows, so often, if the
    #: decisions of the two stages agree with this F1.
    fewest_self_trained: float = 40_000
    self_training_rounds: int = 3
    least_stage_agreement: float = 0.9
    #: In a table of more rows, the sample's third step costs little beside the rest.
    most_for_two_hops: int = 1_000_000
    #: Stricter, since the first clusters rest on the training table's odds.
    first_threshold: float = 0.5
    first_support: float = 8.0
    growth_power: float = 0.5  # a larger table's clusters must be surer, to teach
    most_later_shift: float = 1.0  # or each further round would lose more matches
    scarcity_allowed: float = 3.0  # times fewer sure matches may be chance
    scarcity_power: float = 1.25  # where sure matches are scarce, some are false too
    label_share: float = 0.1  # the weight of the training pairs, beside the table's
    adaptation_floor: float = -11.0  # no round brings back a pair with lower log-odds

    @property
    def linkage(self) -> Choice:
        """The assigner that turns the edges into clusters."""
        return "agglomerative", {"threshold": self.threshold, "support": self.support}
