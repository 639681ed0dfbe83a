import re

import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from sksupclust import ADCCClusterer, SupervisedClusterer
from tests.helpers import all_variants, one_of_each, tiny

ESTIMATORS = [
    *one_of_each(all_variants()).values(),
    tiny(ADCCClusterer, max_epochs=2, pretrain_epochs=2),
]


def inherent_failures(est):
    if isinstance(est, ADCCClusterer):
        return {}
    return {
        "check_methods_subset_invariance": "A cluster depends on the rest of the set."
    }


# The checks' labels are random, so no graph can follow them.
@pytest.mark.filterwarnings(
    "ignore:The training graph leaves", "ignore:No two training rows"
)
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=inherent_failures)
def test_scikit_learn_checks(estimator, check):
    if check.func.__name__ in inherent_failures(estimator):
        # On its random labels, one cluster for all rows would pass by luck.
        estimator = clone(estimator).set_params(max_cluster_size=5)
    check(estimator)


@pytest.mark.parametrize("est", ESTIMATORS, ids=lambda est: type(est).__name__)
def test_every_parameter_is_documented_with_its_default(est):
    shared = re.search(r"^ *(\w+, .*)\n *As in :class:`Sup", est.__doc__, re.MULTILINE)
    for name, default in type(est)().get_params().items():
        grouped = shared and name in re.findall(r"\w+", shared[1])
        doc = (SupervisedClusterer if grouped else est).__doc__
        shown = re.escape(repr(default).replace("'", '"'))
        assert re.search(rf"^ *{name} : .*default={shown}$", doc, re.MULTILINE)
    assert "See Also" in est.__doc__
    assert "References" in est.__doc__
