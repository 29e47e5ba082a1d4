"""Dumps on the Parity page: their audio, how they are read, and which outcome is shown."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from frontend_dsp import FrontEnd
from frontend_dsp.raw_values import RAW_TYPES
from service.audio.files import encode_wav, read_audio
from service.locations import SHIPPED_CONFIG
from service.models.model import load_model
from tests.rigs.browser import REFUSED, visit
from tests.rigs.server import serve, wait_until
from tests.web.dashboard import BURST, RATE, button, connected, faint_texts

PATIENT = {"timeout": 120_000}


@pytest.fixture(scope="module")
def server(bang_model):
    with serve("--source", "none", "--model", bang_model) as running:
        yield running


@pytest.fixture(scope="module")
def probe_features(server, bang_model):
    return FrontEnd(load_model(bang_model).spec.frontend).clip(
        read_audio(server.http.get("/api/parity/probe").content, RATE)
    )


@pytest.fixture
def page(browser, server):
    with visit(browser, f"{server.url}/#/parity", tolerate=[REFUSED]) as opened:
        yield connected(opened)


def give(page, *paths):
    page.locator(".parity input[type=file]").set_input_files(paths)


def expect_match(page, name):
    expect(page.locator(".diagnosis:visible h2")).to_contain_text(name, **PATIENT)
    expect(page.locator(".outcome strong")).to_have_text("Match")


def test_audio_is_cleared_and_no_verdict_stands_beside_what_came_after_it(server, page, probe_features, tmp_path):
    (tmp_path / "speech.wav").write_bytes(encode_wav(BURST, RATE))
    np.save(tmp_path / "probe.npy", probe_features)
    give(page, tmp_path / "speech.wav")
    expect(page.locator(".drop-zone")).to_contain_text("compared with speech.wav")
    button(page, "Clear the audio").click(timeout=5000)
    give(page, tmp_path / "probe.npy")
    expect_match(page, "probe.npy")
    expect(page.locator(".diagnosis")).to_contain_text("taken to be of the probe")
    assert faint_texts(page) == []

    server.http.put("/api/model", json={"name": "commands.onnx"}).raise_for_status()
    expect(page.locator(".findings")).to_contain_text("not of the model that runs now")
    server.http.put("/api/model", json={"name": "bang.onnx"}).raise_for_status()
    expect(page.get_by_text("not of the model that runs now")).to_be_hidden()


def test_an_error_takes_the_place_of_the_last_verdict(page, probe_features, tmp_path):
    np.save(tmp_path / "good.npy", probe_features)
    (tmp_path / "empty.csv").touch()
    give(page, tmp_path / "good.npy")
    expect_match(page, "good.npy")
    give(page, tmp_path / "empty.csv")
    expect(page.locator(".progress")).to_contain_text("from 1 byte")
    assert not page.locator(".outcome").is_visible()


def test_a_refusal_ends_with_the_job_that_caused_it(server, page, probe_features, tmp_path):
    np.save(tmp_path / "first.npy", probe_features)
    np.save(tmp_path / "second.npy", probe_features)
    server.http.post("/api/parity/dump?name=first.npy", content=(tmp_path / "first.npy").read_bytes())
    with page.expect_response("**/api/parity/dump*") as answer:
        give(page, tmp_path / "second.npy")
    assert "running already" in answer.value.json()["detail"]
    expect_match(page, "first.npy")
    assert page.locator(".progress").text_content() == ""


def test_a_drop_does_not_overtake_a_comparison_that_is_being_sent(page, probe_features, tmp_path):
    for name in ("slow", "hasty"):
        np.save(tmp_path / f"{name}.npy", probe_features)
    held = []
    page.route("**/api/parity/dump?name=slow*", lambda route: held.append(route))
    give(page, tmp_path / "slow.npy")
    give(page, tmp_path / "hasty.npy")
    expect(page.locator(".progress.bad")).to_contain_text("is being sent", timeout=10_000)
    wait_until(lambda: page.title() and held)[0].continue_()
    expect_match(page, "slow.npy")
    assert page.locator(".progress").text_content() == ""


def test_a_mismatch_of_layout_alone_does_not_blame_the_arithmetic(page, probe_features, tmp_path):
    np.save(tmp_path / "fewer.npy", probe_features[:, :10])
    give(page, tmp_path / "fewer.npy")
    expect(page.locator(".diagnosis:visible h2")).to_contain_text("fewer.npy", **PATIENT)
    assert "Mismatchthough the values that could be compared agree" in page.locator(".outcome").text_content()


def test_the_lists_offer_all_that_the_command_takes(page):
    dtypes = json.loads(SHIPPED_CONFIG.with_suffix(".schema.json").read_text())["properties"]["dtype"]["enum"]
    # "int" is the SDK's other name for fix16.
    for name, choices in (("Raw type", RAW_TYPES), ("Arithmetic", set(dtypes) - {"int"})):
        assert set(page.get_by_label(name).locator("option").all_text_contents()[1:]) == set(choices)


def test_what_a_message_asks_for_has_a_field(server, page, probe_features, tmp_path):
    np.savez(tmp_path / "two.npz", before=np.ones((49, 13)), after=probe_features)
    np.round(probe_features * 16 + 100).astype(">i2").tofile(tmp_path / "dump.bin")
    give(page, tmp_path / "two.npz")
    expect(page.locator(".progress.bad")).to_be_visible(**PATIENT)
    assert "name one of them with the Key field" in page.locator(".progress").text_content()
    page.get_by_label("Key", exact=True).fill("after")
    button(page, "Compare again").click()
    expect_match(page, "two.npz")

    page.get_by_label("Key", exact=True).fill("")
    page.get_by_label("Raw type").select_option("int16be")
    page.get_by_label("Fraction bits").fill("4")
    page.get_by_label("Offset").fill("100")
    page.get_by_label("Arithmetic").select_option("float16")
    with page.expect_request("**raw_type=int16be&q=4&offset=100&dtype=float16"):
        give(page, tmp_path / "dump.bin")
    expect_match(page, "dump.bin")
    assert "bytes are read as" not in page.locator(".diagnosis").text_content()

    np.savetxt(tmp_path / "next.csv", probe_features, delimiter=",")
    give(page, tmp_path / "next.csv")
    expect_match(page, "next.csv")
    wait_until(lambda: page.get_by_label("Raw type").input_value() == "")
