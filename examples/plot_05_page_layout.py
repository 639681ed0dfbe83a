"""
Page layout from a DataFrame
============================

Layout analysis gives one long table, with a row for each text box of each page. From
pages whose articles are known, ``GraphClusterer`` learns to find them on new pages.
"""

# %%
# The pages here are synthetic; :doc:`/benchmarks` has scores on real ones.
import matplotlib.pyplot as plt
import pandas as pd

from sksupclust import GraphClusterer
from sksupclust.datasets import make_page_sets
from sksupclust.plot import ClusterDisplay
from sksupclust.preprocessing import join_labels, split_sets

BOX = ["x0", "y0", "x1", "y1"]
FEATURES = [*BOX, "font_size", "n_chars"]

table = pd.concat(
    pd.DataFrame(boxes, columns=FEATURES).assign(
        page=page, article=[f"article {number + 1}" for number in articles]
    )
    for page, (boxes, articles) in enumerate(
        zip(*make_page_sets(130, random_state=0), strict=True)
    )
)
known, new = table[table.page < 100], table[table.page >= 100]
known.head().round(2)

# %%
# ``split_sets`` makes a set of each page.
columns = {"by": "page", "features": FEATURES, "label": "article"}
pages, articles = split_sets(known, **columns)
new_pages, new_articles = split_sets(new, **columns)

est = GraphClusterer(max_epochs=40, random_state=0).fit(pages, articles)
print(f"Mean ARI on new pages: {est.score(new_pages, new_articles):.2f}")

ClusterDisplay.from_estimator(est, new_pages[0], new_articles[0], boxes=BOX)
plt.show()

# %%
# ``join_labels`` puts the predictions back on the table's rows, with ids that no two
# pages share.
new = new.assign(found=join_labels(new, est.predict(new_pages), by="page"))
new[["page", "article", "found"]].sample(6, random_state=0)
