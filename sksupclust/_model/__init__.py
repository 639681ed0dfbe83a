"""A fitted model: how a fit makes it, and how it clusters new sets."""
