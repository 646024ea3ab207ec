"""Reads a table's folder over and over as a notebook would, with no lock and without resolving the path.

Run it in a process of its own. The libraries are imported late, so that their threads start only there.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter


@dataclass
class Tally:
    """The reads of one library."""

    seconds: list[float] = field(default_factory=list)
    # For each read, 0 if it failed or found no files.
    rows: list[int] = field(default_factory=list)


def read_in_turn(folder: Path, seconds: float) -> dict[str, Tally]:
    """Reads the whole table with each library in turn for so long, and at least once."""
    import duckdb
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    readers: dict[str, Callable[[], int]] = {
        "pandas": lambda: len(pd.read_parquet(folder)),
        "Polars": lambda: len(pl.read_parquet(folder)),
        "DuckDB": lambda: len(duckdb.read_parquet(f"{folder}/*.parquet").to_arrow_table()),
    }
    tallies = {name: Tally() for name in readers}
    deadline = perf_counter() + seconds
    while True:
        for name, read in readers.items():
            start = perf_counter()
            try:
                rows = read()
            except (OSError, pa.ArrowException, pl.exceptions.PolarsError, duckdb.Error):
                rows = 0
            tallies[name].seconds.append(perf_counter() - start)
            tallies[name].rows.append(rows)
        if perf_counter() >= deadline:
            return tallies
