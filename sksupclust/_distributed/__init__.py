"""Cluster one table of records on Dask, by the steps of ``_records``."""
