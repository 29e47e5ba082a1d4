import io
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from frontend_dsp.arrays import to_int16
from tests.rigs.sample_audio import files_below, pcm_of, take_of, wav, word
from tests.rigs.server import serve, wait_until


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none") as running:
        yield running


def post(server, label, audio=None, speaker="ana"):
    content = wav(word()) if audio is None else audio
    return server.http.post("/api/samples", params={"label": label, "speaker": speaker}, content=content)


def listed(server, **query):
    return server.http.get("/api/samples", params=query).raise_for_status().json()


@pytest.mark.slow
def test_a_sample_from_upload_to_erasure(server):
    answer = post(server, "Grüß Gott", speaker="打开")
    sample = answer.json()
    assert (answer.status_code, sample["path"]) == (201, "samples/Grüß Gott/打开_nohash_0.wav")
    url = f"/api/samples/{sample['id']}"
    assert server.http.get(f"{url}/audio").content == (server.data / sample["path"]).read_bytes() == wav(word())
    assert np.shape(server.http.get(f"{url}/picture").json()["features"]) == (49, 10)
    assert server.http.delete(url).status_code == 204
    assert [listed(server, speaker="打开", deleted=deleted)["total"] for deleted in (False, True)] == [0, 1]
    erased = server.http.post("/api/samples/actions", json={"action": "erase", "where": {"speaker": "打开"}})
    assert (erased.json()["ids"], server.http.get(url).status_code) == ([sample["id"]], 404)


@pytest.mark.slow
def test_uploads_at_once_get_their_own_files_and_pages(server):
    with ThreadPoolExecutor(8) as pool:
        stored = list(pool.map(lambda seed: post(server, "many", wav(word(seed))).json(), range(16)))
    for seed, sample in enumerate(stored):
        assert np.array_equal(pcm_of(server.data / sample["path"]), to_int16(word(seed)))
    pages = [listed(server, label="MANY", limit=10, offset=offset)["samples"] for offset in (0, 10)]
    assert sorted(sample["id"] for page in pages for sample in page) == sorted(sample["id"] for sample in stored)


@pytest.mark.slow
def test_bad_requests_store_nothing(server):
    before = files_below(server.data.parent)
    for label in ("../x", "CON", "<script>", "=1+1", ""):
        assert post(server, label).status_code == post(server, "yes", speaker=label).status_code == 400
    for audio in (b"", b"text", wav(word())[:30], wav(word()[:0]), wav(np.zeros(601_000, np.float32), 1000)):
        assert post(server, "yes", audio).status_code == 400
    assert server.http.post("/api/samples/actions", json={"action": "delete"}).status_code == 400
    assert server.http.get(f"/api/samples/{2**70}").status_code == 422
    assert server.http.post("/api/takes", json={"kind": "word"}).status_code == 400
    assert files_below(server.data.parent) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "size"),
    [("/api/samples?label=yes", 65 * 10**6), ("/api/samples/import", 65 * 10**9), ("/api/takes/file", 65 * 10**6)],
)
def test_a_large_upload_is_refused_before_its_body(server, path, size):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)


@pytest.mark.slow
def test_a_file_added_by_hand_appears_while_serving(server):
    (server.data / "samples" / "found").mkdir(parents=True)
    (server.data / "samples" / "found" / "bo_nohash_0.wav").write_bytes(wav(word(77)))
    wait_until(lambda: listed(server, label="found", speaker="bo")["total"] == 1)


@pytest.mark.slow
def test_a_file_is_cut_kept_exported_and_imported(server):
    take = server.http.post("/api/takes/file", content=wav(take_of([1, 3], 5))).json()
    cuts = [{"start": cut["start"], "label": label} for cut, label in zip(take["cuts"], ["up", None], strict=True)]
    kept = server.http.post(f"/api/takes/{take['id']}/keep", json={"speaker": "cy", "cuts": cuts}).json()
    assert [sample["labelled_by"] for sample in kept] == ["person", "model"]
    archive = server.http.get("/api/samples/export", params={"speaker": "cy"}).content
    assert {"up/cy_nohash_0.wav", "metadata.csv"} < set(zipfile.ZipFile(io.BytesIO(archive)).namelist())
    assert server.http.post("/api/samples/import", content=archive).json()["already_there"] == 2


@pytest.mark.slow
def test_what_was_acknowledged_outlasts_a_killed_server_and_its_catalogue(tmp_path):
    with serve("--source", "none", "--data", tmp_path) as first:
        path = post(first, "yes").json()["path"]
        first.process.kill()
        first.process.wait()
    (tmp_path / "catalogue.sqlite").unlink()
    with serve("--source", "none", "--data", tmp_path) as second:
        wait_until(lambda: [sample["path"] for sample in listed(second)["samples"]] == [path])
