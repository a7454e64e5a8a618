"""`discorpus evaluate generator`: files of outputs in, JSON and a page out. Nothing here uses Prefect."""
