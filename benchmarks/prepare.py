"""Build the folder of real data from its public sources, which git downloads."""

import argparse
from pathlib import Path

from preparation import layouts, records, texts, vision, whole_tables

BUILDERS = [
    records.citations,
    records.products,
    records.people,
    records.authors,
    texts.chat,
    texts.intents,
    layouts.receipts,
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
