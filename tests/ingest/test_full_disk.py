"""A full disk pauses the daemon and loses nothing."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lake import Lake, wait_for
from tools.fiction.corpus import dump_text

MOUNT_AND_WAIT = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && read _'


@pytest.fixture
def small_disk(tmp_path):
    """A lake on a tmpfs that only its commands see, and the path of a file that this process can fill it with."""
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("needs unshare and nsenter")
    mount_point = Lake(tmp_path).root
    mount_point.mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT_AND_WAIT, mount_point]
    # The shell holds the namespace until its input is closed.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as holder:
        if (answer := holder.stdout.readline().strip()) != "mounted":
            pytest.skip(f"cannot mount a tmpfs here: {answer}")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", "--wd=."]
        yield Lake(tmp_path, wrapper=enter), Path(f"/proc/{holder.pid}/root{mount_point}/ballast")


def fill(ballast, leaving):
    with ballast.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(ballast.parent).free - leaving)


@pytest.mark.parametrize("bytes_left", [0, 32_768], ids=["no room at all", "room for part of a commit"])
def test_a_full_disk_pauses_the_daemon_until_there_is_room(small_disk, bytes_left):
    lake, ballast = small_disk
    with lake.watch() as daemon:
        lake.move_in("0.txt", dump_text(0))
        daemon.wait_for_log("committed")
        assert daemon.get("/healthz")[0] == 200

        fill(ballast, leaving=bytes_left)
        for index in range(1, 10):
            lake.move_in(f"{index}.txt", dump_text(index))
        pause = daemon.wait_for_log("paused")
        assert "nothing is lost" in pause["message"]
        assert "the disk is full" in pause["cause"]
        status, body = daemon.get("/healthz")
        assert status == 503
        assert "the disk is full" in body
        assert lake.count("pages") == 1

        ballast.unlink()
        daemon.wait_for_log("resumed")
        wait_for(lambda: lake.count("pages") >= 10, "every page")
        assert daemon.get("/healthz")[0] == 200

    assert [lake.count(table) for table in ("pages", "pull_requests", "rejects")] == [10, 10, 0]
    lake.run("verify")
