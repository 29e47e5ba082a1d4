import contextlib
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import KwscopeError, load_config, make_config
from service.convert.importing.edge_impulse import is_library, read_library, write_front_end
from service.convert.importing.edge_impulse_header import read_headers
from service.convert.importing.label_file import read_labels
from service.errors import ModelError
from tests.rigs.edge_impulse import LABELS, METADATA, NETWORK, VARIABLES, library, write


def preset(name, **settings):
    return make_config({"preset": f"edge_impulse_{name}", **settings})


@pytest.mark.parametrize("held", ["binary", "array"])
@pytest.mark.parametrize(("year", "version", "values"), [(2020, 1, 637), (2022, 2, 650), (2025, 4, 650)])
def test_each_generation_gives_its_front_end_labels_and_network(tmp_path, year, version, values, held):
    found = read_library(write(tmp_path, library(year=year, version=version, values=values, held=held)))
    assert found.config == preset(f"mfcc_v{version}")
    assert found.config.fmin == (0 if version == 4 else 300)
    assert (found.labels, found.clip_samples, found.network, found.warnings) == (LABELS, 16000, NETWORK, ())


def test_the_blocks_settings_are_read(tmp_path):
    changes = {"frame_length": "0.025f", "num_cepstral": 10, "pre_cof": 0, "win_size": 0, "RAW_SAMPLE_COUNT": 11025}
    config = read_library(write(tmp_path, library(values=490, FREQUENCY=11025, **changes))).config
    sizes = {"sample_rate": 11025, "frame_size": 276, "frame_step": 221, "n_mfcc": 10}
    assert config == preset("mfcc_v4", **sizes, preemphasis=0, cmvn="none")


@pytest.mark.parametrize(
    ("version", "own"), [(2, {"cmvn_window": 51}), (4, {"output_scale": 1 / 84, "output_offset": 72 / 84})]
)
def test_the_mfe_block_is_read(tmp_path, version, own):
    config = read_library(write(tmp_path, library(block="mfe", version=version, values=1220, FREQUENCY=None))).config
    sizes = {"frame_size": 512, "frame_step": 256, "n_fft": 512, "n_mels": 20, "fmin": 80, "fmax": 7000}
    assert config == preset(f"mfe_v{version}", **sizes, **own)


