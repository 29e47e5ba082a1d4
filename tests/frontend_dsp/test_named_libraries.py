"""The manual's claim of matching each library, and the comparisons for those that the other files leave out."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from frontend_dsp import FrontEnd, make_config
from tests.rigs import needs
from tests.rigs.claims import COMPARISONS
from tests.rigs.command import environment
from tests.rigs.signals import bursts, snr_db


def assert_matches_recording(preset):
    """script/record_references.py wrote the file, with the libraries themselves."""
    with np.load(Path(__file__).with_name("recorded_references.npz")) as recorded:
        for number, sizes in enumerate(json.loads(recorded["about"].item())["sizes"]):
            front_end = FrontEnd(make_config({"preset": preset, **sizes}))
            for pcm, expected in zip(recorded["pcm"], recorded[f"{preset}.{number}"], strict=True):
                features = front_end.clip(pcm)
                assert features.shape == expected.shape
                assert snr_db(expected, features) >= 80, sizes


@pytest.mark.parametrize("preset", ["tensorflow", "tensorflow_op", "mlperf_tiny"])
def test_matches_tensorflow(preset):
    assert_matches_recording(preset)


@pytest.mark.parametrize("preset", ["torchaudio", "torchaudio_log"])
def test_matches_torchaudio(preset):
    assert_matches_recording(preset)


@pytest.mark.parametrize(("size", "bands", "kept", "fmax"), [(256, 20, 13, 7600), (512, 40, 10, 4000)])
def test_matches_cmsis_dsp(size, bands, kept, fmax):
    cmsis, tables = needs.library("cmsisdsp"), needs.library("cmsisdsp.mfcc")
    f32, instance = needs.library("cmsisdsp.datatype").F32, cmsis.arm_mfcc_instance_f32()
    lengths, starts, weights = tables.melFilterMatrix(f32, 64, fmax, bands, 16000, size)
    dct, window = tables.dctMatrix(f32, kept, bands), np.hamming(size + 1)[:-1]
    assert cmsis.arm_mfcc_init_f32(instance, size, bands, kept, dct, starts, lengths, weights, window) == 0
    audio = bursts(8000)
    frames = np.lib.stride_tricks.sliding_window_view(audio, size)[::160]
    expected = np.array([cmsis.arm_mfcc_f32(instance, frame.copy(), np.zeros(2 * size)) for frame in frames])
    sizes = {"frame_size": size, "frame_step": 160, "n_mels": bands, "n_mfcc": kept, "fmax": fmax}
    assert snr_db(expected, FrontEnd(make_config({"preset": "cmsis_dsp", **sizes})).clip(audio)) >= 80


def test_each_library_that_the_manual_names_has_a_comparison(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("tests.rigs.claims")
    manual = " ".join((needs.ROOT / "docs" / "performance.md").read_text(encoding="utf-8").split())
    claim = re.search(r"Features match (.+?) to 80 dB", manual)
    assert claim, "the manual's claim was reworded; read it here as it stands"
    assert set(re.split(r", | and ", claim[1])) <= set(COMPARISONS)
    for file, test in (comparison.split("::") for comparison in COMPARISONS.values()):
        assert f"def {test}(" in (needs.ROOT / file).read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "def test_matches_librosa(): pytest.skip('gone')",
        "@pytest.mark.xfail\ndef test_matches_librosa(): assert False",
        "pytest.importorskip('gone')",
    ],
)
def test_a_comparison_that_skips_fails_in_ci_alone(tmp_path, source):
    (file := tmp_path / COMPARISONS["librosa"].split("::")[0]).parent.mkdir(parents=True)
    file.write_text(f"import pytest\n{source}\n")
    (tmp_path / "test_other.py").write_text("import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip('fine')\n")

    def run(ci):
        command = [sys.executable, "-m", "pytest", "-p", "tests.rigs.claims", "."]
        env = environment({"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert run("").returncode == 0
    in_ci = run("true")
    assert in_ci.returncode != 0
    assert "the manual says that features match" in in_ci.stdout
