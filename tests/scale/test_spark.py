"""PySpark reads each table's folder with the types and rows that pagelake gives."""

import pytest
from ports import HOST
from pyspark.sql import SparkSession, functions
from rows import described

from lake import TABLES, Lake

# Spark's `timestamp` is an instant. A column without a zone would be `timestamp_ntz`.
SPARK_TYPES = {
    "string": "string",
    "int32": "int",
    "int64": "bigint",
    "float64": "double",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
    "list<string>": "array<string>",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.bindAddress": HOST,
        "spark.driver.host": HOST,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", HOST)
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("empty"))
    lake.run("ingest")
    return lake


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("content", ["samples", "empty"])
def test_a_folder_has_the_types_and_counts_of_its_table(spark, request, content, table):
    lake = request.getfixturevalue(content)
    columns = described(lake, "table")[table]
    frame = spark.read.parquet(str(lake.root / table))
    assert frame.dtypes == [(name, SPARK_TYPES[kind]) for name, kind in columns.items()]

    # Counting a column's values makes Spark decode it, where counting rows reads only the footers.
    counts = frame.select(functions.count("*").alias("n"), *(functions.count(name).alias(name) for name in columns))
    expected = lake.sql(f"SELECT count(*) AS n, {', '.join(f'count({c}) AS {c}' for c in columns)} FROM {table}")
    assert [row.asDict() for row in counts.collect()] == expected
    assert (expected[0]["n"] > 0) == (content == "samples")
