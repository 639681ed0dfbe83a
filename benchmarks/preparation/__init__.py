"""Turn each public source into the table that the benchmarks read."""
