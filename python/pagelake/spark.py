"""Loads inputs on an Apache Spark cluster into one export.

For example:

    import pagelake.spark

    pagelake.spark.ingest(spark, ["s3://my-bucket/crawl/"], "s3://my-bucket/tables", tables=["prices.toml"])
    pages = spark.read.parquet("s3a://my-bucket/tables/pages")

Each task loads some inputs into a scratch lake, and exports that to a folder of its own in `DEST/_parts`. The driver
then merges those into `DEST`. A merge drops duplicates, so a task that runs twice does no harm.
"""

from __future__ import annotations

import json
import os
import tempfile
import uuid
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pagelake._batches import Input, split
from pagelake._errors import Error
from pagelake._scratch_lake import ScratchLake, Settings

if TYPE_CHECKING:
    from collections.abc import Iterable

    from pyspark.sql import SparkSession

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Summary:
    """What one call of `ingest` did, and what the export then has."""

    inputs: int
    """The inputs that it read, which are those that the export lacked."""
    tasks: int
    cpu_seconds: float
    """Of the tasks that succeeded."""
    pages: int
    rejects: int


def ingest(
    spark: SparkSession,
    inputs: StrPath | Iterable[StrPath],
    dest: StrPath,
    tables: StrPath | Iterable[StrPath] = (),
    *,
    config: StrPath | None = None,
) -> Summary:
    """Loads the inputs that `dest` lacks into it, and makes it if it does not exist. Raises `pagelake.Error`.

    Args:
        spark: A session whose executors have the `pagelake` package.
        inputs: Files, folders, `s3://` keys or prefixes, and `http(s)://` addresses. Each executor must reach them.
        dest: An `s3://` prefix, or a folder that the driver and the executors share.
        tables: The files that define your own tables, on the driver, each after those that it reads.
        config: The settings file, on the driver. By default it is the one that the command would read there.
    """
    location = _location(dest)
    settings = Settings.of_driver([Path(table).expanduser() for table in _each(tables)], config)
    with tempfile.TemporaryDirectory(prefix="pagelake-") as folder:
        # It has the tables and no rows. Merging it shows at once if `dest` cannot take them.
        empty = ScratchLake(Path(folder), settings)
        empty.ingest([])
        merge = ["merge", location, str(empty.root), "--output", location]
        empty.run(*merge, "--dry-run")

        pending = _pending(empty, [_location(name) for name in _each(inputs)], location)
        batches = split(pending, spark.sparkContext.defaultParallelism)
        # The merge computes the tables defined by SQL, and takes the data tables from the driver's lake.
        selectors = [table for table in settings.tables if ".toml" in table[0].lower() or "." not in table[0]]
        load = partial(_load, replace(settings, tables=selectors), location)
        results = spark.sparkContext.parallelize(batches, len(batches)).map(load).collect() if batches else []
        if unseen := [part for part, _ in results if "://" not in part and not Path(part, "manifest.json").is_file()]:
            raise Error(
                f"an executor wrote {unseen[0]}, which the driver cannot see\n"
                "hint: name a bucket, or a folder that all machines share"
            )
        empty.run(*merge)
        rows = json.loads(empty.run("status", "--format", "json", "--lake", location))["tables"]
    cpu_seconds = sum(seconds for _, seconds in results)
    return Summary(len(pending), len(batches), cpu_seconds, rows["pages"]["rows"], rows["rejects"]["rows"])


def _each(names: StrPath | Iterable[StrPath]) -> Iterable[StrPath]:
    return [names] if isinstance(names, str | os.PathLike) else names


def _location(name: StrPath) -> str:
    """A URL, or an absolute path. Spark's own spellings of them are taken too."""
    text = os.fspath(name).removeprefix("file://")
    scheme, is_url, rest = text.partition("://")
    if is_url:
        return f"s3://{rest}" if scheme == "s3a" else text
    return str(Path(text).expanduser().absolute())


def _pending(lake: ScratchLake, names: list[str], dest: str) -> list[Input]:
    """The single inputs that the names stand for, without those that `dest` or its parts have."""
    flags = ["ingest", "--print-inputs", "--not-in", dest]

    def parse(output: str) -> list[Input]:
        return [Input(entry["input"], entry["bytes"]) for entry in map(json.loads, output.split("\n")[:-1])]

    # In a list, a prefix needs its final slash. As an argument it does not, but there may be too many for that.
    found: dict[str, Input] = {}
    for listed in parse(lake.run(*flags, "--list", "-", lines=names)):
        is_prefix = listed.bytes is None and listed.line.startswith("s3://")
        if listed.bytes is None and "*" in listed.line and not listed.line.startswith("http"):
            raise Error(
                f"nothing is named {listed.line}\n"
                "hint: for a pattern, name its folder or prefix, and set ingest.include in the settings"
            )
        below = lake.run("ingest", "--print-inputs", "--list", "-", lines=[f"{listed.line}/"]) if is_prefix else ""
        entries = parse(lake.run(*flags, "--list", "-", lines=[f"{listed.line}/"])) if below else [listed]
        found.update((entry.line, entry) for entry in entries)
    return list(found.values())


def _load(settings: Settings, dest: str, lines: list[str]) -> tuple[str, float]:
    """One attempt at a task. Returns its part, and the CPU time that it took."""
    from pyspark import TaskContext

    before, context = sum(os.times()[:4]), TaskContext.get()
    # Spark deletes its own folders when the application ends, even if this process is killed.
    parent = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
    # Two attempts may run at once, so each has its own name.
    part = f"{dest.rstrip('/')}/_parts/{uuid.uuid4().hex}"
    with tempfile.TemporaryDirectory(prefix="pagelake-", dir=parent) as folder:
        lake = ScratchLake(Path(folder), settings, threads=context.cpus() if context else None)
        lake.ingest(lines)
        lake.run("export", part)
    return part, sum(os.times()[:4]) - before
