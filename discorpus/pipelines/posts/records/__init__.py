"""Reading and cleaning the sources once, into Parquet parts in the private folder."""
