"""All that needs torch: the networks, their training, and the scorers on them."""
