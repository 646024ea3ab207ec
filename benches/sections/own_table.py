"""What an own table that reads every page adds to the time of loading a crawl."""

from pathlib import Path

from .. import duckdb_shell
from ..crawls import write_timed_crawl
from ..manifest import row_counts
from ..process import Run
from ..race import Entrant, Race, in_turn
from ..report import Findings, at_most
from ..workspace import Workspace, clear

_TABLE = "first_headings"
_DEFINITION = '[columns]\nheading = { css = "h1" }\n'
# Not all: a selector reads no hidden text, which `headings` keeps.
_LEAST_AGREEMENT = 0.9


def measure(workspace: Workspace) -> Findings:
    options, inputs = workspace.options, workspace.folder / "crawl-for-own-table"
    pages = write_timed_crawl(inputs, options)
    plain, lake = workspace.lake_of(inputs), workspace.folder / "lake-with-own-table"
    definition = workspace.folder / f"{_TABLE}.toml"
    definition.write_text(_DEFINITION)

    def load_with_table() -> Run:
        clear(lake)
        workspace.pagelake("table", "add", definition, "--lake", lake)
        return workspace.pagelake("ingest", inputs, "--lake", lake)

    runs = in_turn("own_table", options.runs, lambda: workspace.ingest_afresh(inputs), load_with_table)
    without, with_table = Entrant.of("without", runs[0], plain), Entrant.of("with", runs[1], lake)
    faults = _faults(plain, lake, pages)
    for folder in (inputs, plain, lake):
        clear(folder)

    what = "The crawl with an own table on every page, time against without"
    return Findings(
        main_targets=[at_most(what, with_table.seconds / without.seconds, 1.5, "{:.2f}x")],
        targets=[],
        details=[
            f"The table has each page's first `h1`, which must be that in `headings` on {_LEAST_AGREEMENT:.0%} of the "
            f"pages. Other tables must have as many rows as without it. {options.runs} runs each, in turn, after one "
            "to warm up.",
            Race(without, [with_table]).table(),
        ],
        faults=faults,
    )


def _faults(plain: Path, lake: Path, pages: int) -> list[str]:
    expected = {table: rows for table, rows in row_counts(plain).items() if not table.startswith("_")}
    counts = row_counts(lake)
    faults = [
        f"With the own table, `{table}` has {counts[table]:,} rows, not {rows:,}."
        for table, rows in (expected | {_TABLE: pages}).items()
        if counts[table] != rows
    ]
    own, headings = (duckdb_shell.parquet_files(lake / table) for table in (_TABLE, "headings"))
    first = f"SELECT page_id, arg_min(text, position) AS text FROM {headings} WHERE level = 1 GROUP BY page_id"
    equal = duckdb_shell.count(f"{own} LEFT JOIN ({first}) USING (page_id) WHERE heading IS NOT DISTINCT FROM text")
    if equal < _LEAST_AGREEMENT * pages:
        faults.append(f"The own table agrees with `headings` on only {equal:,} of {pages:,} pages.")
    return faults
