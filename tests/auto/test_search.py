import pytest

from sksupclust._auto import search
from sksupclust._auto.folds import Fold
from sksupclust._auto.members import Fit


@pytest.mark.parametrize(("needed", "n_fits"), [(90, 3), (140, 2), (250, 1)])
def test_time_that_a_network_did_not_need_goes_to_further_folds(
    monkeypatch, needed, n_fits
):
    clock = [0.0]

    def fit_member(template, fold, seed, seconds, trained):
        trained = trained or 0
        spent = min(seconds, needed - trained)
        clock[0] += spent
        missing = 1000 if trained + spent < needed else 0  # far too gloomy
        return Fit(trained + spent, [], 0.8, spent, 0, missing, True, [])

    monkeypatch.setattr(search, "monotonic", lambda: clock[0])
    monkeypatch.setattr(search, "fit_member", fit_member)
    candidate = search.Candidate("network", None)
    folds = [Fold([], [])] * 10
    search.MemberSearch([candidate], folds, 1, 300, 0, None, False).run()
    assert [fit.state for fit in candidate.fits.values()] == [needed] * n_fits
    assert clock[0] <= 300
