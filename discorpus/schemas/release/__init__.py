"""Published datasets: their Arrow schemas, their manifest, and how to open one.

Everything here works with pyarrow and the standard library alone, as on a bare GPU node.
"""
