"""Build the folder of real data from its public sources, which git downloads."""

import argparse
from pathlib import Path

import pandas as pd
from preparation import layouts, records, texts, vision, whole_tables

from sksupclust.datasets._sources import DOWNLOADS


def people(sources: Path) -> pd.DataFrame:
    """Download the table of ``load_people``, with its large part."""
    return DOWNLOADS["people"].fetch()


def receipts(sources: Path) -> pd.DataFrame:
    """Download the table of ``load_receipts``."""
    return DOWNLOADS["receipts"].fetch()


BUILDERS = [
    records.citations,
    records.products,
    people,
    records.authors,
    texts.chat,
    texts.intents,
    receipts,
    layouts.newspapers,
    vision.tracks,
    vision.adelaide,
]
WHOLE_TABLES = [
    whole_tables.foreigners,
    whole_tables.febrl3,
    whole_tables.census,
    whole_tables.restaurants,
    whole_tables.dblp_acm,
    whole_tables.amazon_google,
    whole_tables.musicbrainz_20k,
    whole_tables.musicbrainz_116k,
    whole_tables.shopee,
    whole_tables.imdb_tmdb_tvdb,
]

if __name__ == "__main__":
    builders = {build.__name__: build for build in BUILDERS + WHOLE_TABLES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the data")
    parser.add_argument("--only", nargs="+", choices=builders, default=builders)
    parser.add_argument(
        "--sources",
        type=Path,
        default=Path(".cache", "sources"),
        help="where to keep the repositories",
    )
    args = parser.parse_args()
    (args.folder / "records").mkdir(parents=True, exist_ok=True)
    for name in args.only:
        build = builders[name]
        folder = args.folder / "records" if build in WHOLE_TABLES else args.folder
        table = build(args.sources)
        table.to_csv(folder / f"{name}.csv.gz", index=False)
        print(f"{name}.csv.gz: {len(table):,} rows", flush=True)
