"""ADCC's second phase: train the network and the representatives together."""

from dataclasses import replace

import numpy as np
import torch

from sksupclust._arrays import Table
from sksupclust._neural.adcc.autoencoder import Autoencoder, JointNetwork, fix_spread
from sksupclust._neural.adcc.batches import RepresentedRows, RowPairs, encode_rows
from sksupclust._neural.adcc.graph import Edges
from sksupclust._neural.adcc.objective import Objective, Points
from sksupclust._neural.training.budget import Budget
from sksupclust._neural.training.callbacks import AfterEpoch
from sksupclust._neural.training.trainer import History, Trainer

_SETTLING_PERIODS = 6
_ANNEALED_BY = 0.8  # the share of a cut budget by which mu reaches its floor


class JointTraining:
    """Lowers objective (5) while halving mu, until the partition settles."""

    def __init__(
        self,
        autoencoder: Autoencoder,
        table: Table,
        edges: Edges,
        trainer: Trainer,
        *,
        update_period: int,
        by_edges: bool,
    ) -> None:
        self.table, self.update_period, self.by_edges = table, update_period, by_edges
        saved = trainer.checkpoint and trainer.checkpoint.saved
        codes = (
            saved["weights"]["first_codes"]
            if saved
            else fix_spread(encode_rows(autoencoder, table)).cpu()
        )
        self.first_codes = codes.double().numpy()
        self.objective = Objective(self.first_codes, edges)
        self.network = JointNetwork(autoencoder, codes, self.objective.balance)
        epochs = update_period * (self.objective.n_stages + _SETTLING_PERIODS)
        limits = trainer.budget
        self.budget = Budget(
            max_epochs=limits.max_epochs or epochs, deadline=limits.deadline
        )
        callbacks = [*trainer.callbacks, AfterEpoch(self._after_epoch)]
        self.trainer = replace(trainer, budget=self.budget, callbacks=callbacks)

    @property
    def representatives(self) -> Points:
        """One point for each row."""
        return self.network.representatives.numpy(force=True).astype(np.float64)

    def run(self) -> tuple[History, bool]:
        """Train in place; return the history, and whether the user interrupted."""
        self._enter_stage(0)
        if self.trainer.checkpoint and (saved := self.trainer.checkpoint.saved):
            self.objective.stage = saved["position"]["epoch"] // self.update_period
        if self.by_edges:
            return self.trainer.run(
                self.network, RowPairs(self.table, self.objective.edges)
            )
        return self.trainer.run(self.network, RepresentedRows(self.table))

    def _after_epoch(self) -> bool:
        by_budget = int(self.budget.progress() / _ANNEALED_BY * self.objective.n_stages)
        self._enter_stage(
            max(self.budget.position.epoch // self.update_period, by_budget)
        )
        return self.objective.has_settled(self.representatives)

    def _enter_stage(self, stage: int) -> None:
        """Halve mu up to ``stage``; the exact solver takes a step at each value."""
        objective = self.objective
        stages = range(min(objective.stage + 1, stage), stage + 1)
        if not self.by_edges:
            codes = fix_spread(encode_rows(self.network.autoencoder, self.table))
            points, targets = self.representatives, codes.cpu().double().numpy()
            for objective.stage in stages:
                points = objective.improve(points, targets)
            self.network.flat.data.copy_(torch.from_numpy(points).float().flatten())
        objective.stage = stage
        self.network.mu.copy_(torch.tensor(objective.mu))
