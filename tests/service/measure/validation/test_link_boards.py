"""`validate` and `board test` on the C firmware and the virtual board."""

import csv
import json
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from frontend_dsp import KwscopeError
from service.locations import SHIPPED_CONFIG
from tests.rigs import firmware
from tests.rigs.command import kwscope
from tests.rigs.vendor_firmware import serving


def parts(result):
    return [cause["part"] for cause in result["causes"]]


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.S)
    assert count
    path.write_text(text)


def shuffle_weights(folder, which):
    header = folder / "model/kws_layers.h"
    name = re.findall(r"\.weights = (\w+)", header.read_text())[which]

    def shuffled(found):
        return found[1] + ",".join(np.random.default_rng(0).permutation(re.findall(r"[^,\s]+", found[2])))

    edit(header, rf"({name}\[[^{{]*\{{)([^}}]*)", shuffled)


@pytest.mark.slow
def test_qemu_passes_and_fails_once_its_weights_are_altered(tmp_path, model, clips):
    folder, report = firmware.write_folder(tmp_path, model), tmp_path / "junit.xml"
    with firmware.run_qemu(firmware.build_rv32(folder)) as port:
        result = json.loads(kwscope("validate", clips, "--board", port, "--limit", 4, "--json").stdout)
    assert (result["agreement"], result["passed"], result["sent"], result["causes"]) == (1, True, "audio", [])
    assert result["score_error"]["max"] < 1e-3
    assert 0 < result["timings"]["inference_cycles"]["mean"] <= result["timings"]["inference_cycles"]["peak"]

    shuffle_weights(folder, 2)
    with firmware.run_qemu(firmware.build_rv32(folder)) as port:
        output = kwscope("validate", clips, "--board", port, "--limit", 4, "--junit", report, status=1).stdout
    assert "backbone: " in output
    assert "classifier: " not in output
    assert "The backbone differs" in ElementTree.parse(report).find("testsuite[@failures='1']/testcase/failure").text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "alter"),
    [
        ("classifier", lambda folder: shuffle_weights(folder, -1)),
        ("front_end", lambda folder: edit(folder / "model/kws_model.h", r"TENSOR_SCALE \S+", "TENSOR_SCALE -1.0f")),
        ("label_order", lambda folder: edit(folder / "model/kws_model.h", r"yes(\S+?)no\b", r"no\1yes")),
    ],
)
def test_the_altered_part_of_the_native_firmware_is_named(run, tmp_path, model, clips, part, alter):
    alter(folder := firmware.write_folder(tmp_path, model))
    with firmware.run_native(firmware.build_native(folder)) as port:
        assert parts(run("validate", clips, "--board", port, status=1)) == [part]


@pytest.mark.slow
def test_sending_tensors_leaves_the_boards_front_end_out(run, tmp_path, clips):
    config = tmp_path / "board.json"
    config.write_text(json.dumps(json.loads(SHIPPED_CONFIG.read_text()) | {"fmin": 1500, "fmax": 7900}))
    board = ["--board", "virtual", "--virtual-config", config]
    assert parts(run("validate", clips, *board, status=1)) == ["front_end"]
    assert run("validate", clips, *board, "--send", "tensors")["score_error"]["max"] < 1e-5


@pytest.mark.slow
def test_a_run_leaves_a_log_a_profile_and_a_summary(run, tmp_path):
    result = run("validate", "--random", 12, "--board", "virtual", "--virtual-faults", 1e-5, "--out", tmp_path)
    rows = list(csv.DictReader((tmp_path / "frames.csv").read_text().splitlines()))
    cycles = [int(row["inference_cycles"]) for row in rows]
    assert len(rows) == 12
    assert len({row["host"] for row in rows}) > 2
    assert result["timings"]["inference_cycles"]["mean"] == pytest.approx(np.mean(cycles))
    assert result["timings"]["inference_cycles"]["peak"] == max(cycles)
    assert json.loads((tmp_path / "summary.json").read_text()) == result
    assert "a simulation, not a device" in (tmp_path / "device.log").read_text()


def test_a_run_that_breaks_off_is_an_error_in_junit(run, tmp_path):
    with pytest.raises(KwscopeError):
        run("validate", "--random", 1, "--board", tmp_path / "no\x1bport", "--junit", tmp_path / "junit.xml")
    said = "cannot open" if sys.platform == "win32" else "does not exist"  # No name there may hold an escape.
    assert said in ElementTree.parse(tmp_path / "junit.xml").find(".//error").get("message")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--random", 1], "--board B or --against"),
        (["--board", "virtual"], "DATASET or --random"),
        (["--random", 1, "--against", "x", "--baud", 9600], "leave out the board's options"),
        (["--random", 1, "--board", "virtual", "--protocol", "mlperf"], "name of a port"),
    ],
)
def test_options_that_make_no_sense_together_are_refused(run, arguments, message):
    with pytest.raises(KwscopeError, match=message):
        run("validate", *arguments)


def statuses(result):
    return [step["status"] for step in result["steps"]]


@pytest.mark.slow
def test_board_test_skips_a_microphone_that_is_not_there(run, tmp_path, model):
    with firmware.run_native(firmware.build_native(firmware.write_folder(tmp_path, model))) as port:
        assert statuses(run("board", "test", port)) == ["ok"] * 4 + ["skipped"]


@pytest.mark.slow
def test_board_test_measures_no_more_than_the_wire_carries(run):
    steps = run("board", "test", "--board", "virtual", "--baud", 230400)["steps"]
    assert all(0 < step["figures"]["bytes_per_second"] < 23040 for step in steps[2:4])
    assert "live audio needs" in steps[3]["message"]
    assert steps[4]["figures"]["seconds"] == 1


@pytest.mark.slow
def test_board_test_stops_where_a_link_fails(run):
    with serving(lambda uart: None) as silent:
        assert statuses(run("board", "test", silent, status=1)) == ["failed"] + ["skipped"] * 4
    result = run("board", "test", "virtual", "--virtual-faults", 0.0003, status=1)
    assert result["stopped_at"] in ("echo", "to board", "from board")


@pytest.mark.slow
def test_random_audio_is_the_same_on_both_sides(run):
    assert run("validate", "--random", 20, "--board", "virtual")["score_error"]["max"] < 1e-4
