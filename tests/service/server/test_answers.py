import jsonschema
import pytest

from service.audio.files import encode_wav
from tests.rigs.server import serve
from tests.rigs.signals import bursts

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none") as running:
        yield running


def test_a_refusal_has_the_shape_that_the_schema_promises(server):
    schema = server.http.get("/openapi.json").json()
    described = schema["paths"]["/api/samples/{sample_id}/audio"]["get"]["responses"]
    answer = server.http.get("/api/samples/first/audio")
    assert answer.status_code == 422
    assert set(described) == {"200", "4XX"}
    jsonschema.validate(answer.json(), {**schema, **described["4XX"]["content"]["application/json"]["schema"]})


def test_audio_can_be_fetched_in_ranges_as_safari_does(server):
    stored = server.http.post("/api/samples?label=yes", content=encode_wav(bursts(8000), 16000)).json()
    address = f"/api/samples/{stored['id']}/audio"
    whole = server.http.get(address).content
    for wanted, first, last in (("0-1", 0, 1), ("44-", 44, len(whole) - 1), ("9-99999999", 9, len(whole) - 1)):
        part = server.http.get(address, headers={"Range": f"bytes={wanted}"})
        assert (part.status_code, part.headers["content-range"]) == (206, f"bytes {first}-{last}/{len(whole)}")
        assert part.content == whole[first : last + 1]
    assert server.http.get(address, headers={"Range": "bytes=5-2"}).content == whole
