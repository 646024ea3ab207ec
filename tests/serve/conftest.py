"""Fixtures for the tests of the Postgres server."""

import pytest

from postgres_server import described


@pytest.fixture(scope="module")
def relations(samples):
    return described(samples)
