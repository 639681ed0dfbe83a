import copy

import numpy as np
import pytest
import torch

from sksupclust import ABCClusterer, PairClusterer, SupervisedClusterer
from sksupclust.assign import Agglomerative, Filtering, Spectral
from tests.helpers import tiny


class Underconfident(torch.nn.Module):
    """Gives matches 0.35 and other pairs 0.25, so that only a cut of 0.3 works."""

    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(1))

    def forward(self, X, mask):
        same = X[:, :, None, 0] == X[:, None, :, 0]
        return torch.where(same, 0.35, 0.25).logit() + 0 * self.unused


class UnderconfidentClusterer(SupervisedClusterer):
    def build_module(self, element_shape):
        return Underconfident()


def underconfident_data(n_sets):
    labels = np.arange(60) % 3
    return [np.c_[labels, np.arange(60)]] * n_sets, [labels] * n_sets


def test_auto_tunes_the_threshold_on_enough_held_out_sets():
    est = tiny(UnderconfidentClusterer, max_epochs=1)
    assert est.fit(*underconfident_data(50)).assigner_.threshold == 0.3
    assert est.score(*underconfident_data(1)) == 1
    assert repr(est.fit(*underconfident_data(49)).assigner_) == "Agglomerative()"


def test_an_instance_is_cloned_and_never_tuned_and_auto_needs_no_refit():
    given = Filtering(threshold=0.9)
    est = tiny(UnderconfidentClusterer, max_epochs=1, assigner=given).fit(
        *underconfident_data(50)
    )
    assert est.assigner_ is not given
    assert est.assigner_.get_params() == given.get_params()
    assert est.score(*underconfident_data(1)) == 0
    assert est.set_params(assigner__threshold=0.26).score(*underconfident_data(1)) == 1
    assert isinstance(est.set_params(assigner="spectral").assigner_, Spectral)
    assert est.set_params(assigner="auto").assigner_.threshold == 0.3


def test_nested_parameters_need_an_instance():
    with pytest.raises(ValueError, match="assigner__threshold needs an assigner inst"):
        ABCClusterer().set_params(assigner__threshold=0.3)
    est = ABCClusterer().set_params(assigner=Agglomerative(), assigner__threshold=0.3)
    assert est.assigner.threshold == 0.3


def test_an_overridden_assign_is_used(abc, data):
    class AllTogether(Agglomerative):
        def assign(self, P):
            return np.full(len(P), 7)

    est = copy.copy(abc).set_params(assigner=AllTogether())
    assert not np.concatenate(est.predict(data[0])).any()


def test_module_is_the_users_own_trained_network():
    est = UnderconfidentClusterer(max_epochs=1)
    assert not hasattr(est, "module_")
    assert isinstance(est.fit(*underconfident_data(3)).module_, Underconfident)
    assert not hasattr(tiny(PairClusterer).fit(*underconfident_data(3)), "module_")