def test_an_arduino_zip_saved_on_a_mac_is_read_in_place(tmp_path):
    with zipfile.ZipFile(tmp_path / "Lib.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in library(held="array").items():
            archive.writestr(f"Yes_inferencing/src/{name}", data)
            archive.writestr(f"__MACOSX/Yes_inferencing/src/{name}", b"\0")
    assert is_library(tmp_path / "Lib.ZIP")
    assert read_library(tmp_path / "Lib.ZIP").network == NETWORK
    assert [path.name for path in tmp_path.iterdir()] == ["Lib.ZIP"]


@pytest.mark.parametrize("given_path", [".", "firmware", "firmware/model-parameters", f"firmware/{VARIABLES}"])
def test_any_path_into_the_library_finds_all_of_it(tmp_path, given_path):
    write(tmp_path / "firmware", library())
    assert is_library(tmp_path / given_path)
    assert read_library(tmp_path / given_path).network == NETWORK


def test_other_paths_are_not_libraries(tmp_path):
    assert not any(map(is_library, [tmp_path, tmp_path / "model.tflite", tmp_path / "model.h"]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_headers_saved_on_windows_keep_their_labels(tmp_path, encoding):
    labels = ("ruído", 'a "b" }', "http://c")
    files = library(labels=labels)
    files |= {name: files[name].decode().replace("\n", "\r\n").encode(encoding) for name in (METADATA, VARIABLES)}
    assert read_library(write(tmp_path, files)).labels == labels


def test_a_network_left_by_an_earlier_export_is_not_taken(tmp_path):
    stale = {"tflite-model/tflite_learn_1.tflite": NETWORK + b"old"}
    assert read_library(write(tmp_path / "a", library() | stale)).network == NETWORK
    assert read_library(write(tmp_path / "b", library(held="compiled") | stale)).network is None


def test_a_compiled_library_gives_files_and_names_the_export_with_the_network(tmp_path):
    found = read_library(write(tmp_path / "lib", library(held="compiled", HAS_ANOMALY=1)))
    (config, labels), message = write_front_end(found, tmp_path / "yes.tflite")
    assert (load_config(config), read_labels(labels, 3)) == (preset("mfcc_v4"), LABELS)
    assert "EON Compiler off" in message
    assert f"--config {config} --labels {labels} --clip-ms 1000" in message
    assert "anomaly score" in found.warnings[0]


def edited(name, old, new):
    files = library()
    assert old in files[name]
    return files | {name: files[name].replace(old, new)}


def without(name):
    return {other: data for other, data in library().items() if other != name}


DAMAGED = {
    "not an Edge Impulse library": without(METADATA),
    "model_variables.h may be missing": without(VARIABLES),
    "tflite_learn_7_5.tflite is missing": without("tflite-model/tflite_learn_7_5.tflite"),
    "is not a TensorFlow Lite file": library(network=b"version https://git-lfs"),
    "holds no TensorFlow Lite model": library(held="array", network=b"123456789"),
    "no closing brace": edited(VARIABLES, b"set\n};", b""),
    "14 values for 15 settings": edited(VARIABLES, b"    256,", b""),
    "does not declare": edited(METADATA, b"mfcc_t", b"x"),
    "several processing blocks": edited(VARIABLES, b"#include", b"ei_dsp_config_raw_t r = {1, 1};//"),
    "one whole list of labels": edited(VARIABLES, b'"yes" }', b'"yes'),
    "3 labels, but LABEL_COUNT is 4": library(LABEL_COUNT=4),
    "is there twice": library(labels=("yes", "Yes")),
    "50 frames of 13 values, but NN_INPUT_FRAME_SIZE is 637": library(values=637),
    "lack RAW_SAMPLE_COUNT": library(RAW_SAMPLE_COUNT=None),
    'frame_length is "nan"': library(frame_length="nan"),
    "not a whole number": library(num_filters=2.5),
    "above the Nyquist": library(high_frequency=9000),
    "version 5": library(version=5),
    "block is spectrogram": library(block="spectrogram"),
    "reads 2 channels": library(axes=2),
    "2 samples back": library(pre_shift=2),
    "leaves no range": library(block="mfe", noise_floor_db=12),
    "Normalize features": library(HAS_DATA_NORMALIZATION=1),
    "is not text": library() | {METADATA: bytes(100)},
    "over the limit of 1 MB": library() | {VARIABLES: b" " * 1_000_001},
    "holds 2 libraries": library() | {f"old/{METADATA}": b""},
}


@pytest.mark.parametrize("message", DAMAGED)
def test_a_damaged_or_foreign_library_gets_a_clear_message(tmp_path, message):
    with pytest.raises(ModelError, match=message) as refusal:
        read_library(write(tmp_path, DAMAGED[message]))
    assert str(refusal.value).startswith(str(tmp_path))


def test_a_cut_zip_says_so(tmp_path):
    (tmp_path / "lib.zip").write_bytes(b"PK\3\4" + bytes(50))
    with pytest.raises(KwscopeError, match="not a whole zip"):
        read_library(tmp_path / "lib.zip")


HEADERS = library(year=2020, values=637)[METADATA].decode()


@given(st.integers(0, len(HEADERS)), st.integers(0, 30), st.text('{}[]",;=/*\\\n#e-.019 x', max_size=6))
def test_any_edit_of_a_header_reads_or_is_refused(at, dropped, put):
    with contextlib.suppress(ModelError):
        impulse = read_headers(HEADERS[:at] + put + HEADERS[at + dropped :])
        assert len(impulse.labels) == 3
