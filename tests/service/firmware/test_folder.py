"""Writing the folder, again and again, without losing a user's work."""

import json

import pytest

import service.firmware
from service.firmware import FirmwareError, write_firmware
from service.firmware.folder import MANIFEST
from tests.rigs.command import kwscope
from tests.rigs.firmware_models import small_model

PORT, DESCRIPTION = "ports/gap9/kws_gap9.c", "model/kws_model.h"


@pytest.fixture
def folder(tmp_path):
    write_firmware(tmp_path / "new" / "firmware", small_model())
    return tmp_path / "new" / "firmware"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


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


def test_the_public_names():
    assert service.firmware.__all__ == ["FirmwareError", "firmware_files", "model_id", "write_firmware"]
