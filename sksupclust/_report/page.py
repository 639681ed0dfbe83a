"""Write a survey as one HTML page, which loads nothing. Every cell is escaped here."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable
from html import escape

from sksupclust._differences import split_differences
from sksupclust._records.doubts import STABLE
from sksupclust._report.survey import Card, ColumnSummary, Survey
from sksupclust._terminal import printable

_LONGEST_CELL = 160  # characters
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 70rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem } h3 { margin: 0; font-size: 1rem }
article p { margin: .2rem 0 .5rem }
.note { background: #f1f4f8; padding: .6rem .8rem; border-radius: 6px }
.warning { background: #fff2e0 }
.scroll { overflow-x: auto } table { border-collapse: collapse }
th, td { text-align: left; vertical-align: top; padding: .2rem .7rem .2rem 0;
  border-bottom: 1px solid #e3e7ec; unicode-bidi: isolate; overflow-wrap: break-word }
th { color: #55606e; font-weight: 600; font-size: .85rem }
article { border: 1px solid #d5dae1; border-radius: 6px; padding: .7rem;
  margin: .7rem 0 }
article td { min-width: 6.5rem; max-width: 22rem }
article tbody th { position: sticky; left: 0; background: #fff }
mark { background: #ffe0a8 } meter { width: min(12rem, 20vw) }
nav { position: sticky; top: 0; z-index: 1; background: #fff; padding: .5rem 0;
  margin-top: 2rem; border-bottom: 1px solid #d5dae1 }
nav input { width: 100%; box-sizing: border-box; padding: .5rem; font: inherit }
@media (max-width: 30rem) {
  body { padding: .6rem } table { font-size: .8rem } meter { width: 2.5rem }
  th { font-size: .7rem } th, td { padding-right: .4rem } article td { min-width: 5rem }
}
"""
_SCRIPT = """
const plain = text => text.normalize("NFKD").replace(/\\p{M}/gu, "").toLowerCase();
document.querySelector("input").addEventListener("input", event => {
  const words = plain(event.target.value).split(/\\s+/);
  const cards = [...document.querySelectorAll("article")];
  for (const card of cards)
    card.hidden = !words.every(word => plain(card.textContent).includes(word));
  for (const section of document.querySelectorAll("section"))
    section.hidden = !section.querySelector("article:not([hidden])");
  document.querySelector("output").textContent =
    `${cards.filter(card => !card.hidden).length} of ${cards.length} shown`;
});
"""
_DIGEST = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
_POLICY = (
    f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_DIGEST}'"
)


def write_page(survey: Survey) -> str:
    """Return the whole page."""
    most = max(survey.sizes.values(), default=1)
    sizes = ([size, f"{n:,}", _meter(n / most)] for size, n in survey.sizes.items())
    of_columns = "column", "read as", "counts", "equal if joined", "equal if not"
    sections = (
        f"<section><h2>{title}</h2>{''.join(_card(c, survey.shown) for c in cards)}"
        "</section>"
        for title, cards in survey.sections.items()
        if cards
    )
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>sksupclust report</title><style>{_STYLE}</style></head><body>
<h1>Report</h1>
<p class="note">This page holds rows of your data. Share it as you would the table.</p>
<p>{_text(survey.counts)}</p>
{_doubt(survey.doubt)}
<h2>Columns</h2>
<p>A column counts as far as it is equal more often in joined pairs of rows than in
those that were compared and kept apart.</p>
{_table(of_columns, map(_column, survey.columns))}
<h2>Sizes</h2>
{_table(["rows", "how many", ""], sizes)}
<nav><input type="search" placeholder="Search the rows on this page"
aria-label="Search the rows on this page"> <output></output></nav>
{"".join(sections)}
<script>{_SCRIPT}</script></body></html>
"""


def _doubt(doubt: tuple[float, str] | None) -> str:
    if doubt is None:
        return ""
    text = f"The stability is {doubt[0]:.2f}. Most in doubt is {_text(doubt[1], 400)}."
    if doubt[0] >= STABLE:
        return f"<p>{text} The stability is no estimate of the accuracy.</p>"
    return (
        f'<p class="note warning">{text} Below {STABLE}, the table can be read in '
        "several ways. Answer about ten questions to settle that.</p>"
    )


def _column(column: ColumnSummary) -> list[str]:
    rates = [f"{rate:.0%}" for rate in column.rates or ()]
    return [
        _text(column.name),
        _text(column.kind),
        *([_meter(column.weight), *rates] if rates else [""] * 3),
    ]


def _card(card: Card, names: list[str]) -> str:
    lines = []
    for name, cells in zip(names, zip(*card.cells, strict=True), strict=False):
        if shown := Counter(filter(None, map(_shorten, cells))):
            # The usual value is set against the next, so that both are marked.
            usual, *others = (text for text, _ in shown.most_common(2))
            against = others[0] if others and len(cells) == 2 else usual
            marked = (
                _mark(t, against if t == usual else usual) for t in map(_shorten, cells)
            )
            lines.append([_text(name), *marked])
    return (
        f"<article><h3>{_text(card.title)}</h3> <p>{_text(card.reason, 1000)}</p>"
        f"{_table(['', *map(_text, card.names)], lines)}</article>"
    )


def _table(header: Iterable[str], lines: Iterable[list[str]]) -> str:
    top = " ".join(f"<th>{name}</th>" for name in header)
    body = "\n".join(
        f"<tr><th>{first}</th> {' '.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        for first, *cells in lines
    )
    return (
        f'<div class="scroll"><table><thead><tr>{top}</tr></thead>\n'
        f"<tbody>{body}</tbody></table></div>"
    )


def _mark(text: str, other: str) -> str:
    return "".join(
        f"<mark>{escape(piece)}</mark>" if differs else escape(piece)
        for piece, differs in split_differences(text, other)
    )


def _meter(share: float) -> str:
    return f'<meter value="{share:.2f}">{share:.0%}</meter>'


def _shorten(text: str, length: int = _LONGEST_CELL) -> str:
    return printable(text[:length]) + "\N{HORIZONTAL ELLIPSIS}" * (len(text) > length)


def _text(text: str, length: int = _LONGEST_CELL) -> str:
    return escape(_shorten(text, length))
