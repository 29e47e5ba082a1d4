import librosa
import numpy as np
import onnx
import pytest

from frontend_dsp import FrontEnd, KwscopeError, load_config
from service.convert.exporting.pulp_model import export_pulp_model
from service.convert.identification.candidates import SearchSpace
from service.convert.importing.describing import ImportOptions, import_model
from service.convert.importing.plain_graph import PlainGraph
from service.convert.importing.pulp_training import read_pulp_training
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.graphs import LABELS, demo_clips
from tests.rigs.needs import reference
from tests.rigs.pulp import stock_config, training_json
from tests.rigs.signals import snr_db


@pytest.mark.slow
def test_the_librosa_branch_is_not_the_librosa_preset(tmp_path):
    audio = demo_clips()["yes"]
    sizes = {"n_mels": 40, "fmin": 20, "fmax": 4000, "hop_length": 320, "n_fft": 640}
    mel = librosa.feature.melspectrogram(y=audio, sr=16000, norm=None, htk=True, center=False, **sizes)
    expected = librosa.feature.mfcc(S=np.log(mel + 1e-6), n_mfcc=10).T * [np.sqrt(2), *[1] * 9]
    config = read_pulp_training(training_json(tmp_path / "t.json", library="librosa")).config
    assert snr_db(expected, FrontEnd(config).clip(audio)) > 80


@pytest.mark.parametrize(("library", "preset"), [("pytorch", "torchaudio_log"), ("tensorflow", "tensorflow")])
def test_the_other_branches_are_the_configs_of_their_libraries_vectors(tmp_path, library, preset):
    expected = load_config(reference(f"vectors/libraries/features/{preset}_a.json"))
    config = read_pulp_training(training_json(tmp_path / "t.json", library=library)).config
    assert config.differences(expected.replace(n_mfcc=10)) == {}


def test_identify_starts_from_all_three_branches(tmp_path):
    tried = {candidate.config for candidate in SearchSpace(PlainGraph(SHIPPED_MODEL), 16000, 1000).usual()}
    for library in ("pytorch", "tensorflow", "librosa"):
        assert read_pulp_training(training_json(tmp_path / "t.json", library=library)).config in tried


def test_a_model_survives_the_upstream_form(tmp_path):
    shipped, path = load_model(SHIPPED_MODEL), tmp_path / "model_fp32.onnx"
    path.write_bytes(export_pulp_model(shipped))
    proto = onnx.load(path)
    onnx.checker.check_model(proto, full_check=True)
    assert (proto.opset_import[0].version, proto.graph.input[0].name, list(proto.metadata_props)) == (10, "input", [])
    pulp = read_pulp_training(training_json(tmp_path / "t.json", library="tensorflow"))
    model = import_model(PlainGraph(path), pulp.config, pulp.labels, pulp.completing(ImportOptions()))
    assert (list(model.spec.labels), model.spec.input.zero_point, model.spec.input.clamp) == (LABELS, 128, (0, 255))
    clips = np.stack(list(demo_clips().values()))
    np.testing.assert_allclose(model.score_clips(clips), shipped.score_clips(clips), atol=1e-3)


def test_the_output_count_tells_whether_silence_and_unknown_are_classes(tmp_path):
    pulp = read_pulp_training(training_json(tmp_path / "t.json", words=["on", "off"]))
    assert (pulp.labels(2), pulp.labels(4)) == (("on", "off"), ("_silence_", "_unknown_", "on", "off"))
    with pytest.raises(KwscopeError, match="12 outputs"):
        pulp.labels(12)
    with pytest.raises(KwscopeError, match="--labels"):
        read_pulp_training(training_json(tmp_path / "t.json", task="mswc")).labels(12)


def test_a_wrong_file_is_explained(tmp_path):
    with pytest.raises(KwscopeError, match="goes to --config"):
        read_pulp_training(stock_config(tmp_path / "MfccConfig.json"))
    with pytest.raises(KwscopeError, match="'pytorch', 'tensorflow' or 'librosa'"):
        read_pulp_training(training_json(tmp_path / "t.json", library="kaldi"))
