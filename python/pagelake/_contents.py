"""A lake's table of contents: its tables and views, with their columns."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TypedDict

from pagelake._command import run_command

_LEFT = ' style="text-align: left; vertical-align: top"'
_RIGHT = ' style="text-align: right; vertical-align: top"'


class Column(TypedDict):
    name: str
    type: str
    description: str


class Relation(TypedDict):
    """A table or a view, as `pagelake schema` describes it."""

    name: str
    kind: str
    description: str
    columns: list[Column]


def read_contents(folder: Path | str, settings: Mapping[str, str]) -> list[Relation]:
    """The tables and views that SQL sees in a version. `settings` are environment variables."""
    relations: list[Relation] = json.loads(
        run_command(["--lake", str(folder), "schema", "--format", "json"], variables=settings)
    )
    return relations


def contents_html(relations: Sequence[Relation], rows: Mapping[str, int]) -> str:
    """A row for each, which unfolds to its columns."""
    body = "".join(_row_html(relation, rows.get(relation["name"], 0)) for relation in relations)
    head = f"<tr><th{_LEFT}>name</th><th{_RIGHT}>rows</th><th{_LEFT}>description</th></tr>"
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def _row_html(relation: Relation, rows: int) -> str:
    size = "view" if relation["kind"] == "view" else f"{rows:,}"
    columns = "".join(
        f"<li><code>{escape(column['name'])}</code> ({escape(column['type'])}) {escape(column['description'])}</li>"
        for column in relation["columns"]
    )
    details = f"<details><summary>{escape(relation['description']) or 'Columns'}</summary><ul>{columns}</ul></details>"
    return f"<tr><td{_LEFT}>{escape(relation['name'])}</td><td{_RIGHT}>{size}</td><td{_LEFT}>{details}</td></tr>"
