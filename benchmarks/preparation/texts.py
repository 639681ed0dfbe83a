"""Chat messages and short requests."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from preparation.sources import Repository

MESSAGE = re.compile(r"\[(\d\d):(\d\d)\] +(?:<(.*?)>|\* (\S+)) ?(.*)")
HOST_MASK = re.compile(r" \[[^\]]*@[^\]]*\] +")
EMAIL = re.compile(r"[\w.+=-]+@[\w-]+\.[\w.-]+")


def _read_log(log: str) -> pd.DataFrame:
    """Parse each line. Minutes count from the first, on a clock of 12 or 24 hours."""
    rows = []
    for line in log.rstrip("\n").split("\n"):
        if message := MESSAGE.fullmatch(line):
            hour, minute, speaker, actor, text = message.groups()
            rows.append((60 * int(hour) + int(minute), speaker or actor, 0, text))
        else:
            rows.append((None, line.split()[1], 1, HOST_MASK.sub(" ", line)))
    table = pd.DataFrame(rows, columns=["minute", "speaker", "system", "text"])
    period = 1440 if table.minute.max() >= 13 * 60 else 720
    steps = table.minute.ffill().diff().fillna(0) % period
    return table.assign(
        minute=steps.cumsum().astype(int),
        text=[EMAIL.sub("EMAIL", text) for text in table.text],
    )


def chat(sources: Path) -> pd.DataFrame:
    """Read the labelled lines of the Ubuntu IRC logs, with the official split."""
    source, logs = Repository("jkkummerfeld/irc-disentanglement", sources), []
    for part, split in (("train", "train"), ("dev", "val"), ("test", "test")):
        gold = source.text(f"data/gold.{part}.clusters.txt").splitlines()
        lines = pd.DataFrame(
            (name, label, int(line))
            for label, (name, members) in enumerate(one.split(":") for one in gold)
            for line in members.split()
        ).set_axis(["name", "label", "line"], axis=1)
        for path in source.files(f"data/{part}"):
            if path.endswith(".ascii.txt"):
                set_id = Path(path).name.removesuffix(".ascii.txt")
                labelled = lines[lines.name == set_id.split(".")[0]].sort_values("line")
                labelled = labelled[labelled.line >= 1000]  # the rest is context
                log = labelled.join(_read_log(source.text(path)), on="line")
                logs.append(log.assign(set_id=set_id, split=split))
    columns = ["label", "line", "minute", "speaker", "system", "text"]
    return pd.concat(logs)[["set_id", "split", *columns]]


def intents(sources: Path) -> pd.DataFrame:
    """CLINC150's texts, with 50 random intents kept for the test."""
    source = Repository("clinc/oos-eval", sources)
    parts = json.load(source.open("data/data_full.json"))
    table = pd.DataFrame(
        parts["train"] + parts["val"] + parts["test"], columns=["text", "intent"]
    )
    domains = json.load(source.open("data/domains.json"))
    domain = {intent: name for name, some in domains.items() for intent in some}
    unseen = np.random.default_rng(0).permutation(sorted(domain))[:50]
    return table.assign(
        split=np.where(table.intent.isin(unseen), "test", "train"),
        domain=table.intent.map(domain),
    )[["split", "domain", "intent", "text"]]
