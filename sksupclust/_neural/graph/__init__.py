"""GraphClusterer's scorer: the edges of a set, their batches and their scores."""
