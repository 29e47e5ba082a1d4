import csv
import os
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.rigs.needs import ROOT, reference

pytest_plugins = ["tests.rigs.claims"]

# Before numpy and torch load, and for child processes too: the workers fill the cores already.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="leave out the tests that are marked slow")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Slow tests spend much of their time waiting for real-time audio. One worker more than cores fills those waits."""
    cores = yield
    return cores if config.getoption("fast") else cores + 1


@pytest.hookimpl(tryfirst=True)  # So that -m sees the marks.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.is_relative_to(ROOT / "tests" / "web"):
            item.add_marker("slow")
    slow = {item for item in items if item.get_closest_marker("slow")}
    if config.getoption("fast"):
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]
    else:
        # Workers take whole files. With the short ones last, they finish together.
        long_files = {item.path for item in slow}
        items.sort(key=lambda item: item.path not in long_files)


@pytest.fixture(scope="session", autouse=True)
def _private_machine(tmp_path_factory):
    """On Linux, no worker shares the user's data folder or sound cards, with the user or with another worker."""
    folder = tmp_path_factory.mktemp("machine")
    # PortAudio aborts if ALSA names no device at all.
    (folder / "alsa.conf").write_text("pcm.default { type absent }\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        patch.setenv("ALSA_CONFIG_PATH", str(folder / "alsa.conf"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _same_examples_in_any_order():
    """Hypothesis also draws constants from the modules loaded so far, which vary with a worker's earlier tests."""
    with mock.patch("hypothesis.internal.conjecture.providers.is_local_module_file", return_value=False):
        yield


@pytest.fixture(scope="session")
def validation_clips(tmp_path_factory):
    """The 1,240 real validation clips, as a dataset. The material's unpacker would decode hours of talk with them."""
    import soundfile  # It loads numpy, which must wait for the settings above.

    packed, folder = reference("data/packed"), tmp_path_factory.mktemp("speech")
    with (packed / "index.csv").open(newline="") as index:
        rows = [row for row in csv.DictReader(index) if row["pack"].startswith("validation_")]
    packs = {name: soundfile.read(packed / name, dtype="int16")[0] for name in {row["pack"] for row in rows}}
    for row in rows:
        (path := folder / row["path"]).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, packs[row["pack"]][int(row["start"]) :][: int(row["samples"])], 16000)
    return folder / "speech_commands"
