"""Text boxes of newspaper pages."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from statistics import mode
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from preparation.sources import Repository
from sksupclust.datasets._sources import sort_from_top

BOX = ["x0", "y0", "x1", "y1"]
EDITIONS = {
    "altomator/EN-data_mining": ["Scripts/Perl/DOCS", "Scripts/XSLT/DOCS"],
    "altomator/Image_Retrieval": ["OCR/OLR-BnF", "OCR/OLR-EN"],
    "impresso/impresso-text-acquisition": [
        "text_preparation/data/sample_data/BNF-EN",
        "text_preparation/data/sample_data/Luxembourg/public_domain_006",
    ],
}
TEST_EDITIONS = [
    "18140402_1",
    "18840430_02_1",
    "19011122_1",
    "19011125_1",
    "19040807_1",
    "19181217_1",
    "4600034",
]
GROUPS = {"ARTICLE", "ADVERTISEMENT", "TITLE_SECTION", "TITLESECTION"}


def _articles(division: Any, article: str | None = None) -> Iterator[tuple[str, str]]:
    """Pair each block below a division of a METS file with its outermost article."""
    if article is None and division.get("TYPE", "").upper() in GROUPS:
        article = division.get("ID")
    for child in division:
        if child.tag.endswith("area"):
            yield child.get("BEGIN"), article or child.get("BEGIN")
        yield from _articles(child, article)


def _text_boxes(alto: Any, article_of: dict[str, str]) -> Iterator[tuple]:
    """Describe those text blocks of a page that are in the edition's structure."""
    page = alto.find(".//{*}Page")
    size = np.array([page.get("WIDTH"), page.get("HEIGHT")], float)
    fonts = {
        style.get("ID"): float(style.get("FONTSIZE"))
        for style in alto.iterfind(".//{*}TextStyle")
    }

    def font_size(element: Any) -> float:
        styles = element.get("STYLEREFS", "").split()
        return next((fonts[style] for style in styles if style in fonts), 0.0)

    parents = {child: parent for parent in page.iter() for child in parent}
    for block in page.iterfind(".//{*}TextBlock"):
        words = block.findall(".//{*}String")
        if not words:
            continue
        outer = block
        while outer.get("ID") not in article_of and parents[outer].tag.endswith(
            "Block"
        ):
            outer = parents[outer]
        if outer.get("ID") not in article_of:
            continue
        corner = np.array([block.get("HPOS"), block.get("VPOS")], float)
        extent = np.array([block.get("WIDTH"), block.get("HEIGHT")], float)
        sizes = [font_size(word) or font_size(block) for word in words]
        yield (
            article_of[outer.get("ID")],
            *corner / size,
            *(corner + extent) / size,
            mode(sizes),
            sum(len(word.get("CONTENT")) for word in words),
        )


def newspapers(sources: Path) -> pd.DataFrame:
    """Sample editions in METS/ALTO; seven are kept for the test."""
    rows = []
    for name, folders in EDITIONS.items():
        source = Repository(name, sources)
        paths = [path for folder in folders for path in source.files(folder)]
        for path in paths:
            if not (path.lower().endswith("-mets.xml") or "/toc/M" in path):
                continue
            home = posixpath.dirname(path).removesuffix("/toc")
            edition = posixpath.basename(home)
            article_of = dict(_articles(ElementTree.parse(source.open(path)).getroot()))
            folders = tuple(f"{home}/{inner}/" for inner in ("ALTO", "ocr", "text"))
            pages = [p for p in paths if p.startswith(folders) and p.endswith(".xml")]
            for number, page in enumerate(pages, start=1):
                boxes = _text_boxes(ElementTree.parse(source.open(page)), article_of)
                rows += [(f"{edition}_p{number:02}", edition, *box) for box in boxes]
    columns = ["page", "issue", "article", *BOX, "font_size", "n_chars"]
    table = pd.DataFrame(rows, columns=columns)
    table = table[table.page.duplicated(keep=False)]  # one box is nothing to group
    is_test = table.issue.isin(TEST_EDITIONS)
    table.insert(2, "split", np.where(is_test, "test", "train"))
    return sort_from_top(table, "page", "article")
