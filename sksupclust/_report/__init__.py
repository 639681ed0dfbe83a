"""One page on which to look at a result."""
