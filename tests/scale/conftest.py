"""Fixtures for every check beyond one machine."""

import itertools
import os

import pytest
from cluster import start_cluster
from seaweed import BUCKET, KEY, REGION, SECRET, Seaweed

from lake import SAMPLES, TABLES, Lake, product_page


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    """The S3 server, not yet started."""
    return Seaweed(tmp_path_factory.mktemp("s3"))


@pytest.fixture(scope="session", autouse=True)
def _sealed_environment(seaweed, tmp_path_factory):
    """Every process inherits this, so none can find the developer's credentials, a metadata service or AWS."""
    variables = {
        "HOME": str(tmp_path_factory.mktemp("home")),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": REGION,
        "AWS_ENDPOINT_URL": seaweed.endpoint,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "WEED_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def s3(seaweed):
    """The S3 server, running."""
    try:
        seaweed.start()
        yield seaweed
    finally:
        seaweed.kill()


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The samples, two products' pages, two pages with one text and two rejected files, in several files per table."""
    lake = Lake(tmp_path_factory.mktemp("samples"))
    dumps = sorted(path for path in SAMPLES.rglob("*") if path.is_file() and path.suffix != ".toml")
    for batch in range(2):
        lake.move_in(f"note-{batch}.txt", f"note {batch} is not a dump")
        lake.move_in(f"kettle-{batch}.html", product_page(f"Kettle {batch}"))
        lake.move_in(f"copy-{batch}.html", f"<title>Copy {batch}</title><p>The ferry leaves at noon.</p></html>")
        lake.run("ingest", *lake.inbox.glob(f"*-{batch}.*"), *dumps[batch::2], status=3)
    assert [table for table in TABLES if len(lake.files(table)) < 2] == []
    return lake


@pytest.fixture(scope="session")
def lake_at(tmp_path_factory):
    """Gives the `Lake` for an export's folder or URL."""

    def at(location):
        lake = Lake(tmp_path_factory.mktemp("reader"))
        lake.root = location
        return lake

    return at


@pytest.fixture(scope="session")
def new_prefix(s3, lake_at):  # noqa: ARG001 (a prefix needs its server)
    """Gives the `Lake` for a prefix of the bucket that holds nothing yet."""
    numbers = itertools.count()
    return lambda: lake_at(f"s3://{BUCKET}/exports/{next(numbers)}")


@pytest.fixture(scope="session")
def bucket(samples, new_prefix):
    """The samples' export in the bucket, for tests that only read."""
    export = new_prefix()
    samples.run("export", export.root)
    return export


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A Ballista scheduler and two executors."""
    with pytest.MonkeyPatch.context() as patch:
        # Unlike pagelake, Ballista's servers refuse an http:// endpoint without this.
        patch.setenv("AWS_ALLOW_HTTP", "true")
        with start_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
            patch.undo()
            yield cluster
            assert cluster.dropped_results() == []
