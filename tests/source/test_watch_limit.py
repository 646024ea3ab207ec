"""The daemon keeps loading when the system has no more file watches to give."""

import shutil
import subprocess

import pytest

from lake import SAMPLES, TIMEOUT_SECONDS, Lake, wait_for

# The limit is the new user namespace's own, so the rest of the system keeps its watches.
WITH_ONE_WATCH = ("unshare", "-Ur", "sh", "-c", 'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"', "sh")


@pytest.fixture(autouse=True)
def _require_user_namespaces():
    if not shutil.which("unshare"):
        pytest.skip("there is no unshare to make a user namespace with")
    probe = subprocess.run(
        [*WITH_ONE_WATCH, "true"], capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
    )
    if probe.returncode:
        pytest.skip(f"user namespaces are not allowed: {probe.stderr.strip()}")


@pytest.mark.parametrize("early_folders", [("a", "b/c"), ()], ids=["at_the_start", "while_running"])
def test_at_the_watch_limit_the_daemon_polls_and_names_the_setting(lake, early_folders):
    dumps = iter(sorted(SAMPLES.glob("*.txt")))

    def drop_into(folders):
        for folder in folders:
            (lake.inbox / folder).mkdir(parents=True, exist_ok=True)
            shutil.copy(next(dumps), lake.inbox / folder)

    drop_into((".", *early_folders))
    loaded = 1 + len(early_folders)
    # With no rescan to fall back on, only polling can find the later dumps.
    with Lake(lake.folder, WITH_ONE_WATCH).watch(env={"PAGELAKE_WATCH_RESCAN_SECONDS": "3600"}) as daemon:
        wait_for(lambda: (lake.root / "pages").exists() and lake.count("pages") == loaded, "the first dumps")
        drop_into(("a", "b/c"))
        assert "polling" in daemon.wait_for_log("fs.inotify.max_user_watches")["message"]
        wait_for(lambda: lake.count("pages") == loaded + 2, "the dumps in subfolders")
        drop_into(("b/c", "d/e"))
        wait_for(lambda: lake.count("pages") == loaded + 4, "the dumps that no event tells of")
