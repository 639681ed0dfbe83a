"""
Read a leaderboard
==================

Which method suits my data, and how well will it do? ``AutoClusterer`` tries several in
the time that it is given, and mixes the best.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd

from sksupclust import AutoClusterer
from sksupclust.datasets import load_receipts
from sksupclust.preprocessing import split_sets

receipts = load_receipts()
(sets, fields), (new_sets, new_fields) = (
    split_sets(
        receipts.frame[receipts.frame.split == part],
        by="receipt",
        features=receipts.feature_names,
        label="field",
    )
    for part in ("train", "test")
)
est = AutoClusterer(max_time=80, random_state=0).fit(sets, fields)
board = pd.DataFrame(est.leaderboard_).set_index("name")
board.round(3)

# %%
# ``score`` is a candidate's ARI on receipts that it was not trained on. One that was
# dropped has only its short trial behind it, so it might do better with more time.
# ``weight`` is its share of the mix, and ``n_fits`` counts the folds that it was
# trained on.
#
# ``validation_score_`` is what the mix expects of itself. Here it can be checked.
scores = board["score"].to_dict()
scores["the mix, expected"] = est.validation_score_
scores["the mix, on new receipts"] = est.score(new_sets, new_fields)

_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
colours = ["C0"] * len(board) + ["C1"] * 2
ax.bar_label(ax.barh(list(scores), list(scores.values()), color=colours), fmt=" %.3f")
ax.set(xlabel="mean ARI", xlim=(0, 1.1))
ax.invert_yaxis()
plt.show()
