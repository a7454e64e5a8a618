"""Sources, storage, Prefect flows, reports and the command line."""
