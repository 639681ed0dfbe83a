"""Read and write tables as CSV, Excel and Parquet files."""
