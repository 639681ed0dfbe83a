"""Made-up records of people, with the errors and gaps of a real register."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd

import sksupclust
from sksupclust._records import table_model
from tests.helpers import fitted_once, tiny

SYLLABLES = [a + b for a in "bdklmnrstv" for b in "aeiou"]


def make_records(n_people, seed):
    """Return a table in which a person has one to four rows, and its labels."""
    rng = np.random.default_rng(seed)

    def word(n_syllables):
        return "".join(rng.choice(SYLLABLES, n_syllables))

    def mistype(text):
        at = rng.integers(1, len(text))
        return text[:at] + "x" + text[at + 1 :] if rng.random() < 0.5 else text

    rows, labels = [], []
    for person in range(n_people):
        name, born = f"{word(2)} {word(3)}", np.datetime64(int(rng.integers(9000)), "D")
        town, zip_code = f"town {rng.integers(8)}", rng.integers(10_000, 99_999)
        for _ in range(rng.integers(1, 5)):
            known = [str(born), town, float(zip_code)]
            known = [value if rng.random() < 0.8 else None for value in known]
            rows.append([mistype(name), *known, rng.random()])
            labels.append(person)
    table = pd.DataFrame(rows, columns=["name", "born", "town", "zip", "noise"])
    order = rng.permutation(len(table))
    return table.iloc[order].reset_index(drop=True), np.array(labels)[order]


def make_namesakes(n_names, n_each):
    """Return such a table in which ``n_each`` people share each name."""
    table, y = make_records(n_names, 2)
    names = table.groupby(y).name.first().to_numpy()
    parts = [make_records(n_names, 3 + at) for at in range(n_each)]
    X = pd.concat([T.assign(name=names[ids]) for T, ids in parts], ignore_index=True)
    return X, np.concatenate([ids + n_names * at for at, (_, ids) in enumerate(parts)])


def linker(name):
    """Return a copy of "Graph", "Pair" or "Record", trained on a table of records."""
    return pickle.loads(_linker(name))


@fitted_once
def _linker(name):
    cls = getattr(sksupclust, f"{name}Clusterer")
    est = tiny(cls) if name == "Graph" else cls(random_state=0)
    return pickle.dumps(est.fit(*make_records(100, 0)))


def make_lookalikes(n_things, seed):
    """Return a table of so few values that a large one has rows alike by chance."""
    rng, y = np.random.default_rng(seed), np.arange(5 * n_things) // 5
    words = [a + b for a in SYLLABLES for b in SYLLABLES]
    words = np.random.default_rng(0).permutation(words)[:100]
    X = pd.DataFrame(rng.choice(words, (n_things, 5))[y], columns=[*"abcde"])
    dirt = rng.random(X.shape)
    return X.mask(dirt < 0.35, None).mask(dirt > 0.9, rng.choice(words, X.shape)), y


def well_taught():
    """Return a model of ``make_lookalikes`` that has had enough labels to adapt."""
    return sksupclust.RecordClusterer(random_state=0).fit(*make_lookalikes(150, 0))


def without_adaptation(est):
    est = copy.deepcopy(est)
    est._model.scorer.model = replace(est._model.scorer.model, adapter=None)
    return est


def with_settings(est, **settings):
    """Return a copy that treats a small table as it would a larger one."""
    scorer = (est := copy.deepcopy(est))._model.scorer
    changed = scorer.model.settings._replace(**settings)
    scorer.model = replace(scorer.model, settings=changed)
    return est


def make_every_type(n_people, seed, n_names=None):
    """Return ``make_records``' people with every column type, as a dict of lists.

    The last rows are a copy, and a blank one. With ``n_names``, people share names.
    """
    table, y = make_records(n_people, seed)
    rng, n = np.random.default_rng(seed), len(y)

    def of_each_person(draw):
        values = [draw() for _ in range(n_people)]
        return [values[person] if rng.random() < 0.85 else None for person in y]

    def words(count):
        return ["".join(rng.choice(SYLLABLES[:12], 2)) for _ in range(count)]

    if n_names:
        table["name"] = table.name.groupby(y).first().to_numpy()[y % n_names]
    table["friends"] = of_each_person(lambda: words(3))
    table["note"] = of_each_person(
        lambda: " ".join([*words(12), f"x{rng.integers(999)}-b"])
    )
    table["member"] = of_each_person(lambda: bool(rng.integers(2)))
    table["face"] = [
        None if face is None else (face + rng.normal(0, 0.4, 4)).round(3).tolist()
        for face in of_each_person(lambda: rng.normal(size=4))
    ]
    table["empty"] = None
    table = table.reindex([*range(n), 0, n]).astype(object)
    return table.where(table.notna(), None).to_dict("list"), [*y, y[0], n_people]


def make_lists(n_things, seed):
    """Return two lists of titles, each with no duplicates but with lookalikes."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(w) for w in rng.choice(SYLLABLES, (4 * n_things, 3))])
    titles = words.reshape(-1, 4)
    titles[1::2, :3] = titles[::2, :3]
    full = [" ".join(title) for title in titles]
    shared = np.flatnonzero(rng.random(n_things) < 0.6)
    retyped = [full[at][:4] + full[at][4 + at % 2 :] for at in shared]
    sources = ["shop"] * n_things + ["web"] * len(shared)
    table = pd.DataFrame({"title": full + retyped, "source": sources})
    return table, np.r_[:n_things, shared]


def make_chains(n_chains, length):
    """Return rows of ten words, each with one word that the row before it lacks."""
    rng = np.random.default_rng(length)
    words = rng.choice(SYLLABLES, (n_chains, length + 10, 3))
    chains = [["".join(word) for word in chain] for chain in words]
    texts = [" ".join(chain[at : at + 10]) for chain in chains for at in range(length)]
    return pd.DataFrame({"text": texts}), np.arange(len(texts)) // length


def count_far_pairs(monkeypatch):
    """Return a list that gets the number of each draw's pairs."""
    counts, draw = [], table_model.draw_far_pairs

    def count(*arguments):
        counts.append(len((pairs := draw(*arguments))[0]))
        return pairs

    monkeypatch.setattr(table_model, "draw_far_pairs", count)
    return counts


def make_branches(n_firms):
    """Return firms with two branches each, which may be one thing or two."""
    rng, y = np.random.default_rng(0), np.arange(2 * n_firms) // 2
    words = np.array(["".join(w) for w in rng.choice(SYLLABLES, (4 * n_firms, 3))])
    names = [" ".join(pair) for pair in words[: 2 * n_firms].reshape(-1, 2)]
    streets = [f"{rng.integers(1, 200)} {word} road" for word in words[2 * n_firms :]]
    names = np.char.add(np.array(names)[y], [" north", " south"] * n_firms)
    return pd.DataFrame({"name": names, "address": streets}), y
