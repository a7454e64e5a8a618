"""Looking at, checking and tidying the releases of a dataset."""
