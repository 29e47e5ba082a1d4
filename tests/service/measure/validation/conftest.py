import json

import pytest
from typer.testing import CliRunner

from service.cli.main import app
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.graphs import demo_dataset


@pytest.fixture(scope="session")
def model():
    return load_model(SHIPPED_MODEL)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    return demo_dataset(tmp_path_factory.mktemp("clips"), takes=1)


@pytest.fixture(scope="session")
def run():
    """A command's JSON, in this process. A `KwscopeError`, which is exit status 2, is raised."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return run
