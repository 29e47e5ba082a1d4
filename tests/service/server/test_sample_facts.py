"""What was stored stays, through the routes that the Collect page uses."""

import contextlib
import io
import sqlite3
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest

from service.samples.archive import zipped
from tests.rigs.needs import posix_only
from tests.rigs.sample_audio import files_below, spoken_yes, wav, word
from tests.rigs.server import serve, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none") as running:
        yield running


def post(server, speaker, audio, label="yes"):
    return server.http.post("/api/samples", params={"label": label, "speaker": speaker}, content=wav(audio)).json()


def act(server, action, **body):
    return server.http.post("/api/samples/actions", json={"action": action, **body}).raise_for_status().json()


def listed(server, **query):
    return server.http.get("/api/samples", params=query).raise_for_status().json()["samples"]


def warnings(server):
    return " ".join(server.http.get("/api/samples/summary").json()["warnings"])


def test_two_trims_at_once_make_one_sample_which_no_undo_takes_once_the_trash_is_erased(server):
    url = f"/api/samples/{post(server, 'trimmer', word())['id']}/trim"
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda _: server.http.post(url, json={"start": 0.2, "stop": 0.8}), range(2)))
    trimmed, refused = sorted(answers, key=lambda answer: answer.status_code)
    assert (trimmed.status_code, refused.status_code) == (201, 400)
    assert act(server, "erase", where={"speaker": "trimmer"})["undo"] is None
    answer = server.http.post("/api/samples/undo", json={"undo": trimmed.json()["undo"]})
    assert (answer.status_code, "has been erased" in answer.json()["detail"]) == (404, True)
    assert [sample["id"] for sample in listed(server, speaker="trimmer")] == [trimmed.json()["id"]]


def test_a_disputed_relabelling_is_flagged_and_can_be_undone(server):
    sample = post(server, "relabeller", spoken_yes())
    changed = act(server, "relabel", ids=[sample["id"], 10**9], label="no")
    assert "1 of the samples" in changed["warnings"][0]
    assert listed(server, speaker="relabeller")[0]["flags"] == ["model_disagrees"]
    server.http.post("/api/samples/undo", json={"undo": changed["undo"]}).raise_for_status()
    assert listed(server, speaker="relabeller")[0].items() <= sample.items()


def test_an_export_holds_what_the_list_shows_under_each_filter(server):
    samples = [post(server, "filtered", word(seed), label) for seed, label in enumerate(["up", "up", "go"], 10)]
    act(server, "delete", ids=[samples[0]["id"]])
    for query in ({"label": "up"}, {"deleted": True}, {"labelled_by": "person"}):
        archive = server.http.get("/api/samples/export", params=query | {"speaker": "filtered"}).content
        names = {name for name in zipfile.ZipFile(io.BytesIO(archive)).namelist() if name.endswith(".wav")}
        assert names == {one["path"].partition("/")[2] for one in listed(server, speaker="filtered", **query)} != set()


def test_a_missing_file_is_told_of_listed_and_forgotten(server):
    sample = post(server, "loser", word(20))
    (server.data / sample["path"]).unlink()
    wait_until(lambda: f"{sample['path']} is missing" in warnings(server))
    assert [(one["id"], one["missing"]) for one in listed(server, missing=True)] == [(sample["id"], True)]
    assert server.http.get(f"/api/samples/{sample['id']}/audio").status_code == 404
    assert act(server, "forget", where={"missing": True})["ids"] == [sample["id"]]
    assert "missing" not in warnings(server)


def test_a_time_at_the_end_of_the_calendar_cuts_no_download(server):
    table = b"path,recorded\nyes/late_nohash_0.wav,9999-12-31T23:59:59-05:00\n"
    files = [("yes/late_nohash_0.wav", wav(word(30))), ("metadata.csv", table)]
    server.http.post("/api/samples/import", content=b"".join(zipped(files))).raise_for_status()
    archive = server.http.get("/api/samples/export", params={"speaker": "late"}).content
    assert b"9999-12-31" in zipfile.ZipFile(io.BytesIO(archive)).read("metadata.csv")


def test_a_zip_past_the_limit_of_other_uploads_is_imported_without_being_held(server, tmp_path):
    def most_memory():
        status = Path(f"/proc/{server.process.pid}/status").read_text() if sys.platform == "linux" else "VmHWM: 0"
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    with zipfile.ZipFile(tmp_path / "large.zip", "w") as archive:
        archive.writestr("yes/large_nohash_0.wav", wav(word(40)))
        archive.writestr("photograph.tiff", np.random.default_rng(0).bytes(70_000_000))
    before = most_memory()
    with (tmp_path / "large.zip").open("rb") as file:
        assert server.http.post("/api/samples/import", content=file, timeout=120).json()["imported"] == 1
    assert (most_memory() - before < 30_000_000, files_below(server.data / "drafts")) == (True, [])


def test_a_rebuild_while_serving_is_announced_and_an_old_id_is_not_found(server):
    sample = post(server, "survivor", word(50))
    (server.data / "catalogue.sqlite").unlink()
    wait_until(lambda: listed(server, speaker="survivor"))
    assert "was rebuilt" in warnings(server)
    assert "what the model heard" in warnings(server)
    assert {server.http.delete(f"/api/samples/{old}").status_code for old in range(sample["id"] + 1)} == {404}


@posix_only("SIGTERM")
def test_sigterm_while_a_sample_waits_for_the_catalogue_leaves_no_draft():
    def send(url):
        with contextlib.suppress(httpx.HTTPError):
            httpx.post(f"{url}/api/samples?label=yes", content=wav(word(1)), timeout=60, trust_env=False)

    with serve("--source", "none") as server:
        post(server, "ana", word())
        with contextlib.closing(sqlite3.connect(server.data / "catalogue.sqlite")) as other_writer:
            other_writer.execute("BEGIN IMMEDIATE")
            (sender := threading.Thread(target=send, args=(server.url,))).start()
            wait_until(lambda: list(server.data.glob("drafts/.*.part")))
            server.process.terminate()
            assert server.process.wait(30) == 0
        sender.join()
        assert list(server.data.rglob(".*.part")) == []
