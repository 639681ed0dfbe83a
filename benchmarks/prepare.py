"""Build the folder of real data from its public sources, which git downloads."""

import argparse
from pathlib import Path

from preparation import layouts, records, texts, vision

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

if __name__ == "__main__":
    builders = {build.__name__: build for build in BUILDERS}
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
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.only:
        table = builders[name](args.sources)
        table.to_csv(args.folder / f"{name}.csv.gz", index=False)
        print(f"{name}.csv.gz: {len(table):,} rows", flush=True)
