"""Made-up newspaper pages: text boxes that belong to articles."""

from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from sksupclust.datasets._sizes import LabelledSets, Seed, Size, draw_sizes

# x0, y0, x1, y1, font size, characters
_Box = tuple[float, float, float, float, float, float]

_MARGIN, _GUTTER, _LEADING = 0.03, 0.012, 0.005
_BODY_FONT, _CAPTION_FONT = 9.0, 7.5
_CHARACTERS_PER_PAGE = 2e6  # of one-point type


class _Region(NamedTuple):
    """An article's place: whole columns, from ``top`` down to ``bottom``."""

    first_column: int
    n_columns: int
    top: float
    bottom: float

    @property
    def area(self) -> float:
        return self.n_columns * (self.top - self.bottom)


def make_page_sets(
    n_sets: int = 100,
    *,
    n_elements: Size = (25, 60),
    n_clusters: Size = (3, 9),
    random_state: Seed = None,
) -> LabelledSets:
    """Make synthetic newspaper pages of text boxes, one cluster an article.

    A page of four to six columns is cut into rectangular articles. An article has a
    headline across its width and paragraphs in its columns; some have a gap for a
    picture, with a caption below. These pages are made up, and far tidier than real
    ones: a score on them says little about real newspapers.

    Parameters
    ----------
    n_sets : int, default=100
        The number of pages.
    n_elements : int or (int, int), default=(25, 60)
        The text boxes on a page, or an inclusive range to draw that number from.
    n_clusters : int or (int, int), default=(3, 9)
        The articles on a page, or an inclusive range. Every article gets a box, so a
        page has no more articles than boxes.
    random_state : int, RandomState or None, default=None
        An integer makes the result reproducible.

    Returns
    -------
    sets : list of ndarray of shape (n_elements, 6)
        The boxes, in random order. The columns are ``x0, y0`` (lower left corner),
        ``x1, y1`` (upper right), both as shares of the page, then ``font_size`` in
        points and ``n_chars``.
    labels : list of ndarray of shape (n_elements,)
        The article of each box.

    Examples
    --------
    >>> from sksupclust.datasets import make_page_sets
    >>> sets, labels = make_page_sets(2, n_elements=30, n_clusters=5, random_state=0)
    >>> sets[0].shape, len(set(labels[0]))
    ((30, 6), 5)
    """
    rng = check_random_state(random_state)
    sets, labels = [], []
    for n, k in zip(*draw_sizes(n_sets, n_elements, n_clusters, rng), strict=True):
        edges = np.linspace(_MARGIN, 1 - _MARGIN, rng.randint(4, 7) + 1).tolist()
        regions = _cut_page(len(edges) - 1, k, rng)
        areas = np.array([region.area for region in regions])
        counts = 1 + rng.multinomial(n - k, areas / areas.sum())
        boxes = [
            box
            for region, count in zip(regions, counts, strict=True)
            for box in _lay_out(region, count, edges, rng)
        ]
        order = rng.permutation(n)
        sets.append(np.array(boxes)[order])
        labels.append(np.arange(k).repeat(counts)[order])
    return sets, labels


def _cut_page(n_columns: int, count: int, rng: np.random.RandomState) -> list[_Region]:
    """Cut one of the larger regions in two, until there are ``count``."""
    regions = [_Region(0, n_columns, 1 - _MARGIN, _MARGIN)]
    while len(regions) < count:
        sizes = [region.area for region in regions] * rng.uniform(0.4, 1, len(regions))
        first, width, top, bottom = regions.pop(int(np.argmax(sizes)))
        if width > 1 and rng.random() < 0.4:
            left = rng.randint(1, width)
            regions.append(_Region(first, left, top, bottom))
            regions.append(_Region(first + left, width - left, top, bottom))
        else:
            cut = bottom + (top - bottom) * rng.uniform(0.3, 0.7)
            regions.append(_Region(first, width, top, cut))
            regions.append(_Region(first, width, cut, bottom))
    return regions


def _lay_out(
    region: _Region, count: int, edges: list[float], rng: np.random.RandomState
) -> list[_Box]:
    """Fill a region with exactly ``count`` boxes."""
    first, n_columns, top, bottom = region
    boxes = []

    def place(start: int, stop: int, upper: float, lower: float, font: float) -> None:
        x0, x1 = edges[first + start], edges[first + stop] - _GUTTER
        lower += min(_LEADING, (upper - lower) / 4)
        capacity = _CHARACTERS_PER_PAGE * (x1 - x0) * (upper - lower) / font**2
        boxes.append(
            (x0, lower, x1, upper, font, np.ceil(capacity * rng.uniform(0.7, 1)))
        )

    if count > 1:
        font = round(rng.uniform(11, 18) + 4 * n_columns)
        below = top - min(font * rng.randint(1, 3) / 1000, (top - bottom) / 3)
        place(0, n_columns, top, below, font)
        top = below
    tops = np.full(n_columns, top)
    if count > n_columns + 1 and rng.random() < 0.5:
        start = rng.randint(n_columns)
        stop = rng.randint(start, n_columns) + 1
        picture_ends = top - (top - bottom) * rng.uniform(0.25, 0.5)
        tops[start:stop] = picture_ends - min(0.025, (top - bottom) / 8)
        place(start, stop, picture_ends, tops[start], _CAPTION_FONT)

    # With fewer paragraphs than columns, a paragraph spans several.
    n_paragraphs = count - len(boxes)
    spans = np.array_split(np.arange(n_columns), min(n_columns, n_paragraphs))
    shares = np.full(len(spans), 1 / len(spans))
    extras = rng.multinomial(n_paragraphs - len(spans), shares)
    for span, extra in zip(spans, extras, strict=True):
        upper = tops[span].min()
        for height in (upper - bottom) * rng.dirichlet(np.full(1 + extra, 4)):
            place(span[0], span[-1] + 1, upper, upper - height, _BODY_FONT)
            upper -= height
    return boxes
