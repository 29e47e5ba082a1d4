import numpy as np
import onnx
import pytest

from frontend_dsp import load_config, make_config
from service.convert.exporting.waveform_model import export_waveform_model
from service.convert.importing.describing import ImportOptions, import_model
from service.convert.importing.plain_graph import PlainGraph
from service.errors import ModelError
from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL
from service.models.model import load_model
from service.models.network import Network
from service.models.saving import save_model
from tests.rigs.graphs import LABELS, demo_clips, label_file, linear, rewrapped

CONFIG = load_config(SHIPPED_CONFIG)
CLIPS = np.stack(list(demo_clips().values()))
EXPECTED = load_model(SHIPPED_MODEL).score_clips(CLIPS)


def imported(path, config=CONFIG, labels=LABELS, **options):
    """Through a file, as a later command would see it."""
    model = import_model(PlainGraph(path), config, label_file(path.parent, labels), ImportOptions(**options))
    save_model(path.with_name("described.onnx"), model.data, model.spec)
    return load_model(path.with_name("described.onnx"))


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ({"shape": ["n", 1, 49, 10]}, {}),
        ({"shape": ["n", 49, 10, 1], "output": "softmax"}, {}),
        ({"shape": [1, 49, 10], "output": "log_softmax", "batch_inside": 1}, {}),
        ({"shape": [4, 49, 10], "batch_inside": 4}, {}),
        ({"shape": ["n", 49, 10], "batch_inside": 1}, {}),
        ({"shape": ["n", "time", 10]}, {}),
        ({"shape": [49, 10]}, {}),
        ({"shape": ["n", 1, 10, 49], "transposed": True}, {}),
        ({"shape": ["n", 490]}, {}),
        ({"shape": [3, 490]}, {}),
        ({"shape": [490]}, {}),
        ({"shape": [1, 490], "transposed": True}, {"layout": "coefficient_major"}),
        ({"zero_point": 128}, {"input_zero_point": 128, "clamp": (0, 255)}),
        ({"dtype": "uint8", "scale": 0.6, "zero_point": 200}, {}),
        ({"dtype": "int8", "scale": 0.6, "zero_point": 72, "output": "int8"}, {}),
        (
            {"dtype": "int8", "scale": 0.6, "zero_point": 72, "scale_in_graph": False},
            {"input_scale": 0.6, "input_zero_point": 72},
        ),
    ],
    ids=str,
)
def test_every_usual_form_scores_and_exports_as_the_original(tmp_path, form, options):
    model = imported(rewrapped(tmp_path / "plain.onnx", **form), **options)
    tolerance = 0.1 if "dtype" in form else 1e-3
    np.testing.assert_allclose(model.score_clips(CLIPS), EXPECTED, atol=tolerance)
    np.testing.assert_allclose(Network(export_waveform_model(model)).run(CLIPS), EXPECTED, atol=tolerance)


def test_the_tensor_is_offset_clamped_and_rounded(tmp_path):
    model = imported(linear(tmp_path / "m.onnx", ["n", 49, 10], 12), input_zero_point=128, clamp=(0, 255), floor=True)
    features = np.resize(np.float32([-300, -0.25, 0.75, 300]), (1, 49, 10))
    assert model.tensor(features).ravel()[:4].tolist() == [0, 127, 128, 255]


def test_two_surplus_frames_are_cropped_with_a_note(tmp_path):
    sizes = {"frame_size": 640, "frame_step": 320, "n_fft": 1024, "n_mels": 40, "n_mfcc": 10}
    config = make_config({"preset": "torchaudio_log", **sizes})
    model = imported(linear(tmp_path / "m.onnx", ["n", 1, 49, 10], 12), config)
    assert "gives 51 frames and the model takes 49" in model.spec.notes[0]
    features = model.front_end.batch(CLIPS)
    np.testing.assert_array_equal(model.tensor(features)[:, 0], features[:, :49])


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (["n", 49, 13], r"\[n, 49, 13\].*\[49, 10\].*set n_mfcc to 13"),
        (["n", 637], r"\[n, 637\].*\[49, 10\].*set n_mfcc to 13"),
        (["n", 98, 10], r"\[n, 98, 10\].*\[49, 10\].*frame_step \(about 160\).*--clip-ms 1980"),
        (["n", 46, 10], "frame_step"),
        (["n", 50, 10], "frame_step"),
        (["n", 3, 49, 10], "one input channel"),
        (["n", 16000], "raw audio"),
    ],
)
def test_a_shape_that_does_not_fit_names_both_shapes_and_the_key(tmp_path, shape, message):
    with pytest.raises(ModelError, match=message):
        imported(linear(tmp_path / "m.onnx", shape, 12))


