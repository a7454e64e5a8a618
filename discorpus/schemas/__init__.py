"""The vocabulary shared by every other package. Imports nothing else of ours."""
