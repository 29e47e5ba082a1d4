import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

from frontend_dsp import KwscopeError, make_config
from service.api.models import as_model
from service.audio.dataset import list_clips
from service.firmware.headers import check_front_end
from service.locations import SHIPPED_MODEL
from service.measure.parity import probes, sides
from service.measure.parity.comparison import compare
from service.measure.parity.cost import predictions
from service.models.model import load_model
from service.models.saving import save_model
from tests.rigs import needs
from tests.rigs.command import kwscope, kwscope_process
from tests.rigs.firmware import build_native, run_native, write_folder
from tests.rigs.graphs import demo_dataset
from tests.rigs.plain_mfcc import OTHER_SPEECH, SETTINGS, plain_mfcc
from tests.rigs.signals import snr_db

STOCK = {**SETTINGS, "preset": "gap_sdk", "use_tf_mel": True, "win_func": "hanning", "n_dct": 40, "dtype": "fix16"}


def parity(*arguments, status):
    return json.loads(kwscope("parity", "--json", *arguments, status=status).stdout)


def stages(result):
    return [cause["stage"] for cause in result["causes"]]


def written(path, settings):
    path.write_text(json.dumps(settings))
    return path


@pytest.fixture
def wav(tmp_path):
    kwscope("parity", "--write-probe", tmp_path / "probe.wav")
    return tmp_path / "probe.wav"


@pytest.mark.slow
def test_a_dump_is_explained_and_the_written_config_reproduces_it(tmp_path, wav):
    other = plain_mfcc(emphasis=0.93, fmin=141)
    dump, config, report = tmp_path / "a&b.csv", tmp_path / "out.json", tmp_path / "report.html"
    np.savetxt(dump, other, delimiter=",")
    result = parity("--audio", wav, "--features", dump, "--write-config", config, "--report", report, status=1)
    assert (result["match"], stages(result)) == (False, ["preemphasis", "mel"])
    assert result["cost"]["changed"] > 0
    kwscope("features", wav, "--config", config, "-o", tmp_path / "again.npy")
    assert snr_db(other, np.load(tmp_path / "again.npy")) > 80
    html = report.read_text(encoding="utf-8")
    assert "a&amp;b.csv" in html
    assert html.count("data:image/png") == 3
    assert not re.search(r"https?:", html)


@pytest.mark.slow
def test_no_config_is_written_for_what_nothing_explains(tmp_path, wav):
    np.save(tmp_path / "dump.npy", plain_mfcc(OTHER_SPEECH))
    result = parity(
        "--audio", wav, "--features", tmp_path / "dump.npy", "--write-config", tmp_path / "out.json", status=1
    )
    assert stages(result) == ["unknown"]
    assert not (tmp_path / "out.json").exists()


def test_too_few_frames_are_no_verdict_and_a_shortfall_is_a_warning(tmp_path, wav):
    dump, report = tmp_path / "dump.csv", tmp_path / "report.html"
    np.savetxt(dump, plain_mfcc()[:40], delimiter=",")
    dump.write_text(dump.read_text()[:-100])
    answer = kwscope("parity", "--audio", wav, "--features", dump, "--report", report, "--json")
    cut, short = json.loads(answer.stdout)["warnings"]
    assert "39 frames and the host 49" in short
    assert all(warning in " ".join(answer.stderr.split()) for warning in (cut, short))
    assert "39 frames and the host 49" in report.read_text(encoding="utf-8")

    np.savetxt(dump, plain_mfcc()[:1], delimiter=",")
    assert "no verdict" in kwscope("parity", "--audio", wav, "--features", dump, "--report", report, status=2).stderr
    assert "Match" not in report.read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_lone_wake_word_is_priced_by_its_threshold(tmp_path):
    manifest = Path(needs.library("pymicro_wakeword").__file__).parent / "models/alexa.json"
    board = written(tmp_path / "board.json", {"preset": "micro_wake_word", "pcan": False})
    result = parity("--model", manifest, "--board-config", board, status=1)
    assert (stages(result), result["remedies"]) == (["mel"], None)
    assert "says nothing of missed words" in result["cost"]["message"]
    assert predictions(as_model(manifest), np.array([[0.999], [0.001]])).tolist() == [0, 1]


