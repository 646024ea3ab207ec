"""Fixtures for the Python package, which is imported from the checkout and runs the real binary."""

import os

import pagelake
import pytest

from lake import BINARY, SAMPLES


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    """The package's commands inherit the folder and the variables, which must not be the developer's."""
    for name in [name for name in os.environ if name.startswith("PAGELAKE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PAGELAKE_BINARY", str(BINARY))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def samples(lake):
    lake.run("ingest", SAMPLES)
    with pagelake.open(lake.root) as opened:
        yield opened
