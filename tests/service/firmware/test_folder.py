"""Writing the folder, again and again, without losing a user's work."""

import json
import re

import pytest

import service.firmware
from service.firmware import FirmwareError, firmware_files, write_firmware
from service.firmware.folder import MANIFEST
from service.locations import SHIPPED_INT8_MODEL, SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.command import kwscope
from tests.rigs.firmware_models import small_model

PORT, DESCRIPTION = "ports/gap9/kws_gap9.c", "model/kws_model.h"


@pytest.fixture
def folder(tmp_path):
    write_firmware(tmp_path / "new" / "firmware", small_model())
    return tmp_path / "new" / "firmware"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names(folder):
    return {path.relative_to(folder).as_posix() for path in contents(folder)}


def test_another_model_updates_its_headers_and_keeps_an_edited_port(folder):
    (folder / PORT).write_text("mine")
    outcome = write_firmware(folder, small_model(name="other.onnx"))
    assert (outcome.written, outcome.kept, outcome.backups) == ([DESCRIPTION], [PORT], [])
    assert (folder / PORT).read_text() == "mine"
    assert "other.onnx" in (folder / DESCRIPTION).read_text()


def test_an_edit_that_would_be_lost_stops_everything_and_force_keeps_a_copy(folder):
    for attempt, backup in enumerate([".orig", ".orig.orig"]):
        (folder / DESCRIPTION).write_text(f"mine {attempt}")
        other, before = small_model(clip_samples=4000 + 1000 * attempt), contents(folder)
        with pytest.raises(FirmwareError, match=f"nothing was written.*{DESCRIPTION}.*--force"):
            write_firmware(folder, other)
        assert contents(folder) == before
        assert write_firmware(folder, other, force=True).backups == [DESCRIPTION + backup]
        assert (folder / (DESCRIPTION + backup)).read_text() == f"mine {attempt}"
        assert "KWS_LABELS" in (folder / DESCRIPTION).read_text()


def test_other_line_endings_are_no_edit(folder):
    (folder / DESCRIPTION).write_bytes((folder / DESCRIPTION).read_bytes().replace(b"\n", b"\r\n"))
    assert write_firmware(folder, small_model(name="other.onnx")).written == [DESCRIPTION]


@pytest.mark.parametrize("manifest", ["", "{", "[]", '{"version": 1, "files": 3}', '{"version": 2, "files": {}}'])
def test_without_a_usable_manifest_a_file_that_differs_is_the_users(folder, manifest):
    (folder / MANIFEST).write_text(manifest)
    (folder / "Makefile").write_text("all:")
    with pytest.raises(FirmwareError, match="your own version of Makefile"):
        write_firmware(folder, small_model())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": ("a", "b\nc", "d")}, "line break"),
        ({"labels": ("a" * 4000, "b" * 4000, "c")}, "a hello holds 7,900"),
    ],
)
def test_a_model_that_firmware_cannot_describe_writes_nothing(tmp_path, changes, message):
    with pytest.raises(FirmwareError, match=message):
        write_firmware(tmp_path / "firmware", small_model(**changes))
    assert not (tmp_path / "firmware").exists()


def test_the_command(tmp_path):
    assert "model/kws_layers.h" in json.loads(kwscope("firmware", tmp_path, "--json").stdout)["written"]
    refused = kwscope("firmware", tmp_path / "Makefile", status=2)
    assert refused.stdout == ""
    assert "is a file; give the name of a folder" in refused.stderr


def test_between_float_and_int8_nothing_stale_stays_and_no_edit_is_lost(folder):
    int8, mine = load_model(SHIPPED_INT8_MODEL), "example/kws_network.c"
    write_firmware(folder, small_model(), target="gap9")
    before = contents(folder)
    for name in (PORT, mine, "example/my_own.c"):
        (folder / name).write_text("mine")
    with pytest.raises(FirmwareError, match=f"nothing was written.*{mine}.*--force"):
        write_firmware(folder, int8)
    (folder / PORT).write_bytes(before[folder / PORT])
    outcome = write_firmware(folder, int8, force=True)
    assert mine in outcome.removed

    others = {MANIFEST, f"{mine}.orig", "example/my_own.c", *firmware_files(small_model(), "gap9")}
    assert names(folder) == {*firmware_files(int8), *others}
    assert (folder / f"{mine}.orig").read_text() == "mine"
    write_firmware(folder, small_model())
    assert names(folder) == {*firmware_files(small_model()), *others}
    assert not (folder / "int8").exists()


def test_without_a_manifest_the_other_kinds_sources_go_too(folder):
    (folder / MANIFEST).unlink()
    assert "example/kws_example.c" in write_firmware(folder, load_model(SHIPPED_INT8_MODEL), force=True).removed


def test_a_manifest_cannot_have_a_file_outside_the_folder_removed(folder):
    outside = folder.parent / "outside.c"
    outside.write_text("mine")
    (folder / MANIFEST).write_text(json.dumps({"version": 1, "files": {"example/../../outside.c": ""}}))
    assert write_firmware(folder, small_model(), force=True).removed == []
    assert outside.exists()


def test_a_library_changes_between_int8_and_float(tmp_path):
    for model in (load_model(SHIPPED_INT8_MODEL), small_model()):
        write_firmware(tmp_path, model, target="arduino")
        assert names(tmp_path) == {MANIFEST, *firmware_files(model, "arduino")}


def test_the_command_says_which_boards_fit_and_warns_of_its_targets(tmp_path):
    result = kwscope("firmware", tmp_path, "--int8")
    assert result.stderr == ""
    assert re.search(r"Raspberry Pi Pico +fits", result.stdout)
    assert re.search(r"Cortex-M4F +\d+ kB +\d+ kB +[\d.]+ million", result.stdout)

    result = kwscope("firmware", tmp_path / "library", "--target", "arduino", "--model", SHIPPED_MODEL, "--json")
    assert re.search(r"does not fit the Arduino Nano 33 BLE \(needs .* the speed\) or the ESP32.*--int8", result.stderr)
    lacks = {board["name"]: board["lacks"] for board in json.loads(result.stdout)["budget"]["boards"]}
    assert (lacks["Arduino Nano 33 BLE"], lacks["Arduino Nano 33 IoT"]) == (["speed"], ["speed", "RAM", "flash"])


@pytest.mark.parametrize(("flags", "advice"), [([], "--int8"), (["--model", "commands-v1"], "model quantize")])
def test_a_float_model_that_does_not_fit_gets_the_one_advice_that_applies(tmp_path, flags, advice):
    assert re.findall("--int8|model quantize", kwscope("firmware", tmp_path, *flags).stderr) == [advice]


def test_int8_with_a_float_model_says_how_to_quantise(tmp_path):
    refused = kwscope("firmware", tmp_path / "new", "--int8", "--model", SHIPPED_MODEL, status=2)
    assert "kwscope model quantize MODEL DATASET -o" in refused.stderr
    assert not (tmp_path / "new").exists()


def test_the_shipped_int8_model_has_a_name(tmp_path):
    written = [kwscope("firmware", tmp_path, *flags, "--json") for flags in (["--int8"], ["--model", "commands-int8"])]
    assert [bool(json.loads(result.stdout)["written"]) for result in written] == [True, False]


def test_the_public_names():
    assert service.firmware.__all__ == ["FirmwareError", "firmware_files", "model_id", "write_firmware"]
