import pytest

from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from service.samples.store import SampleStore


@pytest.fixture(scope="session")
def model():
    return load_model(SHIPPED_MODEL)


@pytest.fixture
def store(tmp_path):
    return SampleStore(tmp_path / "data")
