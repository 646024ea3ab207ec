"""The expected results in the `sqllogictest` files are PostgreSQL's. `cargo test` holds pagelake to the same files."""

import pytest

import slt
from real_postgres import empty_postgres


@pytest.fixture(scope="module")
def postgres():
    with empty_postgres() as server:
        yield server


@pytest.mark.parametrize("path", slt.FILES, ids=lambda path: path.stem)
def test_postgres_gives_the_expected_results(postgres, path):
    assert path.read_text(encoding="utf-8") == slt.with_postgres_results(postgres, path)
