"""The parsers of the dipo library (Gessler 2026), chosen as `dipo:NAME`."""
