"""Annotating the texts that no earlier build has, into a cache of Parquet files."""