def test_any_window_length_and_label_set(tmp_path):
    stated = imported(linear(tmp_path / "m.onnx", ["n", 30, 10], 2), labels=["打开", "other"], clip_ms=620)
    assert (stated.spec.clip_samples, stated.spec.keywords) == (9920, ["打开"])
    inferred = imported(linear(tmp_path / "m.onnx", ["n", 74, 10], 12))
    assert inferred.spec.clip_samples == 24000
    assert "1.5 s" in inferred.spec.notes[0]


def test_a_square_input_needs_its_layout_stated(tmp_path):
    path, config = linear(tmp_path / "m.onnx", ["n", 49, 49], 12), CONFIG.replace(n_mels=49, n_mfcc=49)
    with pytest.raises(ModelError, match="--layout"):
        imported(path, config)
    assert imported(path, config, layout="coefficient_major").spec.input.layout == "coefficient_major"


def test_an_integer_input_without_a_scale_is_not_guessed(tmp_path):
    with pytest.raises(ModelError, match="--input-scale"):
        imported(rewrapped(tmp_path / "m.onnx", dtype="int8", scale=0.6, zero_point=72, scale_in_graph=False))


@pytest.mark.parametrize("last", [None, "Sigmoid"])
def test_one_output_is_a_probability_of_its_own(tmp_path, last):
    model = imported(linear(tmp_path / "m.onnx", ["n", 49, 10], 1, last=last), labels=["wake"])
    weights = onnx.numpy_helper.to_array(onnx.load(tmp_path / "m.onnx").graph.initializer[0])
    logits = model.front_end.batch(CLIPS).reshape(10, -1) @ weights
    np.testing.assert_allclose(model.score_clips(CLIPS), 1 / (1 + np.exp(-logits)), atol=1e-4)


@pytest.mark.parametrize("opset", [6, 9, 10, 18])
def test_old_and_new_opsets_import_and_export(tmp_path, opset):
    expected = imported(linear(tmp_path / "m.onnx", [1, 49, 10], 12)).score_clips(CLIPS)
    model = imported(linear(tmp_path / "m.onnx", [1, 49, 10], 12, opset=opset, last="Softmax"))
    np.testing.assert_allclose(model.score_clips(CLIPS), expected, atol=1e-5)
    np.testing.assert_allclose(Network(export_waveform_model(model)).run(CLIPS), expected, atol=1e-3)


def test_weights_in_a_second_file_are_gathered(tmp_path):
    path = rewrapped(tmp_path / "m.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="m.data")
    model = imported(path)
    (tmp_path / "m.data").unlink()
    np.testing.assert_allclose(load_model(tmp_path / model.name).score_clips(CLIPS), EXPECTED, atol=1e-4)
    with pytest.raises(ModelError, match="another file"):
        imported(path)


def test_a_gap_sdk_file_alone_draws_a_warning(tmp_path):
    sdk = make_config({"frame_size": 640, "frame_step": 320, "n_dct": 40, "n_mfcc": 10, "use_tf_mfcc": True})
    assert "describes the board" in imported(rewrapped(tmp_path / "m.onnx"), sdk).spec.notes[0]
    assert imported(rewrapped(tmp_path / "m.onnx")).spec.notes == ()


def test_an_output_scale_of_zero_is_refused(tmp_path):
    with pytest.raises(ModelError, match="scale"):
        import_model(PlainGraph(SHIPPED_MODEL), CONFIG, label_file(tmp_path, LABELS), ImportOptions(output_scale=0))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"input_scale": 1e-60}, {"input_scale": 1e-38}, {"input_zero_point": 1e60}])
def test_an_input_scaling_that_overflows_is_blamed_and_not_the_weights(tmp_path, options):
    with pytest.raises(ModelError, match="out of range for its input; check --input-scale"):
        imported(rewrapped(tmp_path / "m.onnx"), **options)
