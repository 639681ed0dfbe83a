"""Build the folder of real data from its public sources, which git downloads."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from preparation import (
    check_tables,
    layouts,
    points,
    records,
    texts,
    training_tables,
    vision,
    whole_tables,
)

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
    points.molecules,
    points.hopkins,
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
    training_tables.autofj,
    training_tables.affiliations,
    training_tables.ror_affiliations,
    training_tables.bib,
    training_tables.cohen,
    training_tables.categories_job_titles,
    training_tables.shiw,
    training_tables.wdc_products,
    training_tables.uk_addresses,
    check_tables.nyc_funding,
    check_tables.alaska_cameras,
    check_tables.japanese_firms,
    check_tables.poi_osm,
    check_tables.poland_panel,
    check_tables.airports,
    check_tables.journal_titles,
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
    for name in args.only:
        build = builders[name]
        folder = args.folder / "records" if build in WHOLE_TABLES else args.folder
        built = build(args.sources)
        folder.mkdir(parents=True, exist_ok=True)
        if build is points.hopkins:
            np.savez_compressed(folder / f"{name}.npz", **built)
            continue
        for title, table in (
            built if isinstance(built, dict) else {name: built}
        ).items():
            (path := folder / f"{title}.csv.gz").parent.mkdir(
                parents=True, exist_ok=True
            )
            table.to_csv(path, index=False)
            print(f"{title}.csv.gz: {len(table):,} rows", flush=True)
