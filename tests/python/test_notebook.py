"""The example notebook, run from top to bottom on the package in the checkout."""

import os

import nbformat
from nbclient import NotebookClient

from lake import BINARY, REPOSITORY, TIMEOUT_SECONDS

NOTEBOOK = REPOSITORY / "python/examples/pull_requests.ipynb"


def test_the_notebook_is_committed_without_outputs():
    assert [cell.id for cell in nbformat.read(NOTEBOOK, as_version=4).cells if cell.get("outputs")] == []


def test_the_notebook_shows_the_lake_and_draws_its_plots_without_warnings(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PAGELAKE_", "MPLBACKEND"))}
    own = {"PAGELAKE_BINARY": str(BINARY), "PYTHONPATH": str(REPOSITORY / "python"), "IPYTHONDIR": str(tmp_path)}
    NotebookClient(notebook, timeout=TIMEOUT_SECONDS).execute(cwd=NOTEBOOK.parent, env=inherited | own)

    outputs = [(cell.id, output) for cell in notebook.cells for output in cell.get("outputs", [])]

    def cells_that_show(media_type):
        return [cell for cell, output in outputs if media_type in output.get("data", {})]

    assert cells_that_show("text/html") == ["open"]
    assert cells_that_show("image/png") == ["time-to-merge", "review-load", "who-reviews-whom"]
    assert [output.text for _, output in outputs if "Warning:" in output.get("text", "")] == []
