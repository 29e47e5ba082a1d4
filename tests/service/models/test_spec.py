import json

import pytest

from service.errors import ModelError
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from service.models.spec import DetectorSettings, ModelSpec, checked

SPEC = load_model(SHIPPED_MODEL).spec


def test_in_code_an_unknown_field_is_an_error():
    with pytest.raises(ValueError, match="hop_frames"):
        ModelSpec(**dict(SPEC), hop_frames=1)
    with pytest.raises(ModelError, match="smoothing: Extra inputs"):
        checked(DetectorSettings, smoothing=1)
    with pytest.raises(ModelError, match="label: Extra inputs"):
        SPEC.with_changes(label=("a",))


def test_in_a_file_a_later_releases_field_is_passed_over():
    fields = SPEC.model_dump(mode="json")
    later = {**fields, "colour": "red", "detector": {**fields["detector"], "patience": 3}}
    assert ModelSpec.from_json(json.dumps(later)).model_dump(mode="json") == fields
