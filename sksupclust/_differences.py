"""Mark where two texts differ, for a person who compares them."""

from difflib import SequenceMatcher

_LONGEST_COMPARED, _ALIKE = 300, 0.6  # characters; and a share of those


def split_differences(text: str, other: str) -> list[tuple[str, bool]]:
    """Cut a text into pieces, each with whether the other text lacks it.

    Unlike texts differ as a whole, and a gap differs from nothing.
    """
    if not (text and other) or text.casefold() == other.casefold():
        return [(text, False)]
    one, two = ([c.casefold() for c in t[:_LONGEST_COMPARED]] for t in (text, other))
    matcher = SequenceMatcher(None, one, two, autojunk=False)
    if matcher.ratio() < _ALIKE:
        return [(text, True)]
    pieces = [(text[i:j], tag != "equal") for tag, i, j, *_ in matcher.get_opcodes()]
    rest = (
        text[_LONGEST_COMPARED:],
        text[_LONGEST_COMPARED:] != other[_LONGEST_COMPARED:],
    )
    return [piece for piece in [*pieces, rest] if piece[0]]
