"""The example notebooks, run from top to bottom on the package in the checkout."""

import os

import nbformat
import pytest
from nbclient import NotebookClient

from lake import BINARY, REPOSITORY, TIMEOUT_SECONDS

EXAMPLES = REPOSITORY / "python/examples"


def run(name, tmp_path):
    """Each output with its cell's id. None may be a warning."""
    notebook = nbformat.read(EXAMPLES / name, as_version=4)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PAGELAKE_", "MPLBACKEND"))}
    own = {"PAGELAKE_BINARY": str(BINARY), "PYTHONPATH": str(REPOSITORY / "python"), "IPYTHONDIR": str(tmp_path)}
    NotebookClient(notebook, timeout=TIMEOUT_SECONDS).execute(cwd=EXAMPLES, env=inherited | own)
    outputs = [(cell.id, output) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for _, output in outputs if "Warning:" in output.get("text", "")] == []
    assert [output for _, output in outputs if output.output_type == "error"] == []
    return outputs


def shown(outputs, media_type):
    """What each cell shows in a media type, by the cell's id."""
    return {cell: output.data[media_type] for cell, output in outputs if media_type in output.get("data", {})}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_is_committed_without_outputs(path):
    assert [cell.id for cell in nbformat.read(path, as_version=4).cells if cell.get("outputs")] == []


def test_the_notebook_on_pull_requests_shows_the_lake_and_draws_its_plots(tmp_path):
    outputs = run("pull_requests.ipynb", tmp_path)
    assert list(shown(outputs, "text/html")) == ["open"]
    assert list(shown(outputs, "image/png")) == ["time-to-merge", "review-load", "who-reviews-whom"]


def test_the_notebook_on_prices_draws_its_chart_and_finds_what_is_within_budget(tmp_path):
    outputs = run("prices.ipynb", tmp_path)
    assert list(shown(outputs, "image/png")) == ["chart"]
    texts = shown(outputs, "text/plain")
    assert texts["prices"].splitlines()[3].split() == ["2", "Glass", "teapot", "2026-01-19", "09:00:00+00:00", "21.0"]
    assert [line.split()[1:] for line in texts["wishes"].splitlines()[1:]] == [
        ["Glass", "teapot", "14.9", "15"],
        ["Iron", "teapot", "54.0", "55"],
    ]
