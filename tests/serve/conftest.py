"""Fixtures for the tests of the Postgres server."""

import pytest

from postgres_server import described, serving


@pytest.fixture(scope="module")
def server(samples):
    """`pagelake serve` on a lake of the samples."""
    with serving(samples) as server:
        yield server


@pytest.fixture(scope="module")
def relations(samples):
    return described(samples)
