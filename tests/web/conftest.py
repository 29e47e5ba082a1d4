import pytest

from tests.rigs.browser import open_browser
from tests.web.dashboard import write_loudness_model


@pytest.fixture(scope="module")
def browser():
    with open_browser() as running:
        yield running


@pytest.fixture(scope="module")
def bang_model(tmp_path_factory):
    return write_loudness_model(tmp_path_factory.mktemp("models") / "bang.onnx", ["_silence_", "hush", "bang"])
