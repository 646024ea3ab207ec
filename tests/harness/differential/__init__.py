"""Differential testing: the same SQL on pagelake, PostgreSQL and DuckDB, over the same rows.

`tables` makes the rows, `grammar` and `generator` write random queries, and `engines` runs and compares them.
"""