def test_a_boards_config_is_priced_on_a_dataset(tmp_path):
    model = load_model(SHIPPED_MODEL)
    for number, clip in enumerate(probes.probe_clips(16000, 16000)[:2]):
        (folder := tmp_path / "clips" / model.spec.labels[model.score_clips(clip[None]).argmax()]).mkdir(
            parents=True, exist_ok=True
        )
        soundfile.write(folder / f"{number}.wav", clip, 16000)
    readme = written(tmp_path / "MfccConfig.json", {**STOCK, "n_mels": 10, "n_dct": 10})
    result = parity("--board-config", readme, "--board-preset", "odda", "--dataset", tmp_path / "clips", status=1)
    assert {"framing", "mel", "dct"} <= set(stages(result))
    assert "192 samples late" in result["verdict"]
    assert result["cost"]["host_accuracy"] == 1
    assert result["cost"]["accuracy_lost"] == result["cost"]["changed"]


@pytest.mark.slow
@pytest.mark.parametrize("library", ["python_speech_features", "librosa", "kaldi"])
def test_a_library_matches_its_preset_and_is_explained_against_another(library):
    clips = probes.probe_clips(16000, 16000)
    for preset in (library, "tensorflow"):
        config = make_config({**SETTINGS, "preset": preset, "n_fft": 1024, "n_mfcc": 13})
        result = compare(config, sides.library_side(library, config, clips)).result
        assert (result["match"], result["preset"]) == ((True, None) if preset == library else (False, library))


@pytest.mark.slow
def test_the_virtual_board_passes_in_fixed_point_and_fails_with_another_window(tmp_path):
    assert parity("--board", "virtual", "--virtual-dtype", "fix16", status=0)["match"]
    other = written(tmp_path / "board.json", {**SETTINGS, "n_mfcc": 10, "win_func": "hamming"})
    assert stages(parity("--board", "virtual", "--virtual-config", other, status=1)) == ["window"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("", "", []),
        ("return KWS_FRAME_START + ", "return KWS_FRAME_START + 57 + ", ["framing"]),
        ("energies[frame][band] = sum;", "energies[frame][band] = sum * 2.7f;", ["mel"]),
    ],
    ids=["sound", "late", "bands too loud"],
)
def test_the_c_firmware_is_diagnosed_through_the_link(tmp_path, right, wrong, expected):
    folder = write_folder(tmp_path, load_model(SHIPPED_MODEL))
    source = next(folder.rglob("kws_mfcc.c"))
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    with run_native(build_native(folder)) as port:
        result = parity("--board", port, status=int(bool(expected)))
    assert stages(result) == expected


@pytest.mark.slow
def test_ties_of_an_identified_model_are_warned_of(tmp_path):
    model = load_model(SHIPPED_MODEL)
    save_model(tmp_path / "tied.onnx", model.data, model.spec.with_changes(ties=({"fmax": 3800},)))
    assert "fmax 3800" in kwscope("parity", "--model", tmp_path / "tied.onnx", "--board", "virtual").stderr


def test_firmware_refuses_a_config_that_imitates_a_fault():
    spec = load_model(SHIPPED_MODEL).spec
    with pytest.raises(KwscopeError, match="swap_bytes"):
        check_front_end(spec.with_changes(frontend=spec.frontend.replace(swap_bytes=True)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to compare with"),
        (["--board", "virtual", "--library", "librosa"], "do not go together"),
        (["--features", "x.npy"], "needs --audio"),
        (["--library", "sphinx"], "must be one of"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in kwscope("parity", *arguments, status=2).stderr


def test_a_board_whose_features_match_still_pays_for_its_bytes(tmp_path):
    model = load_model(SHIPPED_MODEL)
    ours = model.spec.frontend
    board = ours.replace(dtype="float16", byte_cast="floor_wrap")
    side = sides.config_side("board", board, ours, probes.probe_clips(16000, 16000))
    clips = list_clips(demo_dataset(tmp_path, takes=1))
    comparison = compare(ours, side, model, clips)
    assert comparison.result["match"]
    assert list(comparison.result["cost"]["number_formats"]) == ["float16", "bytes"]
    assert json.loads(comparison.config_file)["byte_cast"] == "floor_wrap"


@pytest.mark.slow
def test_a_library_that_does_not_load_is_not_called_absent(tmp_path):
    (tmp_path / "torchaudio.py").write_text("raise OSError('libcudart.so: cannot open shared object file')")
    error = kwscope_process("parity", "--library", "torchaudio", status=2, env={"PYTHONPATH": str(tmp_path)}).stderr
    assert "is installed but does not load (libcudart.so" in error
