import numpy as np
import pytest
import soundfile

from service.models.model import load_model
from tests.rigs.workbench import running
from tests.web.dashboard import BURST, RATE, write_loudness_model


@pytest.fixture(scope="module")
def bang_model(tmp_path_factory):
    return write_loudness_model(tmp_path_factory.mktemp("models") / "bang.onnx", ["_silence_", "hush", "bang"])


@pytest.fixture(scope="module")
def bang_wav(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "bang.wav"
    soundfile.write(path, np.pad(BURST, (0, RATE // 2)), RATE, "PCM_16")
    return path


@pytest.fixture
def workbench(bang_model, tmp_path):
    with running(load_model(bang_model), tmp_path) as workbench:
        yield workbench
