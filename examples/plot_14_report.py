"""
Look at a result
================

Before you rely on some clusters, look at them. ``ClusterReport`` is one page with the
counts, the stability, the columns that mattered, and the clusters that deserve a look.
"""

# %%
# The page shows itself in a notebook, and ``write_html`` saves it. It holds rows of
# your table, so guard it as you guard the table. These persons are invented.
from sksupclust import RecordClusterer
from sksupclust.datasets import make_people
from sksupclust.inspection import ClusterReport

table, _ = make_people(500, random_state=0)
ClusterReport(RecordClusterer(), table)
