"""Crashes and refusing disks."""

import subprocess
import sys

import pytest

from tests.rigs.needs import ROOT
from tests.rigs.sample_crashes import kill_repeatedly

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL and POSIX limits")

PRELUDE = """
import os, resource, subprocess, sys
from pathlib import Path
import pytest
from service.errors import StorageError
from service.samples.sample import Selection
from service.samples.store import SampleStore
from tests.rigs.sample_audio import files_below, new, word

disk = Path(sys.argv[1])
store = SampleStore(disk / "data")

def everything_is_refused_and_nothing_harmed(break_disk, mend_disk):
    stored = store.add([new(), new("no", seed=1)])
    files = files_below(store.root)
    break_disk()
    for step in (
        lambda: store.add([new("up", audio=word(2)[:800])]),
        lambda: store.add([new(seed=2)]),
        lambda: store.relabel(Selection(), "up"),
        lambda: store.delete(Selection()),
    ):
        with pytest.raises(StorageError, match="nothing stored is harmed"):
            step()
        assert files_below(store.root) == files
    store.scan_if_writable()
    assert store.find(Selection())[::-1] == stored
    assert all((store.audio(sample) == word(seed)).all() for seed, sample in enumerate(stored))
    mend_disk()
    store.add([new(seed=2)])
    assert store.counts().labels == {"no": 1, "yes": 2}

def mount(*options):
    subprocess.run(["mount", *options, disk], check=True)
"""
SIZE_LIMIT = """
hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
limit = lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
everything_is_refused_and_nothing_harmed(lambda: limit(3000), lambda: limit(hard))
"""
FULL = """
mount("-t", "tmpfs", "-o", "size=1m", "tmpfs")
def fill():
    status = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes(status.f_bavail * status.f_frsize - 4096))
everything_is_refused_and_nothing_harmed(fill, (disk / "filler").unlink)
"""
READ_ONLY = """
mount("-t", "tmpfs", "tmpfs")
everything_is_refused_and_nothing_harmed(lambda: mount("-o", "remount,ro"), lambda: mount("-o", "remount,rw"))
"""


def run(script, folder, *wrapper):
    result = subprocess.run(
        [*wrapper, sys.executable, "-B", "-c", PRELUDE + script, folder], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_sigkill_loses_nothing_acknowledged_and_leaves_nothing_partial(tmp_path):
    tally = kill_repeatedly(tmp_path, rounds=12)
    assert sum(count for what, count in tally.items() if what.startswith("killed")) == 24


@pytest.mark.slow
def test_writes_that_fail_half_way(tmp_path):
    run(SIZE_LIMIT, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("script", [FULL, READ_ONLY], ids=["full", "read-only"])
def test_a_real_disk_that_refuses(tmp_path, script):
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    try:
        subprocess.run([*private_mounts, "mount", "-t", "tmpfs", "tmpfs", tmp_path], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this system lets no process mount a disk of its own")
    run(script, tmp_path, *private_mounts)
