"""One module a subject. Each imports its heavy libraries inside the command, to keep `--help` quick."""
