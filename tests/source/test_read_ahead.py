"""A backlog that is not in the cache is fetched ahead of the workers, and nothing else is."""

import os
import re
import shutil
import threading

import pytest

from lake import TIMEOUT_SECONDS, Lake
from tools.fiction.corpus import dump_text

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")

DUMPS = 256


@pytest.fixture
def backlog(lake):
    for index in range(DUMPS):
        lake.move_in(f"{index:04}.txt", dump_text(index))
    return sorted(lake.inbox.iterdir())


def evict(files):
    os.sync()
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def traced_ingest(lake, *paths):
    trace = lake.folder / "trace"
    wrapper = ["strace", "-f", "-y", "-o", trace, "-e", "trace=?open,openat,preadv2,?fadvise64"]
    Lake(lake.folder, wrapper=wrapper).run("ingest", *paths)
    return trace.read_text()


def prefetched(trace):
    return set(re.findall(r"fadvise64\(\d+<([^>]+)>", trace))


def test_only_an_uncached_backlog_is_prefetched(lake, backlog):
    assert not prefetched(traced_ingest(lake))
    shutil.rmtree(lake.root)
    evict(backlog)
    trace = traced_ingest(lake)
    assert "preadv2" in trace
    if "EAGAIN" not in trace:
        pytest.skip("this file system is always cached, or cannot tell")
    assert prefetched(trace)
    assert prefetched(trace) <= set(map(str, backlog))
    assert lake.count("pages") == DUMPS


def test_files_that_are_already_loaded_are_not_opened(lake, backlog):
    lake.run("ingest")
    evict(backlog)
    assert not re.findall(r"inbox/\d+\.txt", traced_ingest(lake))


def test_a_named_pipe_is_opened_once(lake, backlog):
    evict(backlog)
    pipe = lake.folder / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_text, args=(dump_text(DUMPS),), daemon=True)
    writer.start()
    trace = traced_ingest(lake, lake.inbox, pipe)
    writer.join(TIMEOUT_SECONDS)
    assert trace.count(f'"{pipe}"') == 1
    assert lake.count("pages") == DUMPS + 1
