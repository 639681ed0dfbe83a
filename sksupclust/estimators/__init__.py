"""Kept for pickles of format version 1, which name a class by this path."""
