"""Fixtures for the tests of the Postgres server."""

import pytest

from browser import chromium
from postgres_server import described


@pytest.fixture(scope="module")
def relations(samples):
    return described(samples)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
