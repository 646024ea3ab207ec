"""Fixtures for the tests of the servers."""

import pytest

from browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
