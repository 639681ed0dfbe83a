"""Read users' sets and labels, in whatever form they hold them."""
