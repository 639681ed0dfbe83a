"""Print users' text such that it cannot steer a terminal."""

_JOINERS = "\u200c\u200d"  # which several scripts spell with


def printable(text: str) -> str:
    """Return a text as one line, with control characters spelled out."""
    return "".join(
        c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1]
        for c in " ".join(text.split())
    )
