"""Link the rows of a list to those of a reference."""
