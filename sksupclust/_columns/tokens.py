"""Split texts into words and list items."""

import re

# Not \W, which would cut the words of many scripts at their vowel signs.
_SEPARATORS = re.compile(r"[\s!-/:-@\[-`{-~\u00a1-\u00bf\u2000-\u206f\u3000-\u3004]+")
_LIST_SEPARATORS = re.compile("[,;|\u060c\u3001]")


def squeeze(text: str) -> str:
    """Remove spaces and punctuation."""
    return _SEPARATORS.sub("", text)


def split_plain_words(text: str) -> list[str]:
    """Cut at spaces and punctuation."""
    return _SEPARATORS.sub(" ", text).split()


def split_items(text: str) -> list[str]:
    """Cut a list into its items; the order of an item's words does not matter."""
    items = _LIST_SEPARATORS.split(text)
    return [" ".join(sorted(split_plain_words(item))) for item in items]
