"""How two elements relate: distances, users' pair functions, and the graph of a set."""
