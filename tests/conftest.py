"""Fixtures for every Python test."""

import pytest

from lake import BINARY, SAMPLES, Lake
from postgres_server import serving


@pytest.fixture(scope="session", autouse=True)
def _require_binary():
    if not BINARY.is_file():
        pytest.exit(f"{BINARY} is missing: run `cargo build`, or set PAGELAKE_BINARY", pytest.ExitCode.USAGE_ERROR)


@pytest.fixture
def lake(tmp_path):
    """An empty inbox, and the place for a lake that the first `ingest` or `watch` makes."""
    return Lake(tmp_path)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A lake of the samples."""
    lake = Lake(tmp_path_factory.mktemp("samples"))
    lake.run("ingest", SAMPLES)
    return lake


@pytest.fixture(scope="module")
def server(samples):
    """`pagelake serve` on a lake of the samples."""
    with serving(samples) as server:
        yield server
