import numpy as np
import pytest
from scipy import sparse

from sksupclust.assign._base import read_scores
from sksupclust.assign._confidence import confidence
from tests.helpers import together

IDS = np.repeat(range(3), 4)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_ties_are_mean_probabilities_without_the_element_itself(form):
    P = np.random.default_rng(0).random((12, 12))
    P = (P + P.T) / 2
    ties = read_scores(form(P), np.float64).ties(0, IDS)
    assert len(ties.element) == 36
    for element, cluster, strength in zip(*ties, strict=True):
        others = (cluster == IDS) & (np.arange(12) != element)
        assert strength == pytest.approx(P[element, others].mean())


def test_a_torn_element_rates_lowest_and_then_both_of_its_clusters():
    P = together(IDS).astype(float)
    P[0, 4:8] = P[4:8, 0] = 0.4
    ratings = confidence(IDS, read_scores(P, np.float64).ties(0, IDS))
    assert (
        ratings[0] < ratings[1:8].min() <= ratings[1:8].max() < ratings[8:].min() == 1
    )
