"""
Support tickets by their meaning
================================

Two tickets on one topic may share no word. With ``column_types="meaning"``, a model
learns from some topics to group tickets on others.

This needs ``pip install ".[text]"``, and it downloads a sentence model of 90 MB. A
language model wrote the tickets and their labels for this example, so they are tidier
than real ones. :doc:`/benchmarks` has scores on texts by people.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd

from sksupclust import GraphClusterer

TICKETS = {
    "password": """I forgot my password; can't log in any more; locked out of my
        account; how do I reset my login; it says wrong password; need new sign-in
        details; my credentials stopped working; the reset link has expired""",
    "delivery": """where is my parcel; my order has not arrived; the courier never came;
        shipping is taking weeks; tracking shows no movement; package is late; still
        waiting for my delivery; when will the shipment get here""",
    "refund": """I want my money back; please refund this purchase; how do I get
        reimbursed; no repayment yet for my return; can you credit the amount back;
        refund has not reached my bank; I would like to be repaid; give back my cash""",
    "crash": """the app keeps crashing; it closes as soon as I open it; program freezes
        at start; the software shuts down by itself; app hangs on a white screen; it
        quits without warning; crashes since the update; the application won't start""",
    "newsletter": """stop sending me emails; unsubscribe me; too many marketing
        messages; take me off your mailing list; no more newsletters please; I get spam
        from you daily; opt me out of promotions; turn off the advertising mail""",
    "hours": """when do you open; what time do you close; are you open on Sundays;
        opening hours over the holidays; is the shop open late tonight; how early can I
        come by; what are your business hours; is the store closed tomorrow""",
    "battery": """battery drains in an hour; it won't hold a charge; the device dies by
        noon; charging takes all night; power runs out too fast; stuck at 1% when
        plugged in; battery life is terrible; it doesn't charge at all""",
    "size": """these shoes are too small; the shirt doesn't fit; need a larger size;
        trousers are far too long; can I swap for a medium; the jacket is too tight;
        your sizes run big; dress is too loose at the waist""",
    "jobs": """are you hiring; where do I send my CV; any open positions; I'd like to
        work for you; do you offer internships; status of my job application; is the
        vacancy still open; looking for a career with your company""",
    "network": """wifi keeps dropping; no internet connection; the router is offline;
        very slow broadband; can't join the wireless network; the signal is weak
        upstairs; I lose my connection every hour; modem won't go online""",
}
table = pd.Series(TICKETS, name="text").str.split(";").explode()
table = table.str.split().str.join(" ").rename_axis("topic").reset_index()

# %%
# We train on six topics, and group the tickets of the other four. The model is not told
# how many topics there are.
known, new = table[:48], table[48:]
est = GraphClusterer(column_types="meaning", random_state=0)
est.fit(known["text"].tolist(), known["topic"])

print(f"ARI on new topics: {est.score(new['text'].tolist(), new['topic']):.2f}")
new = new.assign(cluster=est.predict(new["text"].tolist()))
for cluster, texts in new.groupby("cluster")["text"]:
    print(f"{cluster}: {'; '.join(texts[:3])}")

# %%
# Each bar is a cluster that was found, and each colour is a true topic.
counts = pd.crosstab(new["cluster"], new["topic"])
_, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
counts.plot.bar(ax=ax, stacked=True, rot=0, ylabel="tickets")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
