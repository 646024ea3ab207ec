"""Adds users' tables to a lake, and reads them back."""

import json
from collections import Counter

import duckdb


def add(lake, name, text, **options):
    """Runs `table add` on a file of this name and content."""
    file = lake.folder / name
    file.write_text(text)
    return lake.run("table", "add", file, **options)


def listed(lake):
    """`table list` by name."""
    return {table["name"]: table for table in json.loads(lake.run("table", "list", "--format", "json").stdout)}


def page(number, title="A page", body="", day=1):
    """A saved page of a fictional shop, captured on a day of January 2026."""
    return (
        f"<!DOCTYPE html><html><!--\n Page saved with SingleFile\n url: https://shop.example/{number}\n"
        f" saved date: Thu Jan {day:02} 2026 09:00:00 GMT+0000 (Coordinated Universal Time)\n-->"
        f"<head><title>{title}</title></head><body>{body}</body></html>"
    )


def duckdb_rows(folder, query, tables):
    """DuckDB's answer to a query over some of the tables in a folder, as a multiset."""
    with duckdb.connect() as connection:
        for table in tables:
            connection.execute(f"CREATE VIEW {table} AS FROM '{folder}/{table}/*.parquet'")
        return Counter(map(repr, connection.execute(query).fetchall()))


def rows_of(folder, table):
    return duckdb_rows(folder, f"FROM {table}", [table])
